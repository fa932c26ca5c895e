"""A frame's power in 50 Hz bands, and how it rose or fell.

Echoes are compared in these terms, not as waveforms: a room, a clipping loudspeaker or a phone's own
jitter buffer scrambles the waveform, but leaves the pattern of loud and soft.
"""

import numpy as np
from numpy.typing import NDArray

from signaling.line import FRAME_SAMPLES, Pcm

Bands = NDArray[np.float32]

BANDS = 64
_FIRST_BIN, _BINS_PER_BAND = 8, 2
_WINDOW = np.hanning(2 * FRAME_SAMPLES).astype(np.float32) / FRAME_SAMPLES
# About the power of the comfort noise, with room to spare.
SILENT_POWER = 1e-8


def band_powers(two_frames: Pcm) -> Bands:
    """200 to 3,400 Hz, which every line carries. It also takes a stack of windows."""
    bins = np.fft.rfft(two_frames * _WINDOW)[..., _FIRST_BIN : _FIRST_BIN + BANDS * _BINS_PER_BAND]
    power: Bands = (bins.real**2 + bins.imag**2).reshape(*bins.shape[:-1], BANDS, _BINS_PER_BAND).sum(axis=-1)
    return power


def changes(powers: Bands, floor: Bands | float) -> Bands:
    """For each frame, how each band moved in the last 60 ms. What is under `floor` does not count."""
    level = np.log(powers + floor)
    moved = np.clip(level[3:] - level[:-3], -1.5, 3)
    # Any two voices share their syllables' rise and fall by chance. Their pitch and vowels they do not.
    own: Bands = moved - 0.85 * moved.mean(axis=1, keepdims=True)
    return own


def likeness_by_delay(played: Bands, heard: Bands) -> NDArray[np.float32]:
    """The correlation of two runs of `changes` that end together, for each delay in frames that they allow.

    Only frames in which something was played count, so the caller's own turn does not dilute it.
    """
    delays = len(played) - len(heard) + 1
    sounding = (np.abs(played).mean(axis=1) > 0.05).astype(np.float32)
    pairs = heard @ played.T
    rows = np.arange(len(heard))
    shared = pairs[rows, rows + np.arange(delays)[:, None]].sum(axis=1)
    played_size = np.correlate(np.square(played).sum(axis=1), np.ones(len(heard), np.float32))
    heard_size = np.correlate(sounding, np.square(heard).sum(axis=1))
    # The constant keeps a chance match over a few frames from counting for much.
    likeness: NDArray[np.float32] = shared / (np.sqrt(played_size * heard_size) + 3 * BANDS)
    return likeness[::-1]
