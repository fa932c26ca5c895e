"""What the floor is told. Times are the call's audio time."""

from dataclasses import dataclass

from gateway.language.en.grammar import Intent


@dataclass(frozen=True)
class Span:
    """A stretch of the caller's audio."""

    start_ms: int
    end_ms: int


@dataclass(frozen=True)
class Tick:
    """Time has passed."""


@dataclass(frozen=True)
class SoundBegan:
    """It may be speech. SpeechBegan or SoundEnded follows."""


@dataclass(frozen=True)
class SoundEnded:
    pass


@dataclass(frozen=True)
class SpeechBegan:
    at_ms: int


@dataclass(frozen=True)
class SpeechPaused:
    at_ms: int


@dataclass(frozen=True)
class InterimTranscript:
    """A first reading. The span is being read again."""

    span: Span
    text: str


@dataclass(frozen=True)
class FinalTranscript:
    span: Span
    text: str
    # How much the span's sound moves like what was played, from 0 to 1.
    likeness: float = 0
    # What the first reading was, where a second one has replaced it.
    first: str = ""
    # Whisper thought poorly of the words. Where there are none: it heard a voice, and not just a noise.
    unsure: bool = False


@dataclass(frozen=True)
class TranscriptionFailed:
    span: Span


@dataclass(frozen=True)
class LookedUp:
    order: Intent
    found: bool


@dataclass(frozen=True)
class ChatBusy:
    """Whether the chat has work other than the open draft."""

    busy: bool
    # False for an agent that cannot roll one back.
    takes_drafts: bool = True


@dataclass(frozen=True)
class PhraseBegan:
    """A phrase that began before it was whole is told again once it is."""

    text: str
    # False for the gateway's own sentences.
    agents: bool = True


@dataclass(frozen=True)
class VoiceEnded:
    """Nothing is left to play, and no message is half written."""


@dataclass(frozen=True)
class Pressed:
    key: str


@dataclass(frozen=True)
class ApprovalWanted:
    """The change that now waits for a decision, if any."""

    approval: str | None


@dataclass(frozen=True)
class Described:
    """The change's description has been played to its end."""

    approval: str


@dataclass(frozen=True)
class YesOrNoAsked:
    """A question of the gateway's own has been played to its end."""


@dataclass(frozen=True)
class Offered:
    """The caller is being asked whether these words of theirs named a project or a session."""

    said: str


@dataclass(frozen=True)
class PatienceSet:
    patience: float


@dataclass(frozen=True)
class HungUp:
    """The line is gone. Only transcripts follow."""


Event = (
    Tick
    | SoundBegan
    | SoundEnded
    | SpeechBegan
    | SpeechPaused
    | InterimTranscript
    | FinalTranscript
    | TranscriptionFailed
    | LookedUp
    | ChatBusy
    | PhraseBegan
    | VoiceEnded
    | Pressed
    | ApprovalWanted
    | Described
    | YesOrNoAsked
    | Offered
    | PatienceSet
    | HungUp
)
