"""A quick reading of a clip, and a second one, three times as slow, where that is unsure."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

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
    _again: Callable[[], str] | None = None

    def begin(self, audio: Pcm) -> None:
        first = self.whisper.read(audio, wanted=lambda: self.wanted)
        if first.invented or self.trusted(first.text):
            self.first_text = "" if first.invented else first.text
            return
        self.first_text = self.vocabulary.correct(first.text, self.whisper.is_common)
        hint = self.hint if self.whisper.hears_english and len(audio) < _HINTED_SAMPLES else ""
        model = self.whisper.second or (self.whisper if hint else None)
        if model and first.sureness < _IN_NOISE.below:
            cleaned = without_noise(audio)
            audio, doubt = (audio, _IN_QUIET) if cleaned is None else (cleaned, _IN_NOISE)
            if first.sureness < doubt.below or (
                first.sureness < _IF_UNHURRIED and self.unhurried(first.text)
            ):
                read = partial(model.read, audio, hint, lambda: self.wanted, doubt.beams)
                self._again = partial(self._better, read, first.sureness - doubt.benefit)

    async def finish(self, workers: Workers, slack_s: float = 0) -> str:
        return await workers.run(self._again, slack_s + _SLACK_S) if self._again else self.first_text

    def _better(self, read: Callable[[], Reading], least_sureness: float) -> str:
        second = read()
        return (
            self.vocabulary.correct(second.text, self.whisper.is_common)
            if second.text and second.sureness > least_sureness
            else self.first_text
        )
