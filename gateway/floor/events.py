"""What the floor is told. Times are the call's audio time."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Span:
    """A stretch of the caller's audio."""

    start_ms: int
    end_ms: int


@dataclass(frozen=True)
class Tick:
    """Time has passed."""


@dataclass(frozen=True)
class SpeechBegan:
    at_ms: int


@dataclass(frozen=True)
class SpeechPaused:
    at_ms: int


@dataclass(frozen=True)
class Transcribed:
    span: Span
    text: str


@dataclass(frozen=True)
class ChatBusy:
    """Whether the chat has work other than the open draft."""

    busy: bool


@dataclass(frozen=True)
class PhraseBegan:
    text: str


@dataclass(frozen=True)
class VoiceEnded:
    """Nothing is left to play."""


@dataclass(frozen=True)
class HungUp:
    """The line is gone. Only transcripts follow."""


Event = Tick | SpeechBegan | SpeechPaused | Transcribed | ChatBusy | PhraseBegan | VoiceEnded | HungUp
