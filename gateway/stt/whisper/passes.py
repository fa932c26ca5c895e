"""Transcribes one clip: a quick first pass, and if that is unsure a second pass, three times as slow."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from gateway.audio.cleanup import without_noise
from gateway.base.workers import Workers
from gateway.language.en import hints
from gateway.language.matching import spelling_likeness
from gateway.stt.vocabulary import Vocabulary
from gateway.stt.whisper.model import Hypothesis, Whisper
from signaling.line import RATE, Pcm

# How long a later pass can wait, so that another caller's first pass goes before it.
_SLACK_S = 0.5
# A lone word, a cough or a noisy clip is transcribed better without the primer.
_MIN_PRIMED_SAMPLES = 6 * RATE // 5
_MAX_HINTED_SAMPLES, _MAX_FRAGMENT_SAMPLES = 5 * RATE // 2, 2 * RATE
# A first pass spelt this much like an expected phrase gets a second, as Whisper is often sure of a near miss.
_NEARLY_EXPECTED = 0.75


@dataclass(frozen=True)
class _SecondPassOptions:
    # There is a second pass if the first one's log probability is under this.
    logprob: float
    # The second pass wins unless its log probability is this much lower.
    margin: float
    beams: int


# In noise, the first model is often sure of the wrong words.
_IN_QUIET, _IN_NOISE = _SecondPassOptions(-0.4, 0.15, 1), _SecondPassOptions(-0.25, 0.3, 5)
# Where endpointing leaves time for a second pass, a first pass under this gets one.
_UNHURRIED_LOGPROB = -0.3
# A first pass under this seldom stands.
_POOR_LOGPROB = -0.75
# Lone words that are right score down to about -0.85. "A proof" as "Approved" scores -1.1.
_UNSURE_LOGPROB = -0.9


@dataclass
class Transcription:
    """One clip on its way to text: run `first_pass` on a worker, then await `finish`."""

    whisper: Whisper
    vocabulary: Vocabulary
    # Phrases that are often said alone. One or two words give Whisper too little to go by without this hint.
    expected: Sequence[str] = ()
    # Whether a first pass stands, however unsure.
    trusted: Callable[[str], bool] = lambda _: False
    # Whether endpointing would wait after these words, which leaves time for a second pass.
    unhurried: Callable[[str], bool] = lambda _: False
    # Setting this makes a pass that is under way give up.
    cancelled: bool = False
    first_text: str = ""
    # The first pass made little of a word or two, which the speech before them may explain.
    needs_context: bool = False
    # There will be a second pass, but it is likely to agree with `first_text`.
    has_interim: bool = False
    # The words are too unsure for what is hard to undo. With no words: there was a voice all the same.
    unsure: bool = False
    _audio: Pcm = field(init=False)
    _second_pass: Callable[[], str] | None = None

    def first_pass(self, audio: Pcm) -> None:
        self._audio, denoised = audio, without_noise(audio)
        first = self._first_hypothesis(primed=denoised is None and len(audio) >= _MIN_PRIMED_SAMPLES)
        if first.hallucinated:
            self.unsure = first.text.lower().strip(". ") not in hints.NOISE_TRANSCRIPTS
            self.needs_context = True
            return
        logprob = first.avg_logprob
        self.unsure = bool(first.text) and logprob < _UNSURE_LOGPROB
        if self.trusted(first.text):
            self.first_text = first.text
            return
        text = self.first_text = self._corrected(first.text)
        self.needs_context = not text or (len(audio) < _MAX_FRAGMENT_SAMPLES and logprob < _POOR_LOGPROB)
        audio, options = (audio, _IN_QUIET) if denoised is None else (denoised, _IN_NOISE)
        doubtful = logprob < options.logprob or (logprob < _UNHURRIED_LOGPROB and self.unhurried(text))
        model = self.whisper.second or (self.whisper if self._hint else None)
        if model and (doubtful or self._is_nearly_expected(text)):
            read = partial(model.read, audio, self._hint, self._wanted, options.beams, len(text.split()))
            self._second_pass = partial(self._better, read, min(logprob, options.logprob) - options.margin)
            self.has_interim = logprob >= _POOR_LOGPROB

    async def finish(self, workers: Workers, slack_s: float = 0) -> str:
        """The final words, after the second pass if there is one."""
        if self._second_pass:
            return await workers.run(self._second_pass, slack_s + _SLACK_S)
        return self.first_text

    async def pass_after(self, before: Pcm, workers: Workers) -> str:
        """The words of the audio `before` and of the clip, transcribed as one."""
        model, both = self.whisper.second or self.whisper, np.concatenate([before, self._audio])
        text = await workers.run(partial(model.transcribe, both, self._hint, self._wanted), _SLACK_S)
        return self._corrected(text)

    async def pass_with(self, prompt: str, workers: Workers) -> str:
        """What the first model makes of the clip, as if it followed the words of `prompt`."""
        job = partial(self.whisper.transcribe, self._audio, prompt, self._wanted)
        return await workers.run(job, _SLACK_S)

    def _first_hypothesis(self, primed: bool) -> Hypothesis:
        if primed and self.whisper.is_english:
            first = self.whisper.read(self._audio, hints.PRIMER, self._wanted)
            # With nothing to go by, Whisper repeats its prompt.
            clauses = re.split(r"[.?!,]\s*", first.text.lower())
            if first.hallucinated or not all(clause in hints.PRIMER.lower() for clause in clauses):
                return first
        return self.whisper.read(self._audio, wanted=self._wanted)

    def _wanted(self) -> bool:
        return not self.cancelled

    @property
    def _hint(self) -> str:
        fits = self.whisper.is_english and len(self._audio) < _MAX_HINTED_SAMPLES
        return " ".join(self.expected) if fits else ""

    def _is_nearly_expected(self, text: str) -> bool:
        best = max((spelling_likeness(text.lower(), phrase.lower()) for phrase in self.expected), default=0)
        return _NEARLY_EXPECTED <= best < 1

    def _better(self, second_pass: Callable[[], Hypothesis], min_logprob: float) -> str:
        second = second_pass()
        if not second.text or second.avg_logprob <= min_logprob:
            return self.first_text
        text = self._corrected(second.text)
        self.unsure = second.avg_logprob < _UNSURE_LOGPROB and (self.unsure or text != self.first_text)
        return text

    def _corrected(self, text: str) -> str:
        return self.vocabulary.correct(text, self.whisper.is_common)
