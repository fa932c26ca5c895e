"""What a caller's microphone picks up besides the caller: their loudspeaker, and the noise around them."""

import numpy as np

from gateway.base.errors import StartError
from gateway.replay.scenario import DelayChange, Echo, Noise
from gateway.replay.sounds import Source, samples_of
from signaling.line import FRAME_SAMPLES, RATE, SAMPLES_PER_MS, Pcm
from signaling.media.pcm import rms, silence

_LONGEST_RESPONSE_SAMPLES = RATE
# Speech has most of its power between these, and less and less above.
_SPEECH_LOW_HZ, _SPEECH_HIGH_HZ = 100, 600


class Acoustics:
    """Simulates echo and noise. It has no clock: each `hear` is 20 ms, in a replay or a live call."""

    def __init__(self, echo: Echo | None = None, noise: Noise | None = None) -> None:
        self._echo = _EchoPath(echo) if echo else None
        self._noise = silence(1)
        if noise:
            loop = _audible(noise.play, "noise")
            self._noise = loop * np.float32(10 ** (noise.level_dbfs / 20) / rms(loop))
        self._at = 0

    def hear(self, loudspeaker: Pcm) -> Pcm:
        """The echo and noise during the frame in which the loudspeaker plays this."""
        frame = self._noise[np.arange(self._at, self._at + FRAME_SAMPLES) % len(self._noise)]
        if self._echo:
            frame += self._echo.hear(loudspeaker, self._at / RATE)
        self._at += FRAME_SAMPLES
        return frame


class _EchoPath:
    def __init__(self, echo: Echo) -> None:
        self._echo = echo
        self._delays = [DelayChange(at_s=0, delay_ms=echo.delay_ms)]
        self._delays += sorted(echo.changes, key=lambda change: change.at_s)
        longest_ms = max(change.delay_ms for change in self._delays)
        self._played = silence(round(longest_ms * SAMPLES_PER_MS) + FRAME_SAMPLES)
        self._room = None if echo.room is None else _Room(_audible(echo.room, "room"))

    def hear(self, loudspeaker: Pcm, now_s: float) -> Pcm:
        sound = np.clip(loudspeaker, -self._echo.clip, self._echo.clip) * np.float32(self._echo.gain)
        if self._room:
            sound = self._room.ring(sound)
        self._played = np.concatenate([self._played[FRAME_SAMPLES:], sound])
        delay_ms = next(change.delay_ms for change in reversed(self._delays) if change.at_s <= now_s)
        end = len(self._played) - round(delay_ms * SAMPLES_PER_MS)
        return self._played[end - FRAME_SAMPLES : end]


class _Room:
    """Convolution by overlap-save, with the response cut into parts a frame long."""

    def __init__(self, response: Pcm) -> None:
        # A room adds neither delay nor loudness to speech, so that the echo's settings keep their meaning.
        direct = int(np.argmax(np.abs(response) >= np.abs(response).max() / 10))
        response = response[direct : direct + _LONGEST_RESPONSE_SAMPLES]
        hz = np.fft.rfftfreq(_LONGEST_RESPONSE_SAMPLES, 1 / RATE)
        power = np.abs(np.fft.rfft(response, _LONGEST_RESPONSE_SAMPLES)) ** 2
        gain = np.sqrt(np.average(power, weights=(hz > _SPEECH_LOW_HZ) / (1 + (hz / _SPEECH_HIGH_HZ) ** 2)))
        parts = np.pad(response / gain, (0, -len(response) % FRAME_SAMPLES)).reshape(-1, FRAME_SAMPLES)
        self._parts = np.fft.rfft(parts, 2 * FRAME_SAMPLES).astype(np.complex64)
        self._spectra = np.zeros_like(self._parts)
        self._previous = silence(FRAME_SAMPLES)

    def ring(self, frame: Pcm) -> Pcm:
        self._spectra[1:] = self._spectra[:-1]
        self._spectra[0], self._previous = np.fft.rfft(np.concatenate([self._previous, frame])), frame
        return np.fft.irfft((self._spectra * self._parts).sum(axis=0))[FRAME_SAMPLES:].astype(np.float32)


def _audible(source: Source, what: str) -> Pcm:
    samples = samples_of(source)
    if not samples.any():
        raise StartError(f"The {what} {source} is pure silence, so its level cannot be set.")
    return samples
