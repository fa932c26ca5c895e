"""What the floor decides."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from gateway.language.intents import Intent, SpokenRequest
from gateway.stt.transcripts import Span
from gateway.stt.turn_detector import TurnSoFar


class FloorState(Enum):
    # Nothing that the caller said is still undecided. The floor starts here.
    SETTLED = auto()
    # The caller is speaking to us, or their words have yet to be judged.
    CALLER_SPEAKS = auto()
    # A draft is open, or somebody speaks who may not mean us.
    UNDECIDED = auto()


@dataclass(frozen=True)
class Action:
    pass


@dataclass(frozen=True)
class StateChanged(Action):
    state: FloorState


@dataclass(frozen=True)
class Transcribe(Action):
    """The caller has paused. The span is the whole utterance so far."""

    span: Span
    # False where what came before may be somebody else's talk, which must not end up in these words.
    in_context: bool = True
    dictating: bool = False


@dataclass(frozen=True)
class KeepTranscribing(Action):
    """The caller went on after a pause this long, so a longer span will follow."""

    pause_ms: int


@dataclass(frozen=True)
class ScoreTurnEnd(Action):
    """Finds out how likely it is that the caller has finished. TurnEndScored follows."""

    turn: TurnSoFar


@dataclass(frozen=True)
class LookUp(Action):
    """Finds out whether the project or session that a command names exists. LookedUp follows."""

    intent: Intent


@dataclass(frozen=True)
class Ask(Action):
    """Gives the chat a turn."""

    request: SpokenRequest
    draft: bool
    speech_ended_ms: int
    # It takes the place of the draft that was withdrawn last.
    replaces: bool = False


@dataclass(frozen=True)
class Commit(Action):
    """The draft is a turn from now on."""

    request: SpokenRequest


class Withdraw(Action):
    """Rolls the draft back and discards its reply."""


class Discard(Action):
    """Withdraws a draft that was asked on an interim transcript, and keeps nothing of it."""


@dataclass(frozen=True)
class KeepUnfinished(Action):
    """Stores words without running them."""

    text: str
    replaces: bool = False


class Pause(Action):
    pass


class Play(Action):
    pass


class DropReply(Action):
    """Discards the rest of the reply that was being spoken."""


class BringBack(Action):
    """Goes on with the last dropped reply, in place of any that is being spoken."""


@dataclass(frozen=True)
class Cue(Action):
    """Tells the caller that the line is alive."""

    kind: Literal["taken", "pulse", "progress", "still_noting", "still_there"]


class GiveUp(Action):
    """Nobody is there any more."""


@dataclass(frozen=True)
class RunCommand(Action):
    intent: Intent
    # Whether it paused something that was being said.
    over_reply: bool = False
    # Whether it withdrew the request just before it.
    took_back: bool = False
    by_key: bool = False
    # The same words as a request, in case they turn out to be no command.
    request: SpokenRequest | None = None


@dataclass(frozen=True)
class Dictated(Action):
    """All of the note so far."""

    text: str
    state: Literal["open", "ended", "cut_off", "cancelled"]
    # Its last words may have been "end note", so the caller is asked.
    may_be_over: bool = False


class IgnoreEcho(Action):
    """A transcript was our own voice."""
