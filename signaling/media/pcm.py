"""Between our arrays and av's frames."""

import av
import numpy as np
from numpy.typing import NDArray

from signaling.line import RATE, Pcm


def silence(samples: int) -> Pcm:
    return np.zeros(samples, np.float32)


def rms(samples: Pcm) -> float:
    return float(np.sqrt(samples @ samples / len(samples)))


def to_int16(samples: Pcm) -> NDArray[np.int16]:
    return (np.clip(samples, -1, 1) * 32767).astype(np.int16)


def to_frame(samples: Pcm, rate: int = RATE) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples[None], np.float32), "flt", "mono")
    frame.sample_rate = rate
    return frame


class Resampler:
    """Takes a stream of any format to mono at the line's rate."""

    def __init__(self) -> None:
        # Through 16 bits, since av mixes stereo down 3 dB too loud in floating point.
        self._av = av.AudioResampler("s16", "mono", RATE, threads=1)

    def __call__(self, frame: av.AudioFrame | None) -> Pcm:
        """None ends the stream."""
        parts = [part.to_ndarray()[0] for part in self._av.resample(frame)]
        return np.concatenate([silence(0), *parts]) / np.float32(32768)
