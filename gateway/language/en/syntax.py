"""What kind of thing the caller said. Whisper ends most things with a full stop, so the words decide."""

import itertools
import re
from enum import Enum, auto


class Kind(Enum):
    # A question, a command, or an answer to the agent's question.
    REQUEST = auto()
    STATEMENT = auto()
    UNFINISHED = auto()


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_FILLERS = _set("um umm uh uhh er erm ah eh hmm hm")
LEAD_INS = _FILLERS | _set(
    "okay ok alright right so and but now then well hey hi oh please also just yes yeah no"
)
_AUXILIARIES = _set(
    "is isn't are aren't was wasn't were does doesn't did didn't can can't could should would will won't has"
)
_QUESTION_OPENERS = _AUXILIARIES | _set(
    "what what's whats which who who's whose when when's where where's why how how's do have any"
)
_COMMANDS_THAT_NEED_AN_OBJECT = _set(
    "activate add analyse analyze apply ask blame bring build bump call change check clean clear close "
    "commit compare convert copy count create debug define delete deploy describe diff disable don't draft "
    "drop edit enable extract fetch figure find fix format generate get give go grep implement inspect "
    "install investigate jot keep let let's list load locate lock look make mark measure merge move name "
    "note open outline play print pull push put read rebase record refactor remember remind remove rename "
    "replace reset restore revert review rewrite run save say scan search see send set show simplify sort "
    "speak spell split start suggest summarize summarise switch take talk teach tell test tidy trace "
    "translate turn unlock update upgrade use verify walk write"
)
_COMMANDS = _COMMANDS_THAT_NEED_AN_OBJECT | _set(
    "cancel continue elaborate explain help next pause proceed repeat resume skip stop try undo"
)
_POLITE_ORDER = re.compile(r"^i(?:'d| would)? (?:like|want|need) you to ")
# No sentence ends in these.
_DANGLING = _FILLERS | _set(
    "a an the my your our their its and or but because if whether than although unless whose "
    "i i'm i'd i've we're let's don't very called named"
)
# A question can end in these ("what is it for?"), but little else does.
_PREPOSITIONS = _set("about at between by for from in into like of to under with without is are was were")
_ANSWERS = _set("yes yeah yep yup sure no nope nah okay ok please thanks correct")
_SHORT_ANSWER_WORDS = 4


def words(text: str) -> list[str]:
    return re.findall(r"\w+(?:'\w+)?", text.lower().replace("’", "'"))


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.?!])\s+", text.strip())


def words_after(beginning: str, whole: str) -> str:
    """What a reading of the whole has after the last word of a reading of its beginning."""
    known, written = beginning.split(), whole.split()
    ends = [at + 1 for at, word in enumerate(written) if words(word) == words(known[-1])]
    # A cut can change the last word, and the same word further off is another one.
    near = [end for end in ends if abs(end - len(known)) <= 1]
    rest = " ".join(written[min(near, key=lambda end: abs(end - len(known)), default=len(written)) :])
    # Given a noise to read, Whisper may say the sentence again.
    return "" if words(rest)[: len(words(beginning))] == words(beginning) else rest


def _core(said: list[str]) -> list[str]:
    """Without "okay, so" or "I'd like you to" before it."""
    line = " ".join(itertools.dropwhile(LEAD_INS.__contains__, said))
    return _POLITE_ORDER.sub("", line).split()


def kind_of(text: str, answers_a_question: bool) -> Kind:
    sentence = sentences(text)[-1]
    said = words(sentence)
    if not said or said[-1] in _DANGLING or sentence.endswith((",", "...", "…", "-", "—")):
        return Kind.UNFINISHED
    core = _core(said)
    asks = sentence.endswith(("?", "？"))
    if core and core[-1] in _PREPOSITIONS and not (asks and len(core) > 3 and core[0] in _QUESTION_OPENERS):
        return Kind.UNFINISHED
    if len(core) == 1 and core[0] in _COMMANDS_THAT_NEED_AN_OBJECT:
        return Kind.UNFINISHED
    # "Is the parser" has yet to ask anything.
    if len(core) == 3 and core[0] in _AUXILIARIES and core[1] in ("the", "my", "our", "a"):
        return Kind.UNFINISHED
    if asks or (len(core) > 1 and core[0] in _QUESTION_OPENERS) or (core and core[0] in _COMMANDS):
        return Kind.REQUEST
    # "Git status", "build status".
    if core[1:] == ["status"] and core[0] not in _DANGLING:
        return Kind.REQUEST
    # "In billing, show me the tests."
    clause = _core(words(sentence.rpartition(", ")[2]))
    if len(clause) > 2 and clause[0] in _COMMANDS:
        return Kind.REQUEST
    if answers_a_question and len(words(text)) <= _SHORT_ANSWER_WORDS and said[0] in _ANSWERS:
        return Kind.REQUEST
    return Kind.STATEMENT


def kind_of_both(text: str, first_reading: str, answers_a_question: bool) -> Kind:
    """The larger model rounds half a sentence off into a request, so the first reading has a say too."""
    kind = kind_of(text, answers_a_question)
    openings = {"".join(_core(words(each))[:1]).partition("'")[0] for each in (text, first_reading)}
    agrees = len(openings) == 1 and kind_of(first_reading, answers_a_question) is kind
    return Kind.STATEMENT if kind is Kind.REQUEST and not agrees else kind
