"""A span of the call's audio, and the best version of it for Whisper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gateway.audio.bands import Bands, band_powers, changes, likeness_by_delay
from gateway.audio.echo import LATE_NOTICE_MS, EchoFrame
from gateway.audio.echo_path import ECHO_LIKENESS, MAX_DELAY_FRAMES
from gateway.audio.subtract import subtract_echo
from signaling.line import FRAME_MS, FRAME_SAMPLES, Pcm

# How much of the past an excerpt needs, to learn the room from.
LEAD_FRAMES = 5000 // FRAME_MS
_HEADROOM_FRAMES, _RINGING_FRAMES = 6, 25
_SOUNDING_PEAK = 0.01
# A path that shifts, as a phone's buffers can make it, defeats the subtraction. AEC3 copes with it.
_MOST_LEFT = 10 ** (-3 / 10)
_LOOK_BACK_FRAMES = LATE_NOTICE_MS // FRAME_MS + 5
_COMPARED_FRAMES = 4000 // FRAME_MS


@dataclass(frozen=True)
class AudioSpan:
    # The span, after `lead` frames of what came before it.
    moments: Sequence[EchoFrame]
    lead: int

    def for_whisper(self) -> tuple[Pcm, float]:
        """The caller's audio, and how much it still moves like what was played, from 0 to 1."""
        played = np.stack([moment.played for moment in self.moments])
        heard = np.stack([moment.heard for moment in self.moments])
        sounding = np.flatnonzero(np.abs(played).max(axis=1) > _SOUNDING_PEAK)
        if not len(sounding) or sounding[-1] + MAX_DELAY_FRAMES < self.lead:
            return heard[self.lead :].ravel(), 0
        likeness, delay = self._likeness(played, heard), self.moments[self.lead].delay_frames
        if delay is not None and (end := min(len(heard), sounding[-1] + delay + _RINGING_FRAMES)) > self.lead:
            # An echo path found by chance can hide the caller, but no echo comes as late as this.
            outlasts = len(heard) > sounding[-1] + MAX_DELAY_FRAMES + _RINGING_FRAMES
            if not outlasts and not any(moment.surely_caller for moment in self.moments[self.lead :]):
                return heard[self.lead :].ravel(), 1
            best = int(likeness.argmax())
            # An echo that has just moved is not where it would be subtracted. Its words give it away.
            if likeness[best] < ECHO_LIKENESS or abs(best - delay) <= _HEADROOM_FRAMES:
                shift = max(0, delay - _HEADROOM_FRAMES)
                heard[:end] = self._without_echo(np.pad(played, ((shift, 0), (0, 0)))[:end], heard[:end])
                likeness = self._likeness(played, heard)
        return heard[self.lead :].ravel(), float(likeness.max())

    def _without_echo(self, played: Pcm, heard: Pcm) -> Pcm:
        moments = self.moments[: len(heard)]
        rest = subtract_echo(played.ravel(), heard.ravel()).reshape(heard.shape)
        echo_only = np.array([moment.echo_only for moment in moments])
        if np.square(rest[echo_only]).sum() > _MOST_LEFT * np.square(heard[echo_only]).sum():
            rest = np.stack([moment.cancelled for moment in moments])
        ahead = sliding_window_view(np.pad(echo_only, (0, _LOOK_BACK_FRAMES), "edge"), _LOOK_BACK_FRAMES + 1)
        rest[ahead.all(axis=1)] *= 0.03
        return rest

    def _likeness(self, played: Pcm, heard: Pcm) -> NDArray[np.float32]:
        end = self.lead + _COMPARED_FRAMES
        ours = _bands(np.pad(played[:end], ((MAX_DELAY_FRAMES + 4, 0), (0, 0)))[self.lead :])
        theirs = _bands(np.pad(heard[:end], ((4, 0), (0, 0)))[self.lead :])
        return likeness_by_delay(changes(ours, 1e-6), changes(theirs, 1e-4 * theirs.max() + 1e-9))


def _bands(frames: Pcm) -> Bands:
    return band_powers(sliding_window_view(frames.ravel(), 2 * FRAME_SAMPLES)[::FRAME_SAMPLES])
