"""What the floor decides."""

from dataclasses import dataclass
from typing import Literal

from gateway.floor.events import Span
from gateway.language.en.grammar import Intent


@dataclass(frozen=True)
class Transcribe:
    span: Span
    # False where what came before may be somebody else's talk, which must not end up in these words.
    in_context: bool = True


@dataclass(frozen=True)
class StopTranscribing:
    """The caller went on, and a longer span will follow."""

    span: Span


@dataclass(frozen=True)
class LookUp:
    """Finds out whether the project or session that an order names exists. LookedUp follows."""

    order: Intent


@dataclass(frozen=True)
class Ask:
    """Gives the chat a turn. It takes the place of a withdrawn draft, whose words it includes."""

    text: str
    draft: bool
    speech_ended_ms: int


@dataclass(frozen=True)
class Confirm:
    """The draft is a turn from now on."""


@dataclass(frozen=True)
class Withdraw:
    """Rolls the draft back and discards its reply."""


@dataclass(frozen=True)
class Discard:
    """Withdraws a draft whose words were only a guess, and keeps nothing of it."""


@dataclass(frozen=True)
class KeepUnfinished:
    """Stores words without running them. Like Ask, it takes the place of a withdrawn draft."""

    text: str


@dataclass(frozen=True)
class Pause:
    pass


@dataclass(frozen=True)
class Play:
    pass


@dataclass(frozen=True)
class DropReply:
    """Discards the rest of the reply that was being spoken."""


@dataclass(frozen=True)
class BringBack:
    """Goes on with the last dropped reply, in place of any that is being spoken."""


@dataclass(frozen=True)
class Cue:
    """Tells the caller that the line is alive."""

    kind: Literal["taken", "pulse", "progress", "still_noting", "still_there"]


@dataclass(frozen=True)
class GiveUp:
    """Nobody is there any more."""


@dataclass(frozen=True)
class RunCommand:
    order: Intent
    # Whether it paused something that was being said.
    over_reply: bool = False
    # Whether it withdrew the request just before it.
    took_back: bool = False
    # The caller's words. Empty for a key.
    said: str = ""


@dataclass(frozen=True)
class Dictated:
    """All of the note so far."""

    text: str
    state: Literal["open", "ended", "cut_off", "cancelled"]
    # Its last words may have been "end note", so the caller is asked.
    may_be_over: bool = False


@dataclass(frozen=True)
class IgnoreEcho:
    """A transcript was our own voice."""


Action = (
    Transcribe
    | StopTranscribing
    | LookUp
    | Ask
    | Confirm
    | Withdraw
    | Discard
    | KeepUnfinished
    | Pause
    | Play
    | DropReply
    | BringBack
    | Cue
    | GiveUp
    | RunCommand
    | Dictated
    | IgnoreEcho
)
