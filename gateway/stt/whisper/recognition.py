"""A quick reading of a clip, and a second one, three times as slow, where that is unsure."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from rapidfuzz.fuzz import ratio

from gateway.audio.noise import without_noise
from gateway.base.workers import Workers
from gateway.stt.vocabulary import Vocabulary
from gateway.stt.whisper.model import Hypothesis, Whisper
from signaling.line import RATE, Pcm

# Another caller's first pass goes before it.
_SLACK_S = 0.5
# Whisper often takes the first word of a request for another: "White is", "Once the". Told that it follows
# other requests, it gets that word right. A lone word, a cough or a noisy clip is better read without.
_PRIMER, _PRIMED_SAMPLES = "What's in it? Show me the list. Set it up.", 6 * RATE // 5
_HINTED_SAMPLES = 5 * RATE // 2
# A reading that is spelt this much like an expected phrase is read again, however sure: "Cancel back".
_NEARLY_EXPECTED = 75


@dataclass(frozen=True)
class _Doubt:
    # A first reading less sure than this is read again.
    below: float
    # The second reading wins unless it is this much less sure than the first.
    benefit: float
    beams: int


# In noise, the first model is often sure of the wrong words.
_IN_QUIET, _IN_NOISE = _Doubt(-0.4, 0.15, 1), _Doubt(-0.25, 0.3, 5)
_IF_UNHURRIED = -0.3
# A first reading less sure than this seldom stands.
_POOR = -0.75
# Lone words that are right score down to about -0.85. "A proof" as "Approved" scores -1.1.
_UNSURE = -0.9
# What Whisper makes of a sound with no voice in it.
_NOISE_READINGS = ("", "you")
_FRAGMENT_SAMPLES = 2 * RATE


@dataclass
class Recognition:
    """One clip on its way to text: `begin` on a worker, then `finish`."""

    whisper: Whisper
    vocabulary: Vocabulary
    # What is often said alone. One or two words give Whisper too little to go by without a hint of them.
    expected: Sequence[str] = ()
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
    # The words are too unsure for what is hard to undo. Where none were kept: there was a voice all the same.
    unsure: bool = False
    _audio: Pcm = field(init=False)
    _again: Callable[[], str] | None = None

    def begin(self, audio: Pcm) -> None:
        self._audio, cleaned = audio, without_noise(audio)
        first = self._first_reading(primed=cleaned is None and len(audio) >= _PRIMED_SAMPLES)
        voiced = first.text.lower().strip(". ") not in _NOISE_READINGS
        self.unsure = voiced if first.hallucinated else bool(first.text) and first.avg_logprob < _UNSURE
        if not first.hallucinated and self.trusted(first.text):
            self.first_text = first.text
            return
        text = self.first_text = "" if first.hallucinated else self._corrected(first)
        self.needs_context = not text or (len(audio) < _FRAGMENT_SAMPLES and first.avg_logprob < _POOR)
        model = self.whisper.second or (self.whisper if self._hint else None)
        audio, doubt = (audio, _IN_QUIET) if cleaned is None else (cleaned, _IN_NOISE)
        unsure = first.avg_logprob < doubt.below or (
            first.avg_logprob < _IF_UNHURRIED and self.unhurried(text)
        )
        if model and not first.hallucinated and (unsure or self._is_nearly_expected(text)):
            read = partial(model.read, audio, self._hint, lambda: self.wanted, doubt.beams, len(text.split()))
            self._again = partial(self._better, read, min(first.avg_logprob, doubt.below) - doubt.benefit)
            self.is_a_fair_guess = first.avg_logprob >= _POOR

    async def finish(self, workers: Workers, slack_s: float = 0) -> str:
        return await workers.run(self._again, slack_s + _SLACK_S) if self._again else self.first_text

    async def read_after(self, before: Pcm, workers: Workers) -> str:
        """The words of both clips, read as one."""
        model, both = self.whisper.second or self.whisper, np.concatenate([before, self._audio])
        reading = await workers.run(partial(model.read, both, self._hint, lambda: self.wanted), _SLACK_S)
        return "" if reading.hallucinated else self._corrected(reading)

    async def read_with(self, prompt: str, workers: Workers) -> str:
        """What the first model makes of the clip, as if it followed the words of `prompt`."""
        reading = await workers.run(
            partial(self.whisper.read, self._audio, prompt, lambda: self.wanted), _SLACK_S
        )
        return "" if reading.hallucinated else reading.text

    def _first_reading(self, primed: bool) -> Hypothesis:
        if primed and self.whisper.hears_english:
            reading = self.whisper.read(self._audio, _PRIMER, lambda: self.wanted)
            # With nothing to go by, Whisper repeats its primer.
            parts = re.split(r"[.?!,]\s*", reading.text.lower())
            if reading.hallucinated or not all(part in _PRIMER.lower() for part in parts):
                return reading
        return self.whisper.read(self._audio, wanted=lambda: self.wanted)

    @property
    def _hint(self) -> str:
        fits = self.whisper.hears_english and len(self._audio) < _HINTED_SAMPLES
        return " ".join(self.expected) if fits else ""

    def _is_nearly_expected(self, text: str) -> bool:
        best = max((ratio(text.lower(), phrase.lower()) for phrase in self.expected), default=0)
        return _NEARLY_EXPECTED <= best < 100

    def _better(self, read: Callable[[], Hypothesis], least_sureness: float) -> str:
        second = read()
        if not second.text or second.avg_logprob <= least_sureness:
            return self.first_text
        text = self._corrected(second)
        self.unsure = second.avg_logprob < _UNSURE and (self.unsure or text != self.first_text)
        return text

    def _corrected(self, reading: Hypothesis) -> str:
        return self.vocabulary.correct(reading.text, self.whisper.is_common)
