"""A note that is being dictated: every word between "take a note" and "end note"."""

from gateway.floor.actions import Dictated
from gateway.floor.options import Timing
from gateway.floor.utterance import Heard
from gateway.language.en.grammar import parse
from gateway.language.intents import SentenceKind

# STT does better on whole sentences, so a note is written down only at a pause as long as this.
_NOTE_PAUSE_MS = 1500
# A yes, or an "end note" that the alternative lacks, may open a sentence: it must outlast a pause.
_UNSURE_END_MS = 2400


class Dictation:
    def __init__(self) -> None:
        self.text = ""
        # By a key. Words that are still being transcribed belong to it.
        self.closed = False
        # The note, up to and with the words that may have been "end note". Empty while there is no doubt.
        self._doubted = ""

    @property
    def may_be_over(self) -> bool:
        return bool(self._doubted)

    @property
    def _without_doubted_end(self) -> str:
        return parse(self._doubted).note.before_possible_end

    def press(self, key: str) -> None:
        if self.may_be_over and key in ("1", "#"):
            self.text, self.closed = self._without_doubted_end, True
        self.closed |= key == "#"
        if key in ("1", "2", "#"):
            self._doubted = ""

    def with_more(self, heard: Heard, asked: bool) -> tuple[Dictated, int]:
        """What the note would be, and the silence that must follow before it is.

        `asked` is whether the question about its end has been played. Until then, nothing is an answer.
        """
        more, other = heard.parsed.note, parse(heard.alternative or heard.text).note
        if more.cancels:
            return Dictated(self.text, "cancelled"), _NOTE_PAUSE_MS
        if asked and more.yes and not heard.unsure:
            return Dictated(self._without_doubted_end, "ended"), _UNSURE_END_MS
        if asked and more.no:
            return Dictated(self.text, "open"), _NOTE_PAUSE_MS
        # A recognizer that expects "end note" can find it in "and no". So its alternative must agree, unless
        # the words stand alone and the alternative is nothing like them.
        garbled = not parse(more.before_end).words and not other.may_end
        if more.ends and (other.ends or other.sounds_like_end or garbled):
            confirms = self._tries_to_end_again(heard.text) and (asked or more.before_end)
            whole = self._without_doubted_end if confirms else f"{self.text} {more.before_end}"
            return Dictated(whole.strip(), "ended"), Timing.careful_ms if other.ends else _UNSURE_END_MS
        text = f"{self.text} {heard.text}".strip()
        may_end = bool(heard.parsed.words) and parse(text).note.may_end
        note = Dictated(text, "open", may_end or self._tries_to_end_again(heard.text))
        return note, _NOTE_PAUSE_MS if text else Timing.careful_ms

    def update(self, note: Dictated) -> None:
        if not (note.may_be_over and self._tries_to_end_again(note.text.removeprefix(self.text))):
            self._doubted = note.text if note.may_be_over else ""
        self.text = note.text

    def finish(self) -> Dictated:
        """After a key or a hang-up. No dictation can follow, so "and note" is taken for what it mostly is."""
        doubted = parse(self._doubted)
        if doubted.note.sounds_like_end and doubted.kind is not SentenceKind.UNFINISHED:
            return Dictated(self._without_doubted_end, "ended")
        return Dictated(self.text, "ended" if self.closed else "cut_off")

    def _tries_to_end_again(self, text: str) -> bool:
        """Whether the words may be just another try at ending the note."""
        rest = parse(parse(text).note.before_possible_end)
        return self.may_be_over and (not rest.words or rest.note.yes)
