"""Soft sounds that tell a caller what a screen would."""

import numpy as np

from signaling.line import RATE

_SECONDS = np.arange(RATE * 3 // 20) / RATE
# "Still working": 150 ms of one note, well under the voice, and with nothing in it like speech.
WORKING = (0.04 * np.sin(2 * np.pi * 587 * _SECONDS) * np.hanning(len(_SECONDS))).astype(np.float32)
