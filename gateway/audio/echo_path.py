"""Learns whether, how late and how loud the played audio comes back through the microphone."""

import numpy as np
from numpy.typing import NDArray

from gateway.audio.bands import BANDS, SILENT_POWER, Bands, changes, likeness_by_delay
from signaling.line import FRAME_MS

# A second for the line, and a little for the buffers at both ends.
MAX_DELAY_FRAMES = 1200 // FRAME_MS
_LASTING_FRAMES, _RECENT_FRAMES = 3000 // FRAME_MS, 800 // FRAME_MS
_REVIEW_EVERY_FRAMES = 4
# Unrelated speech seldom reaches this, and echo in a bathroom does within a second.
ECHO_LIKENESS = 0.33
_LASTING_ECHO_LIKENESS, _STILL_ECHO_LIKENESS = 0.25, 0.2
# The slowest that a room's sound dies away, for each frame: 60 dB in about a second.
_DECAY = 0.75
# Clipping spreads a little of each band's power over all the others.
_DISTORTION = 0.02
_SOUNDING_POWER = 1e-5
_FRAMES_TO_MEASURE = 16
# Pairs of how many frames were played, and how many times weaker they came back, that show the echo to be
# gone. One found by chance would mute the caller's first word, so a short reply must be enough.
_GONE = ((_LASTING_FRAMES // 2, 30), (700 // FRAME_MS, 1000))


class EchoPath:
    def __init__(self) -> None:
        # None while no echo is known.
        self.delay_frames: int | None = None
        # The line's steady noise, in each band.
        self.background = np.full(BANDS, SILENT_POWER, np.float32)
        rows = _LASTING_FRAMES + 2 * MAX_DELAY_FRAMES
        # `_ringing` is what was played, with the tail that a room could add.
        self._played, self._ringing, self._heard = np.zeros((3, rows, BANDS), np.float32)
        self._gains = np.zeros(BANDS, np.float32)
        self._frames = 0

    def add(self, played: Bands, heard: Bands) -> None:
        ringing = np.maximum(played + _DISTORTION * played.mean(), self._ringing[-1] * _DECAY)
        for history, row in ((self._played, played), (self._ringing, ringing), (self._heard, heard)):
            history[:-1], history[-1] = history[1:], row
        self._frames += 1
        if self._frames % _REVIEW_EVERY_FRAMES == 0 and self.may_echo():
            self._review()

    def may_echo(self) -> bool:
        """Whether anything was played lately enough to be coming back now."""
        return bool(self._ringing[-MAX_DELAY_FRAMES:].max() > _SOUNDING_POWER)

    def echo(self, frames_ago: int = 0) -> Bands:
        """The power to expect of the echo in a frame."""
        if self.delay_frames is None:
            return np.zeros(BANDS, np.float32)
        at = len(self._ringing) - 1 - frames_ago - self.delay_frames
        # The delay is known to a frame or two, and a room's first sound comes before its loudest.
        power: Bands = self._gains * self._ringing[at - 1 : at + 4].max(axis=0)
        return power

    def _likeness(self, frames: int) -> NDArray[np.float32]:
        heard = self._heard[-frames:]
        floor = self.background + 1e-4 * heard.max()
        return likeness_by_delay(
            changes(self._played[-frames - MAX_DELAY_FRAMES :], 1e-6), changes(heard, floor)
        )

    def _review(self) -> None:
        heard = self._heard[-min(self._frames, len(self._heard)) :]
        self.background = 5 * np.partition(heard, len(heard) // 8, axis=0)[len(heard) // 8] + SILENT_POWER
        lasting, recent = self._likeness(_LASTING_FRAMES), self._likeness(_RECENT_FRAMES)
        delay = self.delay_frames
        best = int(np.maximum(lasting, recent).argmax())
        found = recent[best] > ECHO_LIKENESS or lasting[best] > _LASTING_ECHO_LIKENESS
        if found and (delay is None or recent[best] > 1.5 * max(recent[delay], 0.1)):
            delay = best
        if delay is not None:
            self._measure(delay, lasting[delay], recent[delay])

    def _measure(self, delay: int, lasting: float, recent: float) -> None:
        # After a change of the path, only the latest frames show the new one.
        frames = _LASTING_FRAMES if lasting > 0.6 * recent else _RECENT_FRAMES
        end = len(self._ringing) - delay
        ringing, heard = self._ringing[end - frames : end], self._heard[-frames:]
        sounding = ringing.sum(axis=1) > 30 * _SOUNDING_POWER
        if sounding.sum() < _FRAMES_TO_MEASURE:
            return
        ringing, heard = ringing[sounding], np.maximum(heard[sounding] - self.background, 0)
        strong = ringing >= np.median(ringing, axis=0)
        ratios = np.sort(np.where(strong, heard / (ringing + SILENT_POWER), np.inf), axis=0)
        # The upper quartile of the louder half: a caller who cuts in moves it little.
        gains = ratios[len(ratios) * 3 // 8]
        gains = np.maximum(gains, np.convolve(gains, np.full(5, 0.2, np.float32), "same"))
        if recent > _STILL_ECHO_LIKENESS or delay != self.delay_frames:
            self.delay_frames, self._gains = delay, gains
        elif any(
            sounding.sum() > least and np.median(gains) < np.median(self._gains) / fall
            for least, fall in _GONE
        ):
            self.delay_frames = None
