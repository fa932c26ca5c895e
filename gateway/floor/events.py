"""What the floor is told. Times are the call's audio time."""

from dataclasses import dataclass

from gateway.language.intents import Intent
from gateway.stt.transcripts import Transcript
from gateway.stt.turn_detector import TurnSoFar


@dataclass(frozen=True)
class FloorEvent:
    pass


class Tick(FloorEvent):
    """Time has passed."""


class SoundBegan(FloorEvent):
    """The VAD hears what may be speech. SpeechBegan or SoundEnded follows."""


class SoundEnded(FloorEvent):
    pass


@dataclass(frozen=True)
class SpeechBegan(FloorEvent):
    at_ms: int


@dataclass(frozen=True)
class SpeechPaused(FloorEvent):
    at_ms: int


@dataclass(frozen=True)
class TurnEndScored(FloorEvent):
    turn: TurnSoFar
    probability: float


@dataclass(frozen=True)
class LookedUp(FloorEvent):
    intent: Intent
    found: bool


@dataclass(frozen=True)
class ChatBusy(FloorEvent):
    """Whether the chat has work other than the open draft."""

    busy: bool
    # False for an agent that cannot roll a draft back.
    takes_drafts: bool = True


@dataclass(frozen=True)
class PhraseBegan(FloorEvent):
    """A phrase has begun to play. One that was not yet whole is reported again once it is."""

    text: str
    # False for the gateway's own sentences.
    by_agent: bool = True


class VoiceEnded(FloorEvent):
    """Nothing is left to play, and no message is half written."""


@dataclass(frozen=True)
class Pressed(FloorEvent):
    key: str


@dataclass(frozen=True)
class ApprovalWanted(FloorEvent):
    """The change that now waits for a decision, if any."""

    approval: str | None


@dataclass(frozen=True)
class Described(FloorEvent):
    """The change's description has been played to its end."""

    approval: str


class YesOrNoAsked(FloorEvent):
    """A question of the gateway's own has been played to its end."""


@dataclass(frozen=True)
class Offered(FloorEvent):
    """The caller is being asked whether these words of theirs named a project or a session."""

    said: str


@dataclass(frozen=True)
class PatienceSet(FloorEvent):
    patience: float


class HungUp(FloorEvent):
    """The line is gone. Only transcripts, scores and look-ups follow."""


Event = FloorEvent | Transcript
