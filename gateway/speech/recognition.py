"""A quick reading of a clip, and a second one, three times as slow, where that is unsure."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from gateway.audio.noise import without_noise
from gateway.speech.whisper import FEW_WORDS_SAMPLES, Reading, Whisper
from gateway.workers import Workers
from signaling.line import Pcm

# Another caller's first pass goes before it.
_SLACK_S = 0.5


@dataclass(frozen=True)
class _Doubt:
    # A first reading less sure than this is read again.
    below: float
    # The second reading wins unless it is this much less sure than the first.
    benefit: float
    beams: int


# In noise, the first model is often sure of the wrong words.
_IN_QUIET, _IN_NOISE = _Doubt(-0.4, 0.1, 1), _Doubt(-0.25, 0.3, 5)


@dataclass
class Recognition:
    """One clip on its way to text."""

    audio: Pcm
    # What is often said alone. One or two words give Whisper too little to go by without it.
    hint: str = ""
    wanted: Callable[[], bool] = lambda: True

    def first(self, whisper: Whisper) -> Reading:
        reading = whisper.read(self.audio, wanted=self.wanted)
        return Reading("") if reading.invented else reading

    async def checked(self, first: Reading, whisper: Whisper, workers: Workers, slack_s: float = 0) -> str:
        """The text of the `first` reading, or of a better one."""
        hinted = self.hint and whisper.hears_english and len(self.audio) < FEW_WORDS_SAMPLES
        model = whisper.second or (whisper if hinted else None)
        if not model or first.sureness >= _IN_NOISE.below:
            return first.text
        job = partial(self._second, first, model, self.hint if hinted else "")
        return await workers.run(job, slack_s + _SLACK_S)

    def _second(self, first: Reading, model: Whisper, hint: str) -> str:
        cleaned = without_noise(self.audio)
        doubt = _IN_QUIET if cleaned is None else _IN_NOISE
        if first.sureness >= doubt.below:
            return first.text
        second = model.read(self.audio if cleaned is None else cleaned, hint, self.wanted, doubt.beams)
        return second.text if second.text and second.sureness > first.sureness - doubt.benefit else first.text
