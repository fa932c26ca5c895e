"""The port for TTS engines: the request that each is given, and the loudness and pauses that all keep to."""

import asyncio
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from gateway.audio.playout import Clip
from gateway.base.settings import GOOGLE_NAME, PIPER_NAME
from gateway.base.workers import Workers
from signaling.line import RATE, SAMPLES_PER_MS, Pcm
from signaling.media.pcm import silence

VOICE_NAME = rf"^({PIPER_NAME}|{GOOGLE_NAME})$"
# Google's range, which the local voices keep to as well.
SLOWEST, FASTEST = 0.25, 2.0

SPEECH_RMS = 0.08
# Enough buffered sound to ride out a busy machine. More would be wasted on replies that are cut short.
MAX_BUFFERED_S = 4
# With a quarter of a second for the next engine to begin, this keeps a silence well under 1.5 s.
PATIENCE_S = 1.0
# What the next engine needs, to take over without a gap.
_HANDOVER_S = 0.5
# Slower than any of the voices, so that one that takes over in mid-phrase repeats a word and skips none.
CHARACTERS_PER_S, _CHARACTERS_PER_DIGIT = 12, 8

_AUDIBLE = 0.01
_LEAD_SAMPLES = 5 * SAMPLES_PER_MS
# Piper pauses up to 600 ms at a comma, which sounds like the end of the reply. A word's soft start is kept.
_LONGEST_PAUSE_SAMPLES, _ONSET_SAMPLES = 260 * SAMPLES_PER_MS, 40 * SAMPLES_PER_MS


@dataclass(frozen=True)
class VoiceChoice:
    # A name in the registry. Any other stands for the default engine.
    engine: str = "piper"
    # None, or a name of another engine's, is the engine's default voice.
    name: str | None = None
    rate: float = 1


@dataclass(eq=False)
class Speech(Clip):
    """One phrase, and as much of its sound as has been rendered."""

    text: str = ""
    # False while the text is still growing.
    whole: bool = True
    # An estimate of its full length.
    planned_s: float = 0
    # Whether the chosen voice failed to say all of it.
    degraded: bool = False


@dataclass(eq=False)
class SynthesisRequest:
    """A phrase to render. The defaults suit one that is not played until all of it is rendered."""

    speech: Speech
    workers: Workers
    choice: VoiceChoice = field(default_factory=VoiceChoice)
    # How much later than a live call's its jobs may run.
    slack_s: float = 0
    min_patience_s: float = PATIENCE_S
    # How much sound the listener has left to play.
    buffered_s: Callable[[], float] = lambda: 0
    on_rendered: Callable[[], None] = lambda: None
    # The listener sets this when the text or `buffered_s` may have changed.
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    # The characters and samples that were played in the voices of engines that then failed.
    _said_characters: int = 0
    _said_samples: int = 0

    @property
    def text(self) -> str:
        """What the engine has to say, as far as it is known."""
        return self.speech.text[self._said_characters :]

    @property
    def patience_s(self) -> float:
        """How long an engine may give no sound, from now."""
        return max(self.min_patience_s, self.buffered_s() - _HANDOVER_S)

    async def wait_for_change(self) -> None:
        self.changed.clear()
        await self.changed.wait()

    async def whole_text(self) -> str:
        """For an engine that cannot begin on part of a phrase. It also waits for room in the buffer."""
        while not self.speech.whole or self.buffered_s() > MAX_BUFFERED_S:
            await self.wait_for_change()
        return self.text

    def add(self, piece: Pcm, left_s: float = 0) -> None:
        """Appends sound. `left_s` is an estimate of how much is still to come."""
        self.speech.samples = np.concatenate([self.speech.samples, piece])
        self.speech.planned_s = len(self.speech.samples) / RATE + left_s
        self.on_rendered()

    def fall_back(self) -> None:
        """Drops the unplayed sound, so that another voice goes on from the word that the listener reached."""
        speech = self.speech
        speech.samples, speech.degraded = speech.samples[: speech.played], True
        said_s = (speech.played - self._said_samples) / RATE * self.choice.rate
        self._said_characters += _characters_said(self.text, said_s)
        self._said_samples = speech.played
        self.on_rendered()


class Engine(Protocol):
    """An engine subclasses this to get the defaults, which suit one that has a single voice."""

    # Whether a failure takes the voice out of use until a background probe succeeds.
    uses_circuit_breaker: bool = True

    async def render(self, request: SynthesisRequest, voice: str) -> None:
        """Adds the sound of the request's text to it, piece by piece. Raises if it cannot."""

    def resolve(self, name: str | None) -> str:
        """The voice of that name, or the default one if the name is not of this engine's form."""
        return ""

    async def names(self) -> list[str]:
        """The voices to choose from, the default one first."""
        return []

    async def prepare(self, voice: str, timeout_s: float) -> None:
        """Waits for a voice that has to be downloaded or loaded."""
        return

    async def close(self) -> None:
        return


class PauseTrimmer:
    """Cuts the silence before a phrase and shortens those within it. Call it with each piece in turn."""

    def __init__(self) -> None:
        # The length of the silence that the last piece ended in. None before the first word.
        self._quiet_samples: int | None = None

    def __call__(self, piece: Pcm) -> Pcm:
        loud = np.flatnonzero(np.abs(piece) > _AUDIBLE)
        if self._quiet_samples is None:
            if not len(loud):
                return silence(0)
            first = max(0, loud[0] - _LEAD_SAMPLES)
            piece, loud = piece[first:], loud - first
        at = np.arange(len(piece))
        marks = np.concatenate([[-1 - (self._quiet_samples or 0)], loud, [len(piece) + _ONSET_SAMPLES]])
        following = np.searchsorted(marks, at, "right")
        self._quiet_samples = len(piece) - 1 - int(marks[-2])
        since, until = at - marks[following - 1], marks[following] - at
        kept: Pcm = piece[(since <= _LONGEST_PAUSE_SAMPLES) | (until <= _ONSET_SAMPLES)]
        return kept


def _characters_said(text: str, seconds: float) -> int:
    """How much of the text has surely been said in that time: whole words, and never the last one."""
    costs = itertools.accumulate(_CHARACTERS_PER_DIGIT if mark.isdigit() else 1 for mark in text)
    reached = sum(cost <= seconds * CHARACTERS_PER_S for cost in costs)
    return text.rfind(" ", 0, reached) + 1
