"""Things that a caller says to the line rather than to the agent."""

import functools
import re
from dataclasses import dataclass
from enum import Enum, auto

from gateway.language.en.syntax import LEAD_INS, words


class Command(Enum):
    STOP = auto()
    GO_ON = auto()
    # What a listener says to show that they follow.
    BACKCHANNEL = auto()
    CANCEL = auto()
    REPEAT = auto()
    SLOWER = auto()
    FASTER = auto()
    SOUNDS_OFF = auto()
    SOUNDS_ON = auto()
    SOUNDS_QUIETER = auto()
    SOUNDS_LOUDER = auto()
    STATUS = auto()
    HOLD = auto()
    PROJECTS = auto()
    SWITCH = auto()
    SWITCH_BACK = auto()
    START_OVER = auto()
    HELP = auto()
    HANG_UP = auto()
    CALL_BACK = auto()
    SESSIONS = auto()
    SESSION_SAID = auto()
    RESUME = auto()
    CATCH_UP = auto()
    EDIT_MODE = auto()
    APPROVE = auto()
    APPROVE_EDITS = auto()
    REFUSE = auto()
    YES = auto()
    NO = auto()
    # These have no wording: an approval before its description had ended, an answer given twice, words too
    # unsure to act on, a goodbye that may have been an answer, and the end of a hold, by other words or by
    # the name alone.
    TOO_SOON = auto()
    REPEATED = auto()
    UNCLEAR = auto()
    PERHAPS_HANG_UP = auto()
    WAKE = auto()
    CALLED = auto()


@dataclass(frozen=True)
class Intent:
    command: Command
    # A project's name, words that describe a session, or an approval's id.
    about: str = ""


# Words that fit one of these are for the agent, unless there is such a project or session.
NAMING = {Command.SWITCH, Command.RESUME, Command.SESSION_SAID}

# The usual wordings, for Whisper to listen out for. The approving word is never suggested to it.
EXPECTED = (
    *("Stop.", "Go on.", "Keep going.", "Cancel that.", "Never mind.", "Say that again.", "Repeat that."),
    *("Slower.", "Slow down.", "Faster.", "Speed up.", "Status.", "Hold on.", "Take a note.", "End note."),
    *("Switch back.", "Start over.", "Help.", "Hang up.", "Goodbye.", "What's running?", "Sounds off."),
)

_YOU = "((can|could|would|will) you )?"
_SOUNDS = "(the |those |these |your )?(sounds?|cues?|beeps?|beeping|tones?|chimes?|pulse)"
_SPEAK = f"{_YOU}((speak|talk|read|go|be) )?(a (little bit|little|bit|lot) |even |much )?"
_WHEN_DONE = "(when|once) (it's|it is|its|you're|you are|your|that's|that is|this is)? ?(done|finished|ready)"
_CALL_BACK = f"(call|ring|phone) me( back)? ({_WHEN_DONE}|when (it|that|you) finish(es)?)"
# After one of these, the session is only where something else is: "pick up the user ID from the session".
_NEW_PHRASE = r"\b(the|an?|my|our|your|their|its|this|that|each|every|from|of|for|with)\b"
# Whisper hears "session say" as "sessions say".
_SESSION = f"(the |my |that )?(?P<about>((?!{_NEW_PHRASE}).)+) session(s|'s)?"
_ABOUT = "(the |my |that )?(one|session) (about|on|for|with|in|from) (?P<about>.+)"
_TO = f"{_YOU}(let's )?(switch|switched|change|move|go)( over| back)? (to|two|too)"
# Whisper hears "that" as "back".
_CANCEL = (
    "(cancell?|scratch|abort|forget)( (that|back|it|this)( task| request)?| the (task|request|work))"
    "|cancell?|abort|never ?mind( that)?|stop (working|(the|that|this) (task|work))"
)

# The whole utterance must be one of these, so "stop the retry loop" is for the agent. The first one wins.
_WORDINGS = [
    (Command.GO_ON, "go on|carry on|keep going|continue|resume|as you were saying"),
    (
        Command.HOLD,
        "hold on( a (sec|second|moment|minute))?|(put me on|please) hold|stop listening|stand ?by",
    ),
    (Command.CANCEL, _CANCEL),
    (
        Command.STOP,
        "stop( it| that| there| talking)?|(wait|hang on)( a (sec|second|moment|minute))?|no|nope|wrong"
        "|(that's )?enough|(be )?quiet|shut up",
    ),
    (
        Command.REPEAT,
        f"{_YOU}(say (that|it) again|say again|repeat( that| it| yourself)?)|come again|pardon( me)?"
        "|what (was that|did you( just)? say)|one more time|i (didn't (catch|hear)|missed) that",
    ),
    (Command.SLOWER, f"{_SPEAK}(slower|more slowly)|{_YOU}slow down( a (little|bit))?|(you're )?too fast"),
    (
        Command.FASTER,
        f"{_SPEAK}(faster|quicker|more quickly)|{_YOU}speed up( a (little|bit))?|(you're )?too slow",
    ),
    (Command.SOUNDS_OFF, f"(turn )?{_SOUNDS} off?|(turn off|mute|stop|no|no more) {_SOUNDS}"),
    (Command.SOUNDS_ON, f"(turn )?{_SOUNDS} (back )?on|(turn on|unmute) {_SOUNDS}"),
    (
        Command.SOUNDS_QUIETER,
        f"(make |turn )?{_SOUNDS} (quieter|softer|down)|(quieter|softer|turn down) {_SOUNDS}",
    ),
    (Command.SOUNDS_LOUDER, f"(make |turn )?{_SOUNDS} (louder|up)|(louder|turn up) {_SOUNDS}"),
    (
        Command.STATUS,
        "((what's|what is|give me) (the |your |a )?)?(status|progress)( update| report)?|how('s| is) it going"
        "|what are you (doing|working on)|are you (still (there|working)|there|done|finished)( yet)?",
    ),
    (
        Command.PROJECTS,
        f"what are (my|the) projects|(what|which) projects (do i have|are there)|{_YOU}(list|tell me) "
        "(my |the )?projects|my projects",
    ),
    (Command.SWITCH_BACK, f"switch back|{_TO} the (last|previous) (project|chat)"),
    (Command.EDIT_MODE, f"({_TO}|turn on|enable|enter) (the )?edit(ing)? mode|edit mode( on)?"),
    (Command.RESUME, f"(resume|reopen|pick up) {_ABOUT}"),
    (Command.RESUME, f"(open|continue|{_TO}) (?=(the |my |that )?session ){_ABOUT}"),
    (Command.RESUME, f"(resume|reopen|pick up) {_SESSION}"),
    (Command.SWITCH, f"({_TO}|open) (the )?project (?P<about>.+)"),
    (Command.SWITCH, f"({_TO}|open) (the |my )?(?P<about>.+) (project|repo)"),
    (Command.SWITCH, f"{_YOU}(let's )?switch(ed)?( over| back)? (to|two|too) (?P<about>.+)"),
    # A quick "to" is heard as "the".
    (Command.SWITCH, r"switch the (?P<about>\w+)"),
    (
        Command.START_OVER,
        "(let's )?start (over|afresh|fresh|a new (chat|conversation))"
        "|(reset|clear) (the|this|our) (chat|conversation|context)|new conversation",
    ),
    (
        Command.HELP,
        "help( me)?|what can i say|what are the commands|list the commands|what commands are there",
    ),
    (Command.HANG_UP, "(you can )?hang ?up|end (the |this )?call|good ?bye|bye|talk to you later"),
    (Command.CALL_BACK, f"{_YOU}({_CALL_BACK}|call me back)"),
    (
        Command.SESSIONS,
        "what('s| is|s) running|(is )?anything running|what are my( recent)? sessions"
        "|(what|which) sessions (are running|are there|do i have)|list (my |the )?(recent )?sessions",
    ),
    (Command.SESSION_SAID, f"what did {_SESSION} say"),
    (Command.SESSION_SAID, f"what did {_ABOUT} say"),
    (Command.CATCH_UP, "catch up( with the (original|terminal)( session)?)?"),
]
# These mean something only when the gateway has asked.
_APPROVALS = [
    (Command.APPROVE_EDITS, "(i )?approved? (all )?(the )?edits for (this|the) task"),
    (Command.APPROVE, "(i )?approved?( it| that)?"),
]
_REFUSALS = [
    (
        Command.REFUSE,
        "(i )?(refused?|reject(ed)?|deny|denied|decline)( it| that)?|(don't|do not)( do (it|that)| approve)?",
    ),
]
_ANSWERS = [
    (Command.NO, "no|nope|now|know|(don't|do not)( do (it|that))?|not now"),
    (
        Command.YES,
        "yes|yeah|yep|yup|sure|ok|okay|correct|(that's )?right|do it|go ahead|please do|i am|i'm here",
    ),
]
_BACKCHANNEL = (
    "ok|okay|kay|m+|m*h+m+|hum|u+h+|u+m+|huh|a+h+a?|oh|yeah|yep|yup|yes"
    "|(all )?right|alright|sure|cool|nice|good|great|i see|got it|gotcha"
)
_PADDING = LEAD_INS | {"thanks", "thank you", "sorry", "wait", "actually"}
_LONGEST_WORDS = 14

_STEERS = re.compile(
    r"\W*(?:(?:okay|ok|oh|and|wait)\W+)*"
    r"(?:steer|change (?:of|a|the) plans?|tell it(?: to)?|while you're at it)\b\W*(?=\w)",
    re.IGNORECASE,
)
# "Cancel it" is not among these, since it may be what the sentence before it leads up to.
_ENDS_TAKEN_BACK = re.compile(
    r"\w[.?!,]+\s+(?:(?:oh|no|wait|actually|sorry|um|uh)\W+)*(?:never ?mind|scratch that|forget it)\W*$",
    re.IGNORECASE,
)
# "And if it fails, never mind" is a part of the request.
_ENDS_ON_A_CONDITION = re.compile(
    r"(?:^|[.?!,]|\b(?:and|but|or))\s*if [^.?!,]+, (?:never ?mind|forget it)\W*$", re.IGNORECASE
)
# Only as a clause of its own: "make the job call me when it's done" is a task.
_CALL_BACK_CLAUSE = re.compile(
    rf"(?:^|(?<=[.?!])\s+|,\s+|\s+(?=(?:and|then)\b))(?:(?:and|then|also|please|oh),? )*{_YOU}(?:please )?"
    rf"(?:{_CALL_BACK}|{_WHEN_DONE},? (?:call|ring|phone) me(?: back)?|call me back(?=[.?!]|$))"
    r"\b(?! with\b)(?:,? please\b)?(?P<stop>[.?!,]*)",
    re.IGNORECASE,
)


# The floor asks about the same words on every frame.
_remembered = functools.lru_cache(8)


@_remembered
def order_in(text: str) -> Intent | None:
    if order := _first_that_fits(_WORDINGS, text, _PADDING):
        return order
    said = words(text)
    asks_again = said == ["huh"] and "?" in text
    listens = len(said) <= _LONGEST_WORDS and re.fullmatch(f"(({_BACKCHANNEL}) )+", " ".join(said) + " ")
    return Intent(Command.REPEAT) if asks_again else Intent(Command.BACKCHANNEL) if listens else None


@_remembered
def decision_in(text: str) -> Intent | None:
    """No word of doubt may stand beside an approval."""
    approval = None if "?" in text else _first_that_fits(_APPROVALS, text, _PADDING - {"no", "wait", "but"})
    return approval or _first_that_fits(_REFUSALS, text, _PADDING)


@_remembered
def answer_in(text: str) -> Intent | None:
    return _first_that_fits(_ANSWERS, text, _PADDING - {"wait", "but", "now"})


def ends_by_taking_back(text: str) -> bool:
    return bool(_ENDS_TAKEN_BACK.search(text)) and not _ENDS_ON_A_CONDITION.search(text)


@_remembered
def split_after_a_cancel(text: str) -> tuple[str, str]:
    """The words up to the last that could cancel something, and the rest. Without any, all are the first."""
    end = max((match.end() for match in re.finditer(rf"\b({_CANCEL})\b", text, re.IGNORECASE)), default=None)
    return (text[:end], text[end:]) if end else (text, "")


def is_padding(text: str) -> bool:
    return _PADDING.issuperset(words(text.lower().replace("thank you", "thanks")))


def steering_in(text: str) -> str | None:
    """What the running task is to be told, where the caller says that it is for that."""
    match = _STEERS.match(text.replace("’", "'"))
    return text[match.end() :] if match else None


def has_a_refusal(text: str) -> bool:
    """Anywhere in it."""
    noes = (wording for command, wording in (*_REFUSALS, *_ANSWERS) if command is not Command.YES)
    return bool(re.search(rf"\b(not|never|{'|'.join(noes)})\b", " ".join(words(text))))


def refuses(text: str) -> bool:
    """As in "no, use a constant"."""
    return bool(re.match(r"\W*(no|nope|refused?|reject)\b(?!-)", text, re.IGNORECASE))


def without_call_back(text: str) -> str:
    """The request in "run the tests and call me when it's done", wherever in it the caller asks for that."""
    if not (match := _CALL_BACK_CLAUSE.search(text.replace("’", "'"))):
        return text
    before, after = text[: match.start()], text[match.end() :]
    stop = match["stop"] if before[-1:].isalnum() else ""
    request = f"{before}{stop}{after}".strip()
    return without_call_back(request) if words(request) else text


def _first_that_fits(table: list[tuple[Command, str]], text: str, padding: frozenset[str]) -> Intent | None:
    said = words(text)
    if not said or len(said) > _LONGEST_WORDS:
        return None
    line, pad = " ".join(said) + " ", "|".join(sorted(padding))
    for command, wording in table:
        # People say a short command twice. A name ends where the closing "please" begins.
        named = "<about>" in wording
        core = wording.replace(".+)", ".+?)") if named else f"({wording})( (({pad}) )*({wording}))*"
        if match := re.fullmatch(f"(({pad}) )*({core}) (({pad}) )*", line):
            return Intent(command, match["about"] if named else "")
    return None
