"""Cleans a finished span of audio for STT: takes out the echo, and reduces steady noise."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gateway.audio import echo
from gateway.audio.echo import ECHO_LIKENESS, HEADROOM_FRAMES, MAX_DELAY_FRAMES, EchoFrame
from signaling.line import FRAME_MS, FRAME_SAMPLES, Pcm

# How much audio from before a span is needed to learn the room's response from.
LEAD_FRAMES = 5000 // FRAME_MS
_REVERB_FRAMES, _COMPARED_FRAMES = 25, 4000 // FRAME_MS
_SOUNDING_PEAK = 0.01
# If more of the echo is left, its path has shifted, as a phone's buffers can make it. AEC3 copes with that.
_MAX_RESIDUAL = 10 ** (-3 / 10)
# The caller may be noticed late, so this much before them is never turned down.
_LOOK_BACK_FRAMES = echo.LATE_NOTICE_MS // FRAME_MS + 5
_ECHO_WINDOW = np.sqrt(np.hanning(4096 + 1)[:-1] / 2).astype(np.float32)
# A response of 640 ms, fitted up to 4 kHz.
_TAPS, _BINS = 10, len(_ECHO_WINDOW) // 4
# Codecs and clipping leave about this much of an echo that no response explains.
_UNEXPLAINED = 0.03

_NOISE_WINDOW = np.sqrt(np.hanning(512 + 1)[:-1])
# A clip is noisy if its louder half is within this of its quietest sixth. In cleaner speech, that
# sixth is as much the speech as the noise, and taking it out costs words.
_NOISY = 10 ** (15.5 / 10)
# Whisper copes better with some noise than with the holes that removing all of it leaves.
_MIN_GAIN = 0.3
# How much each frame's estimate leans on the one before (Ephraim and Malah's decision-directed rule).
_SMOOTHING = 0.9
_DIGITAL_SILENCE = 1e-3
# How many windows of the short-time Fourier transform overlap at each sample.
_OVERLAP = 4


def caller_audio(frames: Sequence[EchoFrame], lead: int) -> tuple[Pcm, float]:
    """The audio after the first `lead` frames, without echo, and its remaining echo likeness from 0 to 1."""
    played, heard = np.stack([frame.played for frame in frames]), np.stack([frame.heard for frame in frames])
    sounding = np.flatnonzero(np.abs(played).max(axis=1) > _SOUNDING_PEAK)
    if not len(sounding) or sounding[-1] + MAX_DELAY_FRAMES < lead:
        return heard[lead:].ravel(), 0
    likeness, delay = _likeness(played, heard, lead), frames[lead].delay_frames
    if delay is not None and (end := min(len(heard), sounding[-1] + delay + _REVERB_FRAMES)) > lead:
        # An echo path found by chance can hide the caller, but no echo comes as late as this.
        outlasts = len(heard) > sounding[-1] + MAX_DELAY_FRAMES + _REVERB_FRAMES
        if not outlasts and not any(frame.surely_caller for frame in frames[lead:]):
            return heard[lead:].ravel(), 1
        best = int(likeness.argmax())
        # An echo whose delay has just changed cannot be subtracted. It is left to be known by its words.
        if likeness[best] < ECHO_LIKENESS or abs(best - delay) <= HEADROOM_FRAMES:
            delayed = np.pad(played, ((max(0, delay - HEADROOM_FRAMES), 0), (0, 0)))
            heard[:end] = _without_echo(delayed[:end], heard[:end], frames[:end])
            likeness = _likeness(played, heard, lead)
    return heard[lead:].ravel(), float(likeness.max())


def _likeness(played: Pcm, heard: Pcm, lead: int) -> NDArray[np.float32]:
    def bands(frames: Pcm, padding: int) -> echo.Bands:
        samples = np.pad(frames[: lead + _COMPARED_FRAMES], ((padding, 0), (0, 0)))[lead:].ravel()
        return echo.band_powers(sliding_window_view(samples, 2 * FRAME_SAMPLES)[::FRAME_SAMPLES])

    ours, theirs = bands(played, MAX_DELAY_FRAMES + 4), bands(heard, 4)
    return echo.likeness_by_delay(ours, theirs, 1e-4 * theirs.max() + 1e-9)


def _without_echo(played: Pcm, heard: Pcm, frames: Sequence[EchoFrame]) -> Pcm:
    rest = _subtract_echo(played.ravel(), heard.ravel()).reshape(heard.shape)
    echo_only = np.array([frame.echo_only for frame in frames])
    if np.square(rest[echo_only]).sum() > _MAX_RESIDUAL * np.square(heard[echo_only]).sum():
        rest = np.stack([frame.cancelled for frame in frames])
    ahead = sliding_window_view(np.pad(echo_only, (0, _LOOK_BACK_FRAMES), "edge"), _LOOK_BACK_FRAMES + 1)
    rest[ahead.all(axis=1)] *= 0.03
    return rest


def _subtract_echo(played: Pcm, heard: Pcm) -> Pcm:
    """`played` is as long as `heard`, and delayed so that it comes just before its echo.

    AEC3 has to decide as the audio comes, and mutes whatever it doubts, above all the first words of a
    barge-in. Afterwards there is time to fit the room's response to the whole span by least squares.
    """
    spectrum, reference = (_stft(audio, _ECHO_WINDOW).astype(np.complex64) for audio in (heard, played))
    reference = np.pad(reference[:, :_BINS], ((_TAPS - 1, 0), (0, 0)))
    # For each frequency: the frames, and for each frame the reference frames that can echo in it.
    past = sliding_window_view(reference, _TAPS, axis=0).transpose(1, 0, 2)
    wanted = rest = spectrum[:, :_BINS].T
    for _ in range(2):
        # Where much is left over the caller is speaking, so that part counts for little.
        power = _local_power(rest)
        weights = 1 / (power + 0.02 * power.mean(axis=1, keepdims=True) + 1e-9)
        weighted = (past * weights[..., None]).conj().transpose(0, 2, 1)
        normal = weighted @ past
        ridge = 1e-3 * np.einsum("fii->f", normal).real / _TAPS + 1e-9
        regularized = normal + ridge[:, None, None] * np.eye(_TAPS, dtype=np.float32)
        response = np.linalg.solve(regularized, weighted @ wanted[..., None])
        rest = wanted - (past @ response)[..., 0]
    left, removed = _local_power(rest), _local_power(wanted - rest)
    rest = rest * left / (left + _UNEXPLAINED * (removed + 0.1 * removed.mean(axis=0)) + 1e-12)
    # Above the fitted band, each frame is turned down as much as it was within it.
    kept = (np.abs(rest) ** 2).sum(axis=0) / ((np.abs(wanted) ** 2).sum(axis=0) + 1e-12)
    spectrum[:, :_BINS], spectrum[:, _BINS:] = rest.T, spectrum[:, _BINS:] * np.minimum(kept, 1)[:, None]
    return _inverse_stft(spectrum, _ECHO_WINDOW)[: len(heard)]


def _local_power(spectrum: NDArray[np.complex64]) -> NDArray[np.float32]:
    power = np.abs(spectrum) ** 2
    return np.asarray(power + sum(np.roll(power, step, axis) for step in (1, -1) for axis in (0, 1)))


def without_noise(audio: Pcm) -> Pcm | None:
    """The audio through a Wiener filter. None if there is too little noise for that to help."""
    spectra = _stft(audio, _NOISE_WINDOW)
    powers = np.abs(spectra) ** 2
    if (noise := _noise_spectrum(powers[_OVERLAP : -_OVERLAP - 1])) is None:
        return None
    earlier = np.ones(len(noise))
    for index, measured in enumerate(powers / noise):
        speech = _SMOOTHING * earlier + (1 - _SMOOTHING) * np.maximum(measured - 1, 0)
        gain = speech / (1 + speech)
        earlier = gain**2 * measured
        spectra[index] *= _MIN_GAIN + (1 - _MIN_GAIN) * gain
    return np.asarray(_inverse_stft(spectra, _NOISE_WINDOW)[: len(audio)] * 2 / _OVERLAP, np.float32)


def _noise_spectrum(powers: NDArray[np.float64]) -> NDArray[np.float64] | None:
    sounding = powers[powers.sum(axis=1) > _DIGITAL_SILENCE]
    if len(sounding) < 6:
        return None
    ranked = sounding[np.argsort(sounding.sum(axis=1))]
    noise: NDArray[np.float64] = ranked[: len(ranked) // 6].mean(axis=0) + 1e-10
    return noise if ranked[len(ranked) // 2 :].mean(axis=0).sum() < _NOISY * noise.sum() else None


def _stft(audio: Pcm, window: NDArray[Any]) -> NDArray[Any]:
    size, hop = len(window), len(window) // _OVERLAP
    return np.fft.rfft(sliding_window_view(np.pad(audio, (size - hop, size)), size)[::hop] * window)


def _inverse_stft(spectra: NDArray[Any], window: NDArray[Any]) -> NDArray[Any]:
    size, hop = len(window), len(window) // _OVERLAP
    audio = np.zeros(len(spectra) * hop + size, window.dtype)
    for index, frame in enumerate(np.fft.irfft(spectra) * window):
        audio[index * hop : index * hop + size] += frame
    return audio[size - hop :]
