"""Seeded stand-ins for noises and rooms, so that a scenario needs no recordings. None is the real thing."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from signaling.line import RATE

Wave = NDArray[np.floating]

_LOOP_S = 24


def _seconds(length_s: float) -> Wave:
    return np.arange(round(length_s * RATE)) / RATE


def _hiss(length_s: float, shape: Callable[[Wave], Wave], seed: int) -> Wave:
    """Noise with the spectrum `shape(hertz)` and an RMS of 1. It loops without a seam."""
    white = np.random.default_rng(seed).standard_normal(round(length_s * RATE))
    shaped = np.fft.irfft(np.fft.rfft(white) * shape(np.fft.rfftfreq(len(white), 1 / RATE)), len(white))
    return shaped / float(shaped.std())


def _band(low_hz: float, high_hz: float, slope: int = 1) -> Callable[[Wave], Wave]:
    return lambda hz: hz / np.hypot(hz, low_hz) / np.hypot(1, hz / high_hz) ** slope


def _road() -> Wave:
    at = _seconds(_LOOP_S)
    engine = sum(np.sin(2 * np.pi * 45 * harmonic * at) / harmonic for harmonic in range(1, 6))
    tyres = _hiss(_LOOP_S, _band(40, 180), 1) * (1 + 0.15 * _hiss(_LOOP_S, _band(0.1, 0.5, 4), 2))
    return np.asarray(tyres + 0.3 * engine)


def _wind() -> Wave:
    gusts: Wave = np.exp(0.6 * _hiss(_LOOP_S, _band(0.1, 1, 4), 4))
    return _hiss(_LOOP_S, _band(60, 400, 2), 3) * gusts


def _music() -> Wave:
    """A plucked tune over a bass line and a hi-hat."""
    at, random = _seconds(0.25), np.random.default_rng(5)

    def note(semitones: int) -> Wave:
        phase = 2 * np.pi * 220 * 2 ** (semitones / 12) * at
        tone = sum(np.sin(phase * harmonic) / harmonic**1.5 for harmonic in range(1, 7))
        return np.asarray(tone * np.exp(-9 * at) * np.minimum(1, 200 * np.minimum(at, at[::-1])))

    hat = 0.3 * _hiss(0.25, _band(6000, 8000), 6) * np.exp(-60 * at)
    tune = random.choice([0, 3, 5, 7, 10, 12, 15], _LOOP_S * 4)
    bass = np.resize(np.repeat([-12, -16, -9, -14], 8), len(tune))
    return np.concatenate([note(high) + note(low) + hat for high, low in zip(tune, bass, strict=True)])


def _cough() -> Wave:
    """Two bursts of breath through a throat's resonances, each with a little voice in it."""
    at = _seconds(0.3)

    def throat(hz: Wave) -> Wave:
        return np.asarray(sum(1 / np.hypot(1, (hz - peak) / 150) for peak in (500, 1400, 2500)))

    voiced = 1 + 0.6 * np.sin(2 * np.pi * (220 * at - 120 * at**2))
    burst = np.minimum(1, at / 0.012) * np.exp(-13 * at) * voiced
    return np.concatenate([0.2 * burst * _hiss(0.3, throat, 7), 0.13 * burst * _hiss(0.3, throat, 8)])


def _door() -> Wave:
    at = _seconds(0.5)
    thud = 0.25 * _hiss(0.5, _band(40, 160, 2), 9) * np.exp(-11 * at)
    return np.asarray(thud + 0.15 * _hiss(0.5, _band(1500, 4000), 10) * np.exp(-90 * at))


def _room(decay_s: float, reflected_share: float) -> Wave:
    """The direct sound, then a tail that falls by 60 dB in `decay_s`."""
    at = _seconds(decay_s)
    response = _hiss(decay_s, _band(100, 4000), 11) * 10 ** (-3 * at / decay_s) * (at > 0.002)
    response *= np.sqrt(reflected_share / (response @ response))
    response[0] = np.sqrt(1 - reflected_share)
    return response


SOUNDS: dict[str, Callable[[], Wave]] = {"synthetic:cough": _cough, "synthetic:door": _door}
NOISES: dict[str, Callable[[], Wave]] = {
    "synthetic:road": _road,
    "synthetic:wind": _wind,
    "synthetic:music": _music,
}
ROOMS: dict[str, Callable[[], Wave]] = {
    "synthetic:car": partial(_room, 0.07, 0.5),
    "synthetic:room": partial(_room, 0.4, 0.6),
}
