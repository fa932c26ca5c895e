"""What a recognizer reports. Times are the call's audio time.

It may report an utterance in several spans. A transcript replaces any earlier one that it overlaps.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Span:
    """A stretch of the caller's audio."""

    start_ms: int
    end_ms: int


@dataclass(frozen=True)
class InterimTranscript:
    """Likely words, which a final transcript of the same span may still change. It counts only in a pause."""

    span: Span
    text: str


@dataclass(frozen=True)
class FinalTranscript:
    span: Span
    text: str
    # How much the span's sound moves like what was played, from 0 to 1.
    echo_likeness: float = 0
    # Other words that the recognizer considered, if any.
    alternative: str = ""
    # Its confidence in the words is low. Where there are none: it heard a voice, and not just a noise.
    unsure: bool = False


@dataclass(frozen=True)
class TranscriptionFailed:
    span: Span
    detail: str = ""


Transcript = InterimTranscript | FinalTranscript | TranscriptionFailed
