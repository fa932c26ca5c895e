"""Fills a hole in speech by repeating the last pitch period and fading it, after G.711 Appendix I."""

import numpy as np

from signaling.line import RATE, SAMPLES_PER_MS, Pcm
from signaling.media.pcm import silence

_SHORTEST_PERIOD, _LONGEST_PERIOD = RATE // 400, RATE // 60
_MATCHED_SAMPLES = 10 * SAMPLES_PER_MS
_FADE_SAMPLES = 80 * SAMPLES_PER_MS
_BLEND_SAMPLES = 3 * SAMPLES_PER_MS


class Concealer:
    def __init__(self) -> None:
        self._history = silence(_LONGEST_PERIOD + _MATCHED_SAMPLES)
        self._period = self._history
        self._concealed = 0

    def real(self, samples: Pcm) -> Pcm:
        """Passes real audio on, blended in where it ends a hole."""
        if self._concealed:
            count = min(_BLEND_SAMPLES, len(samples))
            ramp = np.linspace(0, 1, count, dtype=np.float32)
            samples = np.concatenate(
                [samples[:count] * ramp + self.conceal(count) * (1 - ramp), samples[count:]]
            )
            self._concealed = 0
        self._history = np.concatenate([self._history, samples])[-len(self._history) :]
        return samples

    def conceal(self, count: int) -> Pcm:
        if not self._concealed:
            self._period = self._history[-self._pitch_samples() :]
        at = np.arange(self._concealed, self._concealed + count)
        self._concealed += count
        fade = np.clip(1 - at / _FADE_SAMPLES, 0, 1).astype(np.float32)
        return self._period[at % len(self._period)] * fade

    def _pitch_samples(self) -> int:
        earlier = np.lib.stride_tricks.sliding_window_view(
            self._history[:-_SHORTEST_PERIOD], _MATCHED_SAMPLES
        )
        likeness = earlier @ self._history[-_MATCHED_SAMPLES:] / (np.linalg.norm(earlier, axis=1) + 1e-9)
        return _LONGEST_PERIOD - int(np.argmax(likeness))
