"""What the caller is saying now: its spans of audio, and the words found in them."""

from itertools import pairwise

from gateway.floor.actions import Action, StopTranscribing, Transcribe
from gateway.floor.events import Span
from gateway.floor.timing import Timing
from gateway.language.en.grammar import Intent


class Utterance:
    def __init__(self, start_ms: int, over_reply: bool, for_us: bool, timing: Timing) -> None:
        self.began_ms, self.over_reply = start_ms, over_reply
        # False while it may be a passenger or the radio.
        self.for_us = for_us
        # Whether what it names exists. None while that is being looked up.
        self.found: dict[Intent, bool | None] = {}
        # Some of its words are missing, so it must not run.
        self.incomplete = False
        # The words of the draft that this reopened. None while it may be just a noise or an "okay".
        self.earlier: str | None = None
        # The end of the last word. None while the caller speaks.
        self.paused_ms: int | None = None
        self._timing = timing
        self._start_ms = start_ms
        # When it last went on after a pause as long as one between sentences.
        self._resumed_ms: int | None = None
        self._texts: dict[Span, str | None] = {}
        self._first_readings: dict[Span, str] = {}
        self._unsure: set[Span] = set()

    @property
    def text(self) -> str | None:
        """None until the caller has paused and every span is transcribed."""
        return None if self.paused_ms is None else _joined(self._texts)

    @property
    def first_reading(self) -> str:
        """`text` as it was first read. Empty where no second reading has changed it."""
        changed = {
            span: first for span, first in self._first_readings.items() if first and span in self._texts
        }
        return _joined(self._texts | changed) or "" if changed else ""

    @property
    def unsure(self) -> bool:
        """A wordless span beside one with words casts no doubt on them."""
        spans = [span for span, text in self._texts.items() if text] or self._texts
        return not self._unsure.isdisjoint(spans)

    @property
    def has_an_afterthought(self) -> bool:
        """Whether its last few words came after a pause."""
        if self._resumed_ms is None or self.paused_ms is None:
            return False
        return self.paused_ms - self._resumed_ms <= self._timing.afterthought_ms

    def text_with(self, span: Span, guess: str) -> str | None:
        """What `text` would be, if that were all that it waits for."""
        waits = self.paused_ms is not None and span in self._texts
        return _joined(self._texts | {span: guess}) if waits else None

    def pause(self, at_ms: int, now_ms: int) -> list[Action]:
        if self.paused_ms is not None:
            return []
        self.paused_ms = at_ms
        span = Span(self._start_ms, now_ms)
        self._texts[span] = None
        return [Transcribe(span, self.for_us)]

    def go_on(self, at_ms: int) -> list[Action]:
        if self.paused_ms is None:
            return []
        pause_ms, self.paused_ms = max(0, at_ms - self.paused_ms), None
        if pause_ms >= self._timing.sentence_pause_ms:
            self._resumed_ms = at_ms
        last = next(reversed(self._texts))
        length_ms = last.end_ms - last.start_ms
        limits = self._timing.later_settling_ms if len(self._texts) > 1 else self._timing.settling_ms
        if any(length_ms >= long and pause_ms >= pause for long, pause in limits):
            self._start_ms = last.end_ms
            return []
        # Whisper does better with a whole phrase than with its parts.
        return [StopTranscribing(last)] if self._texts.pop(last) is None else []

    def transcribed(self, span: Span, text: str, first: str = "", unsure: bool = False) -> None:
        if span in self._texts:
            self._texts[span], self._first_readings[span] = text, first
            if unsure:
                self._unsure.add(span)


def _joined(texts: dict[Span, str | None]) -> str | None:
    if None in texts.values():
        return None
    parts = [text for text in texts.values() if text]
    # Whisper puts a full stop at a cut, even where the sentence goes on.
    return " ".join(
        part.rstrip(".") if following[:1].islower() else part for part, following in pairwise([*parts, ""])
    )
