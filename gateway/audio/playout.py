"""A call's outgoing audio: a queue of phrases, played a frame at a time, with cues mixed over it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from signaling.line import FRAME_SAMPLES, RATE, Pcm
from signaling.media.pcm import silence

# Bluetooth audio sleeps in digital silence, then swallows a syllable. This is 70 dB below full scale.
_COMFORT_NOISE_RMS = 3e-4
_FADE_OUT = np.linspace(1, 0, FRAME_SAMPLES, dtype=np.float32) ** 4
# A stretch this long and this quiet is the gap between two clauses.
_GAP_FRAMES, _GAP_PEAK = 6, 0.03
# After this many, a phrase resumes where it paused. Otherwise a recurring noise could keep it from ending.
_MAX_REWINDS = 2


@dataclass(eq=False)
class Clip:
    """The sound of one phrase. It may begin to play while it is still being rendered."""

    samples: Pcm = field(default_factory=lambda: silence(0))
    complete: bool = False
    played: int = 0
    rewinds: int = 0


C = TypeVar("C", bound=Clip)


class Playout(Generic[C]):
    def __init__(self, on_began: Callable[[C], None], on_ended: Callable[[C], None]) -> None:
        self.queue: deque[C] = deque()
        self._on_began, self._on_ended = on_began, on_ended
        self.paused = False
        # Mixed over the queue: a cue, or the fading end of a paused clip. The queue may have to wait for it.
        self._overlay = silence(0)
        self._overlay_first = False
        self._random = np.random.default_rng(0)

    @property
    def ahead_s(self) -> float:
        """How long it can play from what has been rendered."""
        samples = 0
        for clip in self.queue:
            samples += len(clip.samples) - clip.played
            if not clip.complete:
                break
        return samples / RATE

    def pause(self) -> None:
        """Falls silent within a frame, without a click."""
        if not self.paused and self.queue and (clip := self.queue[0]).played:
            last = clip.samples[clip.played : clip.played + FRAME_SAMPLES]
            self._overlay = last * _FADE_OUT[: len(last)]
        self.paused = True

    def play(self) -> None:
        """Resumes from the start of the clause that was under way."""
        if self.paused and self.queue:
            clip = self.queue[0]
            if clip.played and clip.rewinds < _MAX_REWINDS:
                clip.played, clip.rewinds = _clause_start(clip), clip.rewinds + 1
        self.paused = False

    def cue(self, sound: Pcm, before_words: bool = False) -> None:
        self._overlay, self._overlay_first = sound, before_words

    def pull(self) -> Pcm:
        frame = self._random.standard_normal(FRAME_SAMPLES, np.float32) * np.float32(_COMFORT_NOISE_RMS)
        overlay, self._overlay = self._overlay[:FRAME_SAMPLES], self._overlay[FRAME_SAMPLES:]
        frame[: len(overlay)] += overlay
        filled = 0
        if not len(overlay):
            self._overlay_first = False
        while self.queue and not (self.paused or self._overlay_first) and filled < FRAME_SAMPLES:
            clip = self.queue[0]
            part = clip.samples[clip.played : clip.played + FRAME_SAMPLES - filled]
            if not clip.complete and len(part) < FRAME_SAMPLES - filled:
                break
            frame[filled : filled + len(part)] += part
            filled += len(part)
            began, clip.played = not clip.played, clip.played + len(part)
            if began:
                self._on_began(clip)
            if clip.complete and clip.played == len(clip.samples):
                self._on_ended(self.queue.popleft())
        return frame


def _clause_start(clip: Clip) -> int:
    frames = clip.samples[: clip.played // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    quiet = np.abs(frames).max(axis=1, initial=0) < _GAP_PEAK
    gap_ends = (end for end in range(len(quiet), _GAP_FRAMES, -1) if quiet[end - _GAP_FRAMES : end].all())
    return max(0, next(gap_ends, 0) - 1) * FRAME_SAMPLES
