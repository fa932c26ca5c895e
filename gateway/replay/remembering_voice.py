"""The voice is most of a replay's work, and scenarios say the same things again and again."""

import functools
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gateway.tts.piper.model import PiperModel, Plan
from signaling.line import Pcm


class RememberingVoice(PiperModel):
    """A voice is deterministic, so remembering changes nothing but the time taken."""

    def __init__(self, folder: Path) -> None:
        plan, sound = super().plan, super().sound
        self._plans = functools.lru_cache(256)(plan)
        self._sounds = functools.lru_cache(1024)(
            lambda data, shape, *piece: sound(np.frombuffer(data, np.float32).reshape(shape), *piece)
        )
        super().__init__(folder)
        # What was rendered while its loudness was being measured is too quiet.
        self._sounds.cache_clear()

    def plan(self, text: str, rate: float = 1) -> Plan:
        return self._plans(text, rate)

    def sound(self, frames: NDArray[np.float32], start: int, end: int) -> Pcm:
        return self._sounds(frames.astype(np.float32).tobytes(), frames.shape, start, end)
