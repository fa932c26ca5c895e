"""Subtracts the echo from a finished stretch of audio, leaving the caller's words as they were.

AEC3 has to decide as the audio comes, and mutes whatever it doubts, the first words of an interruption
above all. Afterwards there is time to fit the room's response to the whole stretch by least squares.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from signaling.line import Pcm

_SIZE, _HOP = 4096, 1024
_WINDOW = np.sqrt(np.hanning(_SIZE + 1)[:-1] * 2 * _HOP / _SIZE).astype(np.float32)
# A response of 640 ms, fitted up to 4 kHz.
_TAPS, _BINS = 10, _SIZE // 4
# Codecs and clipping leave about this much of an echo that no response explains.
_UNEXPLAINED = 0.03


def subtract_echo(played: Pcm, heard: Pcm) -> Pcm:
    """`played` is as long as `heard`, and delayed so that it comes just before its echo."""
    spectrum = _spectrum(heard)
    reference = np.pad(_spectrum(played)[:, :_BINS], ((_TAPS - 1, 0), (0, 0)))
    # For each frequency: the frames, and for each frame the reference frames that can ring in it.
    past = sliding_window_view(reference, _TAPS, axis=0).transpose(1, 0, 2)
    wanted = rest = spectrum[:, :_BINS].T
    for _ in range(2):
        # Where much is left over the caller is speaking, so that part counts for little.
        power = _local_power(rest)
        weights = 1 / (power + 0.02 * power.mean(axis=1, keepdims=True) + 1e-9)
        weighted = (past * weights[..., None]).conj().transpose(0, 2, 1)
        normal = weighted @ past
        ridge = 1e-3 * np.einsum("fii->f", normal).real / _TAPS + 1e-9
        response = np.linalg.solve(
            normal + ridge[:, None, None] * np.eye(_TAPS, dtype=np.float32), weighted @ wanted[..., None]
        )
        rest = wanted - (past @ response)[..., 0]
    left, echo = _local_power(rest), _local_power(wanted - rest)
    rest = rest * left / (left + _UNEXPLAINED * (echo + 0.1 * echo.mean(axis=0)) + 1e-12)
    # Above the fitted band, each frame is turned down as much as it was within it.
    kept = (np.abs(rest) ** 2).sum(axis=0) / ((np.abs(wanted) ** 2).sum(axis=0) + 1e-12)
    spectrum[:, :_BINS], spectrum[:, _BINS:] = rest.T, spectrum[:, _BINS:] * np.minimum(kept, 1)[:, None]
    return _waveform(spectrum)[: len(heard)]


def _local_power(spectrum: NDArray[np.complex64]) -> NDArray[np.float32]:
    power = np.abs(spectrum) ** 2
    around: NDArray[np.float32] = power + sum(
        np.roll(power, step, axis) for step in (1, -1) for axis in (0, 1)
    )
    return around


def _spectrum(audio: Pcm) -> NDArray[np.complex64]:
    windows = sliding_window_view(np.pad(audio, (_SIZE - _HOP, _SIZE)), _SIZE)[::_HOP]
    return np.fft.rfft(windows * _WINDOW).astype(np.complex64, copy=False)


def _waveform(spectrum: NDArray[np.complex64]) -> Pcm:
    audio = np.zeros(len(spectrum) * _HOP + _SIZE, np.float32)
    for index, window in enumerate(np.fft.irfft(spectrum) * _WINDOW):
        audio[index * _HOP : index * _HOP + _SIZE] += window
    return audio[_SIZE - _HOP :]
