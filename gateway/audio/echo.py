"""Takes our own voice out of the microphone's audio."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from pywebrtc_audio import EchoCanceller

from gateway.audio.bands import Bands, band_powers
from gateway.audio.echo_path import MAX_DELAY_FRAMES, EchoPath
from signaling.line import FRAME_MS, FRAME_SAMPLES, RATE, Pcm
from signaling.media.pcm import silence

# The greeting is the probe: by now its echo has shown itself, however late it comes.
_PROBE_FRAMES = MAX_DELAY_FRAMES + 700 // FRAME_MS
# AEC3 finds the exact delay itself, but only within 450 ms, and only if the reference comes first.
_HEADROOM_FRAMES, _TOLERATED_FRAMES = 6, 3
# A new canceller learns from this much of the past before it starts.
_TRAINING_FRAMES = 1500 // FRAME_MS
# By chance an echo is this many times its expected power in a band, but seldom in many bands for long.
_MARGIN = 8
_EVIDENCE_FRAMES, _BANDS_TO_OPEN, _BANDS_TO_STAY = 5, 36, 15
_HANGOVER_FRAMES = 240 // FRAME_MS


@dataclass(frozen=True)
class Moment:
    """One frame of the call."""

    played: Pcm
    heard: Pcm
    # The same array as `heard` wherever no echo can be in it.
    cancelled: Pcm
    # Nothing but our echo was there, whatever the canceller let through.
    echo_only: bool


class EchoGuard:
    def __init__(self) -> None:
        self.path = EchoPath()
        quiet = [silence(FRAME_SAMPLES)] * (_PROBE_FRAMES + _TRAINING_FRAMES + MAX_DELAY_FRAMES)
        self._played, self._heard = deque(quiet, len(quiet)), deque(quiet, len(quiet))
        self._waiting: list[Bands] = []
        self._probed = False
        self._canceller: EchoCanceller | None = None
        self._reference_delay = 0
        self._unexplained: deque[int] = deque(maxlen=_EVIDENCE_FRAMES)
        self._open_frames = 0

    def hear(self, played: Pcm, heard: Pcm) -> list[Moment]:
        """One frame for each, except that the call's first ones wait until the echo is known."""
        bands = [
            band_powers(np.concatenate(pair))
            for pair in ((self._played[-1], played), (self._heard[-1], heard))
        ]
        self._played.append(played)
        self._heard.append(heard)
        self.path.add(*bands)
        self._waiting.append(bands[1])
        self._probed |= len(self._waiting) >= _PROBE_FRAMES
        return self.flush() if self._probed else []

    def flush(self) -> list[Moment]:
        waiting, self._waiting = self._waiting, []
        return [self._clean(len(waiting) - 1 - index, bands) for index, bands in enumerate(waiting)]

    def _clean(self, ago: int, heard: Bands) -> Moment:
        played, raw = self._played[-1 - ago], self._heard[-1 - ago]
        if self.path.delay_frames is None:
            self._canceller = None
            return Moment(played, raw, raw, False)
        cancelled = self._cancel(ago, max(0, self.path.delay_frames - _HEADROOM_FRAMES))
        echo = self.path.echo(ago)
        self._unexplained.append(int((heard > _MARGIN * echo + 4 * self.path.background).sum()))
        if sum(self._unexplained) >= (_BANDS_TO_STAY if self._open_frames else _BANDS_TO_OPEN):
            self._open_frames = _HANGOVER_FRAMES
        else:
            self._open_frames = max(0, self._open_frames - 1)
        if echo.sum() < max(self.path.background.sum(), heard.sum() / 100):
            return Moment(played, raw, raw, False)
        return Moment(played, raw, cancelled, not self._open_frames)

    def _cancel(self, ago: int, delay: int) -> Pcm:
        if not self._canceller or abs(delay - self._reference_delay) > _TOLERATED_FRAMES:
            self._canceller, self._reference_delay = EchoCanceller(RATE), delay
            for earlier in range(ago + _TRAINING_FRAMES, ago, -1):
                self._canceller.process(self._heard[-1 - earlier], self._played[-1 - earlier - delay])
        return self._canceller.process(self._heard[-1 - ago], self._played[-1 - ago - self._reference_delay])
