"""A note that is being dictated: every word between "take a note" and "end note"."""

import re

from gateway.floor.actions import Dictated
from gateway.floor.meaning import CAREFUL_MS
from gateway.floor.sentences import words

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
    r"(?:(?<![\w-])(?:and|end|in|n)[\s.,-]*(?:of )?(?:the )?(?:notes?|not|no|now|know(?: it)?)"
    r"|(?:^|(?<=[.?!,]))\s*end(?: \w+){1,3})\W*$",
    re.IGNORECASE,
)
_SOUNDS_THE_SAME = re.compile(r"\b(and|end)\W*notes?\W*$", re.IGNORECASE)
# Left to itself, Whisper prefers the commoner "and note". After this it goes by how the words were said.
ENDING_PROMPT = "Take a note. Buy milk. End note."
# Whisper does better on whole sentences, so a note is written down only at a pause as long as this.
_NOTE_PAUSE_MS = 1500
# A second reading expects "end note", and can find it in "and no". So it must outlast a pause for thought.
_UNSURE_END_MS = 2400
# Not "okay" or "right", with which the note may well go on.
_YES, _NO = re.compile("(yes|yeah|yep)( yes| please| it was)*"), re.compile("no|nope|know|(no )?not yet")
_CANCELS = (["cancel", "note"], ["cancel", "the", "note"], ["cancel", "that", "note"])


def opening_of(text: str) -> str | None:
    """The note's first words, if any. None where the text opens no note."""
    match = _OPENS.match(text)
    if not match or (_FOR_THE_AGENT.match(match["rest"]) and not _MAY_CLOSE.search(text)):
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
        # The caller has been asked whether the last words of `text` were "end note".
        self.may_be_over = False

    def press(self, key: str) -> None:
        if self.may_be_over and key in ("1", "#"):
            self.text, self.closed = _before(_MAY_CLOSE, self.text), True
        self.closed |= key == "#"
        self.may_be_over &= key not in ("1", "2", "#")

    def with_more(self, said: str, first_reading: str) -> tuple[Dictated, int]:
        """What the note would be, and the silence that must follow before it is."""
        spoken, text = words(said), f"{self.text} {said}".strip()
        if spoken in _CANCELS:
            return Dictated(self.text, "cancelled"), _NOTE_PAUSE_MS
        if self.may_be_over and spoken:
            if _YES.fullmatch(" ".join(spoken)) or not words(_before(_MAY_CLOSE, said)):
                return Dictated(_before(_MAY_CLOSE, self.text), "ended"), CAREFUL_MS
            if _NO.fullmatch(" ".join(spoken)):
                return Dictated(self.text, "open"), _NOTE_PAUSE_MS
        if _CLOSES.search(said):
            rest, agreed = _before(_CLOSES, said), _CLOSES.search(first_reading or said)
            if agreed or not words(rest) or _SOUNDS_THE_SAME.search(first_reading):
                note = Dictated(f"{self.text} {rest}".strip(), "ended")
                return note, CAREFUL_MS if agreed else _UNSURE_END_MS
        may_be_over = bool(_MAY_CLOSE.search(text)) if spoken else self.may_be_over
        return Dictated(text, "open", may_be_over), _NOTE_PAUSE_MS if text else CAREFUL_MS

    def take(self, note: Dictated) -> None:
        self.text, self.may_be_over = note.text, note.may_be_over


def _before(closing: re.Pattern[str], text: str) -> str:
    return closing.sub("", text).rstrip(" ,")
