"""Where a scenario's audio comes from."""

import functools
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gateway.audio.files import decode
from gateway.base.errors import StartError
from gateway.language.errors import SpokenError
from gateway.replay import synthetic
from gateway.tts.piper.model import PiperModel, Plan
from signaling.line import Pcm

# A file, the name of a synthetic stand-in, or the samples themselves.
Source = Path | str | Pcm

_AUDIBLE = 0.01
_LONGEST_S = 24 * 3600


def samples_of(source: Source) -> Pcm:
    if isinstance(source, Path):
        return _read(source)
    if isinstance(source, str):
        return (synthetic.SOUNDS | synthetic.NOISES | synthetic.ROOMS)[source]().astype(np.float32)
    return np.asarray(source, np.float32)


def spoken(voice: PiperModel, text: str) -> Pcm:
    """Ends with its last word, so that a pause after it is exact."""
    # A sentence at a time, since the cost of planning grows with the square of the length.
    sentences = re.split(r"(?<=[.?!])\s+", text.strip())
    samples = np.concatenate([voice.say(sentence) for sentence in sentences if sentence])
    return samples[: np.flatnonzero(np.abs(samples) > _AUDIBLE).max(initial=0) + 1]


def _read(file: Path) -> Pcm:
    try:
        with file.open("rb") as opened:
            return decode(opened, _LONGEST_S)
    except OSError as error:
        raise StartError(f"{file} could not be read as audio: {error.strerror}.") from None
    except SpokenError as error:
        raise StartError(f"{file} could not be read as audio. {error.sentence}") from None


class RememberingVoice(PiperModel):
    """Caches what it renders, which is most of a replay's work. That changes nothing but the time taken."""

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
