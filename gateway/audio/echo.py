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
_MARGIN, _EVIDENCE_FRAMES = 6, 5
# So many bands over the margin show the caller. A clipping loudspeaker raises the count for echo alone,
# so the most that it has lately reached is added.
_BANDS_TO_OPEN, _BANDS_TO_STAY, _USUAL_DECAY = 22, 10, 0.998
# Enough to pause the reply is not enough to end it.
_SURE = 1.5
_HANGOVER_FRAMES = 400 // FRAME_MS
# Under a loud echo, the caller may be noticed this long after their first sound.
LATE_NOTICE_MS = 500


@dataclass(frozen=True)
class EchoFrame:
    """One frame of the call."""

    played: Pcm
    heard: Pcm
    # The same array as `heard` wherever no echo can be in it.
    cancelled: Pcm
    # Nothing but our echo was there, whatever the canceller let through.
    echo_only: bool = False
    # There was far more than the echo could explain.
    surely_caller: bool = False
    # As it was known then.
    delay_frames: int | None = None


class EchoGuard:
    def __init__(self) -> None:
        self._path = EchoPath()
        quiet = [silence(FRAME_SAMPLES)] * (_PROBE_FRAMES + _TRAINING_FRAMES + MAX_DELAY_FRAMES)
        self._played, self._heard = deque(quiet, len(quiet)), deque(quiet, len(quiet))
        self._waiting: list[Bands] = []
        self._probed = False
        self._canceller: EchoCanceller | None = None
        self._reference_delay = 0
        self._unexplained: deque[int] = deque(maxlen=_EVIDENCE_FRAMES)
        self._open_frames = self._peak = 0
        self._doubtful: deque[int] = deque(maxlen=LATE_NOTICE_MS // FRAME_MS)
        self._usual = 0.0

    def hear(self, played: Pcm, heard: Pcm) -> list[EchoFrame]:
        """One frame for each, except that the call's first ones wait until the echo is known."""
        bands = band_powers(np.concatenate([self._played[-1], played, self._heard[-1], heard]).reshape(2, -1))
        self._played.append(played)
        self._heard.append(heard)
        self._path.add(*bands)
        self._waiting.append(bands[1])
        self._probed |= len(self._waiting) >= _PROBE_FRAMES
        return self.flush() if self._probed else []

    def flush(self) -> list[EchoFrame]:
        waiting, self._waiting = self._waiting, []
        return [self._clean(len(waiting) - 1 - index, bands) for index, bands in enumerate(waiting)]

    def _clean(self, ago: int, heard: Bands) -> EchoFrame:
        played, raw = self._played[-1 - ago], self._heard[-1 - ago]
        if self._path.delay_frames is None:
            self._canceller = None
            return EchoFrame(played, raw, raw)
        cancelled = self._cancel(ago, max(0, self._path.delay_frames - _HEADROOM_FRAMES))
        echo = self._path.echo(ago)
        self._unexplained.append(int((heard > _MARGIN * echo + 4 * self._path.background).sum()))
        self._weigh(sum(self._unexplained), self._path.delay_frames)
        sure = sum(self._unexplained) >= _SURE * (_BANDS_TO_OPEN + self._usual)
        if echo.sum() < max(self._path.background.sum(), heard.sum() / 100):
            # With no echo to hide under, a caller who shows no sign is not speaking.
            self._open_frames *= self._unexplained[-1] >= _BANDS_TO_STAY // 2
            return EchoFrame(played, raw, raw, False, sure, self._path.delay_frames)
        return EchoFrame(played, raw, cancelled, not self._open_frames, sure, self._path.delay_frames)

    def _weigh(self, evidence: int, delay_frames: int) -> None:
        if self._open_frames:
            stays = evidence >= _BANDS_TO_STAY + self._usual / 2
            self._open_frames = max(self._open_frames - 1, _HANGOVER_FRAMES * stays)
            self._peak = max(self._peak, evidence)
            if not self._open_frames and self._peak < _SURE * (_BANDS_TO_OPEN + self._usual):
                # A false alarm, which the same words would raise again when the reply resumes.
                self._usual = max(self._usual, self._peak - _BANDS_TO_STAY)
        elif evidence >= _BANDS_TO_OPEN + self._usual:
            # The reply pauses now, but its echo can hide the caller until the last of it has come back.
            self._open_frames = delay_frames + _HANGOVER_FRAMES
            self._peak = evidence
            self._doubtful.clear()
        else:
            # A count goes down as the echo's only once no caller has followed it.
            self._doubtful.append(evidence)
            if len(self._doubtful) == self._doubtful.maxlen:
                self._usual = max(self._usual * _USUAL_DECAY, min(self._doubtful[0], _BANDS_TO_OPEN))

    def _cancel(self, ago: int, delay: int) -> Pcm:
        if not self._canceller or abs(delay - self._reference_delay) > _TOLERATED_FRAMES:
            self._canceller, self._reference_delay = EchoCanceller(RATE), delay
            for earlier in range(ago + _TRAINING_FRAMES, ago, -1):
                self._canceller.process(self._heard[-1 - earlier], self._played[-1 - earlier - delay])
        return self._canceller.process(self._heard[-1 - ago], self._played[-1 - ago - self._reference_delay])
