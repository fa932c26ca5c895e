"""A quick reading of a clip, and a second one, three times as slow, where that is unsure."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from gateway.audio.noise import without_noise
from gateway.speech.vocabulary import Vocabulary
from gateway.speech.whisper import Reading, Whisper
from gateway.workers import Workers
from signaling.line import RATE, Pcm

# Another caller's first pass goes before it.
_SLACK_S = 0.5
_HINTED_SAMPLES = 5 * RATE // 2


@dataclass(frozen=True)
class _Doubt:
    # A first reading less sure than this is read again.
    below: float
    # The second reading wins unless it is this much less sure than the first.
    benefit: float
    beams: int


# In noise, the first model is often sure of the wrong words.
_IN_QUIET, _IN_NOISE = _Doubt(-0.4, 0.1, 1), _Doubt(-0.25, 0.3, 5)
_IF_UNHURRIED = -0.3
# A first reading less sure than this seldom stands.
_POOR = -0.75
_FRAGMENT_SAMPLES = 2 * RATE


@dataclass
class Recognition:
    """One clip on its way to text: `begin` on a worker, then `finish`."""

    whisper: Whisper
    vocabulary: Vocabulary
    # What is often said alone. One or two words give Whisper too little to go by without it.
    hint: str = ""
    # Whether a first reading stands, however unsure.
    trusted: Callable[[str], bool] = lambda _: False
    # Whether the floor would wait after these words, which leaves time for a second reading.
    unhurried: Callable[[str], bool] = lambda _: False
    wanted: bool = True
    first_text: str = ""
    # The first reading made little of a word or two, which what came before them may explain.
    needs_context: bool = False
    # There will be a second reading, but it is likely to agree.
    is_a_fair_guess: bool = False
    _audio: Pcm = field(init=False)
    _again: Callable[[], str] | None = None

    def begin(self, audio: Pcm) -> None:
        first, self._audio = self.whisper.read(audio, wanted=lambda: self.wanted), audio
        if not first.invented and self.trusted(first.text):
            self.first_text = first.text
            return
        self.first_text = "" if first.invented else self._corrected(first)
        self.needs_context = not self.first_text or (
            len(audio) < _FRAGMENT_SAMPLES and first.sureness < _POOR
        )
        model = self.whisper.second or (self.whisper if self._hint else None)
        if model and not first.invented and first.sureness < _IN_NOISE.below:
            cleaned = without_noise(audio)
            audio, doubt = (audio, _IN_QUIET) if cleaned is None else (cleaned, _IN_NOISE)
            if first.sureness < doubt.below or (
                first.sureness < _IF_UNHURRIED and self.unhurried(self.first_text)
            ):
                read = partial(model.read, audio, self._hint, lambda: self.wanted, doubt.beams)
                self._again = partial(self._better, read, first.sureness - doubt.benefit)
                self.is_a_fair_guess = first.sureness >= _POOR

    async def finish(self, workers: Workers, slack_s: float = 0) -> str:
        return await workers.run(self._again, slack_s + _SLACK_S) if self._again else self.first_text

    async def read_after(self, before: Pcm, workers: Workers) -> str:
        """In place of `finish`: the words of both clips."""
        model, both = self.whisper.second or self.whisper, np.concatenate([before, self._audio])
        return await workers.run(
            lambda: self._corrected(model.read(both, self._hint, lambda: self.wanted)), _SLACK_S
        )

    @property
    def _hint(self) -> str:
        return self.hint if self.whisper.hears_english and len(self._audio) < _HINTED_SAMPLES else ""

    def _better(self, read: Callable[[], Reading], least_sureness: float) -> str:
        second = read()
        return (
            self._corrected(second) if second.text and second.sureness > least_sureness else self.first_text
        )

    def _corrected(self, reading: Reading) -> str:
        return self.vocabulary.correct(reading.text, self.whisper.is_common)
