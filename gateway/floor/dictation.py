"""A note that is being dictated: every word between "take a note" and "end note"."""

import re

from gateway.floor.actions import Dictated
from gateway.floor.meaning import CAREFUL_MS, Said
from gateway.language.en.syntax import Kind, kind_of, words

_OPENS = re.compile(
    r"\W*(?:(?:okay|ok|um|uh|so|now|please|hey|and|can you|could you)\W+)*"
    r"(?:(?:take|dictate) (?:a (?:new |quick )?)?note\b"
    r"|(?:take|start|begin) (?:a |the )?(?:new )?note(?=[.,:!]|$))"
    r"(?:,? please\b)?(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
# "Take a note of what changed" asks the agent to write it.
_FOR_THE_AGENT = re.compile(r" (?:of|about|on|that|saying|with|for|in|from|and)\b", re.IGNORECASE)
# A clause of its own, so not "the front-end notes". Whisper also writes it as one word.
_CLOSES = re.compile(r"(?:^|(?<=[.?!,]))\s*end[\s,-]*(?:of )?(?:the )?notes?\W*$", re.IGNORECASE)
# What Whisper makes of "end note", and people also say in mid-sentence: "and note", "and no", "end of story".
_MAY_CLOSE = re.compile(
    r"(?:(?<![\w-])(?:and|end|in|n)[\s.,-]*(?:of )?(?:(?:the )?note|notes|not|no|now|know(?: it)?)"
    r"|(?:^|(?<=[.?!,]))\s*end(?: \w+){1,3})\W*$",
    re.IGNORECASE,
)
_SOUNDS_THE_SAME = re.compile(r"(?<![\w-])(?:and|end)\W*note\W*$", re.IGNORECASE)
# Left to itself, Whisper prefers the commoner "and note". After this it goes by how the words were said.
ENDING_PROMPT = "Take a note. Buy milk. End note."
# Whisper does better on whole sentences, so a note is written down only at a pause as long as this.
_NOTE_PAUSE_MS = 1500
# A yes, or an "end note" that only a second reading found, may open a sentence: it must outlast a pause.
_UNSURE_END_MS = 2400
# Not "okay" or "right", with which the note may well go on. In noise, Whisper writes "S" and "now".
_YES, _NO = (
    re.compile("(yes|s|yeah|yep)( yes| please| it was| (end|and) ?note)*"),
    re.compile("no|nope|now|know|(no )?not yet"),
)
_CANCELS = ("cancel note", "cancel the note", "cancel that note")


def opening_of(text: str) -> str | None:
    """The note's first words, if any. None where the text opens no note."""
    match = _OPENS.match(text)
    ends = _CLOSES.search(text) or _SOUNDS_THE_SAME.search(text)
    if not match or (_FOR_THE_AGENT.match(match["rest"]) and not ends):
        return None
    return match["rest"].lstrip(" .,:;!?-")


def has_a_doubtful_end(text: str) -> bool:
    return bool(_MAY_CLOSE.search(text)) and not _CLOSES.search(text)


def with_the_end_of(reading: str, text: str) -> str:
    """`text`, with "end note" for its doubtful end if another reading found that."""
    if not _CLOSES.search(reading):
        return text
    rest = _before(_MAY_CLOSE, text)
    return f"{rest}{'.' if rest[-1:].isalnum() else ''} End note.".strip()


class Dictation:
    def __init__(self) -> None:
        self.text = ""
        # By a key. Words that are still being transcribed belong to it.
        self.closed = False
        # The note up to the words that may have been "end note". Empty while there is no such doubt.
        self._doubted = ""

    @property
    def may_be_over(self) -> bool:
        return bool(self._doubted)

    def press(self, key: str) -> None:
        if self.may_be_over and key in ("1", "#"):
            self.text, self.closed = _before(_MAY_CLOSE, self._doubted), True
        self.closed |= key == "#"
        if key in ("1", "2", "#"):
            self._doubted = ""

    def with_more(self, said: Said, asked: bool) -> tuple[Dictated, int]:
        """What the note would be, and the silence that must follow before it is.

        `asked` is whether the question about its end has been played. Until then, nothing is an answer.
        """
        spoken, text = " ".join(words(said.text)), f"{self.text} {said.text}".strip()
        if spoken in _CANCELS:
            return Dictated(self.text, "cancelled"), _NOTE_PAUSE_MS
        if asked and _YES.fullmatch(spoken) and not said.unsure:
            return Dictated(_before(_MAY_CLOSE, self._doubted), "ended"), _UNSURE_END_MS
        if asked and _NO.fullmatch(spoken):
            return Dictated(self.text, "open"), _NOTE_PAUSE_MS
        if _is_a_clear_end(said):
            rest, agreed = _before(_CLOSES, said.text), _CLOSES.search(said.first_reading or said.text)
            confirms = self._leaves_the_doubt(said.text) and (asked or rest)
            whole = _before(_MAY_CLOSE, self._doubted) if confirms else f"{self.text} {rest}"
            return Dictated(whole.strip(), "ended"), CAREFUL_MS if agreed else _UNSURE_END_MS
        may_be_over = self._leaves_the_doubt(said.text) or bool(spoken and _MAY_CLOSE.search(text))
        return Dictated(text, "open", may_be_over), _NOTE_PAUSE_MS if text else CAREFUL_MS

    def take(self, note: Dictated) -> None:
        if not (note.may_be_over and self._leaves_the_doubt(note.text.removeprefix(self.text))):
            self._doubted = note.text if note.may_be_over else ""
        self.text = note.text

    def as_it_is_left(self) -> Dictated:
        """After a key or a hang-up. No dictation can follow, so "and note" is taken for what it mostly is."""
        if _SOUNDS_THE_SAME.search(self._doubted) and kind_of(self._doubted, False) is not Kind.UNFINISHED:
            return Dictated(_before(_MAY_CLOSE, self._doubted), "ended")
        return Dictated(self.text, "ended" if self.closed else "cut_off")

    def _leaves_the_doubt(self, said: str) -> bool:
        """Whether the words may be just another try at ending the note."""
        rest = " ".join(words(_before(_MAY_CLOSE, said)))
        return self.may_be_over and (not rest or bool(_YES.fullmatch(rest)))


def _is_a_clear_end(said: Said) -> bool:
    """A second reading expects "end note", and can find it in "and no". So the first has a say too."""
    first = said.first_reading or said.text
    garbled = not words(_before(_CLOSES, said.text)) and not _MAY_CLOSE.search(first)
    agrees = _CLOSES.search(first) or _SOUNDS_THE_SAME.search(first)
    return bool(_CLOSES.search(said.text) and (agrees or garbled))


def _before(closing: re.Pattern[str], text: str) -> str:
    return closing.sub("", text).rstrip(" ,")
