"""The caller's audio: where speech is in it, and what a span of it says."""

import asyncio
import itertools
from collections import deque
from dataclasses import replace

from gateway.audio.detector import Detector, Edge, Hearing
from gateway.audio.echo import LATE_NOTICE_MS, EchoGuard, Moment
from gateway.audio.excerpt import LEAD_FRAMES, Excerpt
from gateway.call.models import Models
from gateway.floor.commands import EXPECTED, order_in
from gateway.floor.events import Event, SoundBegan, SoundEnded, Span, SpeechBegan, SpeechPaused, Transcribed
from gateway.floor.sentences import Kind, kind_of, words_after
from gateway.speech.recognition import Recognition
from gateway.speech.vocabulary import Vocabulary
from signaling.line import FRAME_MS, Pcm

# Longer than any span that the floor asks for, with its lead.
_KEPT_FRAMES = 90_000 // FRAME_MS
_LONGEST_JOINED_MS = 6000
_PERHAPS_ECHO = 0.2
# What only a second reading makes a request is often half of one, so it waits this long on any machine.
_DOUBTFUL_REQUEST_S = 0.9
_HINT = " ".join(EXPECTED)


class Listener:
    def __init__(self, models: Models) -> None:
        self.now_ms = 0
        self.vocabulary = Vocabulary()
        self._models = models
        self._echo = EchoGuard()
        self._detector = Detector(models.silero)
        self._moments: deque[Moment] = deque(maxlen=_KEPT_FRAMES)
        self._last: Transcribed | None = None

    def hear(self, played: Pcm, heard: Pcm) -> list[Event]:
        """`played` is the frame that was last sent."""
        self.now_ms += FRAME_MS
        return self._detect(self._echo.hear(played, heard))

    def flush(self) -> list[Event]:
        """For a call that ends during its greeting."""
        return self._detect(self._echo.flush())

    def _detect(self, moments: list[Moment]) -> list[Event]:
        self._moments.extend(moments)
        events: list[Event] = []
        for moment in moments:
            # The canceller would muffle a caller who cuts in, so they are listened for in the raw sound.
            edge = self._detector.hear(
                moment.cancelled if moment.echo_only else moment.heard, moment.echo_only
            )
            in_echo = moment.cancelled is not moment.heard
            match edge:
                case Edge(_, Hearing.SPEECH, at_ms):
                    events.append(SpeechBegan(at_ms - LATE_NOTICE_MS * in_echo))
                case Edge(Hearing.SPEECH, _, at_ms):
                    events.append(SpeechPaused(at_ms))
                case Edge(_, Hearing.SOUND) if moment.delay_frames is None and moment is moments[-1]:
                    events.append(SoundBegan())
                case Edge(Hearing.SOUND):
                    events.append(SoundEnded())
        return events

    async def transcribe(self, span: Span) -> Transcribed:
        """A syllable or two alone are often taken for noise, so they are read again with what they adjoin."""
        last = self._last
        adjoins = (
            last and last.likeness < _PERHAPS_ECHO and last.span.start_ms < span.start_ms <= last.span.end_ms
        )
        if not last or not adjoins or span.end_ms - last.span.start_ms > _LONGEST_JOINED_MS:
            result = await self._read(span, _HINT)
        elif not last.text:
            result = await self._read(Span(last.span.start_ms, span.end_ms), _HINT)
        elif not (result := await self._read(span)).text:
            both = await self._read(Span(last.span.start_ms, span.end_ms))
            result = replace(result, text=words_after(last.text, both.text))
        self._last = replace(result, span=span)
        return self._last

    async def _read(self, span: Span, hint: str = "") -> Transcribed:
        oldest_ms = self.now_ms - len(self._moments) * FRAME_MS
        first, last = (max(0, at_ms - oldest_ms) // FRAME_MS for at_ms in (span.start_ms, span.end_ms))
        lead = min(first, LEAD_FRAMES)
        excerpt = Excerpt(list(itertools.islice(self._moments, first - lead, last)), lead)
        recognition = Recognition(self._models.whisper, self.vocabulary, hint, _is_command, _is_no_request)

        loop = asyncio.get_running_loop()
        began_s = loop.time()

        def begin() -> float:
            audio, likeness = excerpt.for_whisper()
            recognition.begin(audio)
            return round(likeness, 2)

        try:
            likeness = await self._models.listening.run(begin)
            text = await recognition.finish(self._models.listening)
            if _is_no_request(recognition.first_text) and not _is_no_request(text) and not _is_command(text):
                await asyncio.sleep(began_s + _DOUBTFUL_REQUEST_S - loop.time())
            return Transcribed(span, text, likeness)
        finally:
            recognition.wanted = False


def _is_command(text: str) -> bool:
    """And one that holds no name, which may have been misheard."""
    order = order_in(text)
    return bool(order and not order.about)


def _is_no_request(text: str) -> bool:
    return kind_of(text, answers_a_question=False) is not Kind.REQUEST
