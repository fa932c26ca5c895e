"""Every voice starts at once, and none pauses for so long that it seems to have finished."""

import numpy as np

from signaling.line import SAMPLES_PER_MS, Pcm
from signaling.media.pcm import silence

_AUDIBLE = 0.01
_LEAD_SAMPLES = 5 * SAMPLES_PER_MS
# Piper pauses up to 600 ms at a comma, which sounds like the end of the reply. A word's soft start is kept.
_LONGEST_PAUSE_SAMPLES, _ONSET_SAMPLES = 260 * SAMPLES_PER_MS, 40 * SAMPLES_PER_MS


class PauseTrimmer:
    """Takes the pieces of one phrase in turn."""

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
