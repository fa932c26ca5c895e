"""Steady noise under speech: how strong it is, and the speech with less of it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from signaling.line import Pcm

_SIZE, _HOP = 512, 128
_WINDOW = np.sqrt(np.hanning(_SIZE + 1)[:-1])
# A clip is noisy if its louder half is within this of its quietest sixth. In cleaner speech, that
# sixth is as much the speech as the noise, and taking it out costs words.
_NOISY = 10 ** (15.5 / 10)
# Whisper copes better with some noise than with the holes that removing all of it leaves.
_LEAST_GAIN = 0.3
# How much each frame's estimate leans on the one before (Ephraim and Malah's decision-directed rule).
_SMOOTHING = 0.9
_DIGITAL_SILENCE = 1e-3


def without_noise(audio: Pcm) -> Pcm | None:
    """Through a Wiener filter. None if there is too little noise for that to help."""
    frames = sliding_window_view(np.pad(audio, (_SIZE - _HOP, _SIZE)), _SIZE)[::_HOP]
    spectra = np.fft.rfft(frames * _WINDOW)
    powers = np.abs(spectra) ** 2
    if (noise := _noise(powers[_SIZE // _HOP : -_SIZE // _HOP - 1])) is None:
        return None
    out, earlier = np.zeros(len(frames) * _HOP + _SIZE), np.ones(len(noise))
    for index, measured in enumerate(powers / noise):
        speech = _SMOOTHING * earlier + (1 - _SMOOTHING) * np.maximum(measured - 1, 0)
        gain = speech / (1 + speech)
        earlier = gain**2 * measured
        spectra[index] *= _LEAST_GAIN + (1 - _LEAST_GAIN) * gain
    for index, frame in enumerate(np.fft.irfft(spectra) * _WINDOW):
        out[index * _HOP : index * _HOP + _SIZE] += frame
    return (out[_SIZE - _HOP :][: len(audio)] * 2 * _HOP / _SIZE).astype(np.float32)


def _noise(powers: NDArray[np.float64]) -> NDArray[np.float64] | None:
    sounding = powers[powers.sum(axis=1) > _DIGITAL_SILENCE]
    if len(sounding) < 6:
        return None
    ranked = sounding[np.argsort(sounding.sum(axis=1))]
    noise: NDArray[np.float64] = ranked[: len(ranked) // 6].mean(axis=0) + 1e-10
    return noise if ranked[len(ranked) // 2 :].mean(axis=0).sum() < _NOISY * noise.sum() else None
