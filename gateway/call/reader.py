"""What a span of the caller's audio says, given what they said just before it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from gateway.audio.span import AudioSpan
from gateway.call.services import Engines
from gateway.floor.dictation import ENDING_PROMPT, has_a_doubtful_end, opening_of, with_the_end_of
from gateway.floor.events import FinalTranscript, InterimTranscript, Span
from gateway.floor.timing import Timing
from gateway.language.en.grammar import EXPECTED, Command, order_in
from gateway.language.en.syntax import Kind, kind_of, words_after
from gateway.stt.vocabulary import Vocabulary
from gateway.stt.whisper.recognition import Recognition
from signaling.line import RATE, Pcm

_LONGEST_JOINED_MS, _LONG_PAUSE_MS = 6000, 1500
_PERHAPS_ECHO = 0.2


@dataclass(frozen=True)
class _Read:
    span: Span
    audio: Pcm
    text: str
    likeness: float

    def goes_on_in(self, span: Span) -> bool:
        """Whether the two may be one sentence."""
        gap_ms = self._gap_ms(span)
        near = self.span.start_ms < span.start_ms and gap_ms + Timing.preroll_ms < Timing.reopen_ms
        short = span.end_ms - self.span.start_ms - gap_ms <= _LONGEST_JOINED_MS
        return near and short and self.likeness < _PERHAPS_ECHO

    def is_likely_over_by(self, span: Span) -> bool:
        return bool(order_in(self.text)) or self._gap_ms(span) + Timing.preroll_ms >= _LONG_PAUSE_MS

    def _gap_ms(self, span: Span) -> int:
        return max(0, span.start_ms - self.span.end_ms)


class Reader:
    def __init__(
        self, models: Engines, excerpt: Callable[[Span], AudioSpan], takes_a_note: Callable[[], bool]
    ) -> None:
        self.vocabulary = Vocabulary()
        self._models, self._excerpt, self._takes_a_note = models, excerpt, takes_a_note
        # The last span that was read, and the last one that began before it.
        self._latest: _Read | None = None
        self._earlier: _Read | None = None

    async def read(
        self, span: Span, in_context: bool, guessed: Callable[[InterimTranscript], None]
    ) -> FinalTranscript:
        """A word or two alone are often taken for noise, so they are read again with what they follow."""
        if self._latest and self._latest.span.start_ms < span.start_ms:
            self._earlier = self._latest
        earlier = self._earlier if self._earlier and self._earlier.goes_on_in(span) else None
        if earlier and earlier.text and not in_context:
            earlier = None
        adjoined = earlier if earlier and span.start_ms <= earlier.span.end_ms else None
        start_ms = adjoined.span.start_ms if adjoined and not adjoined.text else span.start_ms
        expected = () if adjoined and adjoined.text else EXPECTED
        trusted = partial(_is_command, goes_on=bool(earlier and earlier.text))
        recognition = Recognition(self._models.whisper, self.vocabulary, expected, trusted, _is_no_request)
        excerpt, workers = self._excerpt(Span(start_ms, span.end_ms)), self._models.listening

        def begin() -> tuple[Pcm, float]:
            audio, likeness = excerpt.for_whisper()
            recognition.begin(audio)
            return audio[_samples(span.start_ms - start_ms) :], round(likeness, 2)

        try:
            audio, likeness = await workers.run(begin)
            if earlier and earlier.text and recognition.needs_context:
                text = await self._read_fragment(recognition, earlier, span)
            else:
                if recognition.is_a_fair_guess and likeness < _PERHAPS_ECHO:
                    guessed(InterimTranscript(span, recognition.first_text))
                text = await recognition.finish(workers)
            if has_a_doubtful_end(text) and (self._takes_a_note() or opening_of(text) is not None):
                text = with_the_end_of(await recognition.read_with(ENDING_PROMPT, workers), text)
        finally:
            recognition.wanted = False
        self._latest = _Read(span, audio, text, likeness)
        first = recognition.first_text if recognition.first_text != text else ""
        return FinalTranscript(span, text, likeness, first, recognition.unsure)

    async def _read_fragment(self, recognition: Recognition, earlier: _Read, span: Span) -> str:
        workers, alone = self._models.listening, recognition.first_text
        # A command would be bent into an ending for the sentence before it.
        if earlier.is_likely_over_by(span) and (alone := await recognition.finish(workers)) in EXPECTED:
            return alone
        before = earlier.audio[: _samples(span.start_ms - earlier.span.start_ms)]
        return words_after(earlier.text, await recognition.read_after(before, workers)) or alone


def _is_command(text: str, goes_on: bool) -> bool:
    """Whether it is one that needs no second reading.

    A name may have been misheard, and so may an "okay" that ends a sentence. A hang-up has to be certain.
    """
    order = order_in(text)
    if not order or order.about or order.command is Command.HANG_UP:
        return False
    return not (goes_on and order.command is Command.BACKCHANNEL)


def _is_no_request(text: str) -> bool:
    return kind_of(text, answers_a_question=False) is not Kind.REQUEST


def _samples(ms: int) -> int:
    return ms * RATE // 1000
