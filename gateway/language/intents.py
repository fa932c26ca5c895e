"""What the caller's words can mean, in any language."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class Command(StrEnum):
    """The commands that the floor itself reasons about. Any other is just a name in the grammar."""

    STOP = auto()
    GO_ON = auto()
    BACKCHANNEL = auto()
    CANCEL = auto()
    REPEAT = auto()
    HOLD = auto()
    HANG_UP = auto()
    APPROVE = auto()
    APPROVE_EDITS = auto()
    REFUSE = auto()
    YES = auto()
    NO = auto()
    # An approval that began before the change's description had ended.
    TOO_SOON = auto()
    # The same answer, given twice.
    REPEATED = auto()
    # Words too unsure to act on.
    UNCLEAR = auto()
    # A goodbye that may have been an answer.
    PERHAPS_HANG_UP = auto()
    # A hold has been ended by other words or a key, or by the wake word alone.
    WAKE = auto()
    CALLED = auto()


@dataclass(frozen=True)
class CommandSpec:
    """A command's entry in a grammar."""

    # A regular expression for the whole utterance, or several to try in turn. A group `about` takes a name.
    wording: str | tuple[str, ...] = ()
    # Its usual phrases, for the recognizer to listen out for.
    hints: tuple[str, ...] = ()
    # It waits for a longer silence, since the same words can open a sentence: "hold on... which file?".
    hard_to_undo: bool = False
    # A reply that it paused goes on.
    keeps_reply: bool = False
    # It counts even if the line ends on its last syllable. Any other might have become "approve... no, wait".
    outlives_line: bool = False
    # It counts just after a request. Any other is then taken as the rest of it: "make it retry... faster".
    ends_request: bool = False
    # It wants the work to go on, so "never mind" before it cancels nothing: "never mind, keep going".
    needs_work: bool = False
    # It only ever does less, so it is obeyed however unsure the words are.
    safe_if_misheard: bool = False
    # Its words are for the agent, unless the project or session that they name exists.
    needs_look_up: bool = False
    # It may have been the start of a request, which then gets this back: "help... me find the parser".
    prefix: str = ""
    # False for one that the floor carries out by itself.
    has_handler: bool = True


@dataclass(frozen=True)
class Intent:
    """A command to the gateway."""

    name: str
    # A project's name, words that describe a session, or an approval's id.
    about: str = ""


@dataclass(frozen=True)
class SpokenRequest:
    """Words for the agent."""

    said: str
    # `said` without its call-back clause.
    text: str
    call_back: bool = False
    # What the running task is to be told, where the caller says that the words are for it.
    steering: str | None = None
    # It opens with a no, as in "no, use a constant".
    refuses: bool = False


class SentenceKind(Enum):
    # A question or an imperative.
    REQUEST = auto()
    STATEMENT = auto()
    UNFINISHED = auto()
