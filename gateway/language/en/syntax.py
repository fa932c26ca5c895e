"""The shape of English sentences: their words, whether they are finished, and whom they address."""

import itertools
import re

from gateway.language.intents import SentenceKind
from gateway.language.matching import mentions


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
_VERBS_THAT_NEED_AN_OBJECT = _set(
    "add analyse analyze apply ask blame bring build bump call change check clean clear close "
    "commit compare convert copy count create debug define delete deploy describe diff disable don't draft "
    "drop edit enable extract fetch figure find fix format generate get give go grep implement inspect "
    "install investigate jot keep let let's list load locate look make mark measure merge move name "
    "note open outline print pull push put read rebase record refactor remember remind remove rename "
    "replace reset restore revert review rewrite run save say scan search see send set show simplify sort "
    "speak spell split start suggest summarize summarise switch take talk teach tell test tidy trace "
    "translate turn update upgrade use verify walk write"
)
_VERBS = _VERBS_THAT_NEED_AN_OBJECT | _set(
    "cancel continue elaborate explain help next pause proceed repeat resume skip stop try undo"
)
_POLITE_OPENING = re.compile(r"^i(?:'d| would)? (?:like|want|need) you to ")
# No sentence ends in these.
_DANGLING = _FILLERS | _set(
    "a an the my your our their its and or but because if whether than although unless whose "
    "i i'm i'd i've we're let's don't very called named"
)
# A question can end in these ("what is it for?"), but little else does.
_PREPOSITIONS = _set("about at between by for from in into like of to under with without is are was were")
NOES = _set("no nope nah")
_ANSWERS = NOES | _set("yes yeah yep yup sure okay ok please thanks correct")
_SHORT_ANSWER_WORDS = 4
_HELLO = r"\b(hey|hi|ok|okay)"
_CLAUSE_START = re.compile(rf"(^|[,.?!:;]|{_HELLO},?)\s*$", re.IGNORECASE)
_GREETING = re.compile(rf"{_HELLO}\W*$", re.IGNORECASE)


def words(text: str) -> list[str]:
    return re.findall(r"\w+(?:'\w+)?", text.lower().replace("’", "'"))


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.?!])\s+", text.strip())


def first_word(text: str) -> str:
    """After any lead-ins, and without a contraction's ending."""
    return "".join(_core(words(text))[:1]).partition("'")[0]


def is_short_answer(text: str) -> bool:
    return len(words(text)) <= _SHORT_ANSWER_WORDS and not _ANSWERS.isdisjoint(words(sentences(text)[-1])[:1])


def kind_of(text: str) -> SentenceKind:
    """Of the last sentence. STT ends most things with a full stop, so the words decide."""
    sentence = sentences(text)[-1]
    said = words(sentence)
    if not said or said[-1] in _DANGLING or sentence.endswith((",", "...", "…", "-", "—")):
        return SentenceKind.UNFINISHED
    core = _core(said)
    asks = sentence.endswith(("?", "？"))
    if core and core[-1] in _PREPOSITIONS and not (asks and len(core) > 3 and core[0] in _QUESTION_OPENERS):
        return SentenceKind.UNFINISHED
    if len(core) == 1 and core[0] in _VERBS_THAT_NEED_AN_OBJECT:
        return SentenceKind.UNFINISHED
    if asks or (len(core) > 1 and core[0] in _QUESTION_OPENERS) or (core and core[0] in _VERBS):
        return SentenceKind.REQUEST
    # "In billing, show me the tests."
    clause = _core(words(sentence.rpartition(", ")[2]))
    if len(clause) > 2 and clause[0] in _VERBS:
        return SentenceKind.REQUEST
    return SentenceKind.STATEMENT


def addressed_to(name: str, text: str) -> str | None:
    """The request, from the sentence that has the name, without the name. None if nobody called it."""
    for start, end in mentions(name, text):
        before, after = text[:start], text[end:]
        # A name is called at the edge of a clause. Elsewhere it is talked about, or is another word.
        if _CLAUSE_START.search(before) or not re.match(r"\s*\w", after):
            sentence = _GREETING.sub("", re.split(r"[.?!]\s", before)[-1]).strip(" ,")
            return sentence + after if sentence else after.lstrip(" ,.!?:;")
    return None


def _core(said: list[str]) -> list[str]:
    """Without "okay, so" or "I'd like you to" before it."""
    line = " ".join(itertools.dropwhile(LEAD_INS.__contains__, said))
    return _POLITE_OPENING.sub("", line).split()
