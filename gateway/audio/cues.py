"""Soft sounds that tell a caller what a screen would: plain notes, well under the voice."""

import numpy as np

from signaling.line import RATE, SAMPLES_PER_MS, Pcm


def _notes(peak: float, length_ms: int, *pitches_hz: int) -> Pcm:
    seconds = np.arange(length_ms * SAMPLES_PER_MS) / RATE
    notes = [np.sin(2 * np.pi * pitch * seconds) * np.hanning(len(seconds)) for pitch in pitches_hz]
    return (peak * np.concatenate(notes)).astype(np.float32)


# The caller's words were taken.
TAKEN = _notes(0.04, 90, 587, 784)
# The agent is still working.
PULSE = _notes(0.04, 150, 587)
# Before words that come after a long silence.
CHIME = _notes(0.06, 140, 659, 784, 988)
