"""What the caller is saying now, and whether it is addressed to us."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from gateway.floor.actions import Action, KeepTranscribing, Transcribe
from gateway.floor.options import Timing
from gateway.language.en.grammar import ParsedText, parse, request_on_hold
from gateway.language.en.syntax import addressed_to
from gateway.language.intents import Intent
from gateway.stt.transcripts import FinalTranscript, Span
from gateway.stt.turn_detector import TurnSoFar


@dataclass(frozen=True)
class Heard:
    """The caller's words, and how they came."""

    text: str
    onset_ms: int
    # The caller's last request can still be added to.
    continues: bool = False
    over_reply: bool = False
    while_working: bool = False
    # Empty where the recognizer considered no other words.
    alternative: str = ""
    unsure: bool = False
    # The last few words came after a pause.
    has_afterthought: bool = False
    # The line ended before the words did.
    cut_off: bool = False

    @property
    def parsed(self) -> ParsedText:
        return parse(self.text)


class Utterance:
    """Speech from its onset until the floor has decided what it was, across any shorter pauses."""

    def __init__(self, start_ms: int, onset_ms: int, over_reply: bool, for_us: bool) -> None:
        self.span, self.onset_ms, self.over_reply = Span(start_ms, onset_ms), onset_ms, over_reply
        # False while it may be a passenger or the radio.
        self.for_us = for_us
        # Its words are judged again until it closes, and those before the wake word must stay out.
        self.ended_hold = False
        # Answers to LookUp and ScoreTurnEnd. None while one is awaited.
        self.found: dict[Intent, bool | None] = {}
        self.scores: dict[TurnSoFar, float | None] = {}
        # Some of its words are missing, so it must not run.
        self.incomplete = False
        # The words of the draft that this reopened. None until it has taken the floor: it may be a noise.
        self.earlier: str | None = None
        self.speaking = True
        # The end of the last word before the latest pause.
        self.paused_ms = onset_ms
        # `text` by an interim transcript, until the floor has considered it.
        self.interim: str | None = None
        # When it last went on after a pause as long as one between sentences.
        self._resumed_ms: int | None = None
        self._transcripts: list[FinalTranscript] = []

    @property
    def text(self) -> str | None:
        """None until the caller has paused and all of it is transcribed."""
        return self._text_of(self._transcripts)

    def heard(self, text: str, draft_open: bool, working: bool, hung_up: bool) -> Heard:
        parts, resumed_ms = self._transcripts, self._resumed_ms
        alternative = _joined([part.alternative or part.text for part in parts])
        return Heard(
            text,
            self.onset_ms,
            continues=draft_open or bool(self.earlier),
            over_reply=self.over_reply,
            while_working=working,
            alternative=alternative if any(part.alternative for part in parts) else "",
            # A wordless span beside one with words casts no doubt on them.
            unsure=any(part.unsure for part in [part for part in parts if part.text] or parts),
            has_afterthought=resumed_ms is not None and self.paused_ms - resumed_ms <= Timing.afterthought_ms,
            cut_off=self.incomplete and hung_up,
        )

    def pause(self, at_ms: int, now_ms: int, dictating: bool) -> Iterator[Action]:
        if self.speaking:
            self.speaking, self.paused_ms, self.span = False, at_ms, Span(self.span.start_ms, now_ms)
            yield Transcribe(self.span, self.for_us, dictating)

    def resume(self, at_ms: int) -> Iterator[Action]:
        if not self.speaking:
            pause_ms = max(0, at_ms - self.paused_ms)
            self.speaking, self.interim = True, None
            if pause_ms >= Timing.sentence_pause_ms:
                self._resumed_ms = at_ms
            yield KeepTranscribing(pause_ms)

    def add_interim(self, span: Span, text: str) -> None:
        self.interim = self._text_of(self._with(FinalTranscript(span, text)))

    def add_final(self, transcript: FinalTranscript) -> None:
        self._transcripts = self._with(transcript)

    def _with(self, new: FinalTranscript) -> list[FinalTranscript]:
        """The transcripts in order, with `new` in place of those that it overlaps."""
        before = [each for each in self._transcripts if each.span.end_ms <= new.span.start_ms]
        return [*before, new, *(each for each in self._transcripts if each.span.start_ms >= new.span.end_ms)]

    def _text_of(self, transcripts: list[FinalTranscript]) -> str | None:
        covered_ms = self.span.start_ms
        for each in transcripts:
            if each.span.start_ms <= covered_ms:
                covered_ms = each.span.end_ms
        if self.speaking or covered_ms < self.span.end_ms:
            return None
        return _joined([each.text for each in transcripts])


class WakeWord:
    """Whether speech is for us: all of it, or only what calls us by name."""

    def __init__(self, name: str | None) -> None:
        self.on_hold, self._name = False, name
        # Until then, other people count as being around.
        self.others_until_ms = 0

    @property
    def required(self) -> bool:
        return self.on_hold or bool(self._name)

    def request_in(self, text: str, ended_hold: bool) -> str | None:
        """The words that follow the wake word. None if it was not said."""
        request = addressed_to(self._name, text) if self._name else None
        return request_on_hold(text) if request is None and (self.on_hold or ended_hold) else request


def _joined(texts: list[str]) -> str:
    """STT ends a span with a full stop, even where the sentence goes on in the next."""
    pairs = pairwise([*filter(None, texts), ""])
    return " ".join(part.rstrip(".") if following[:1].islower() else part for part, following in pairs)
