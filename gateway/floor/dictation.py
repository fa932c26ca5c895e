"""A note that is being dictated: every word between "take a note" and "end note"."""

import re

from gateway.floor.actions import Dictated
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
# Whisper also writes it as one word, and often as "and note".
_CLOSES = re.compile(
    r"(?:(?<!\bthe )(?<!\ban )(?<!-)(?<!front )(?<!back )(?<!year )\bend[\s.,-]*(?:of )?(?:the )?notes?"
    r"|\band,? note|(?:^|(?<=[.?!]))\s*(?:and|end|in|n)[\s,]+not?e?)\W*$",
    re.IGNORECASE,
)
_CANCELS = (["cancel", "note"], ["cancel", "the", "note"], ["cancel", "that", "note"])


def opening_of(text: str) -> str | None:
    """The note's first words, if any. None where the text opens no note."""
    match = _OPENS.match(text)
    if not match or (_FOR_THE_AGENT.match(match["rest"]) and not _CLOSES.search(text)):
        return None
    return match["rest"].lstrip(" .,:;!?-")


class Dictation:
    def __init__(self) -> None:
        self.text = ""
        # By a key. Words that are still being transcribed belong to it.
        self.closed = False

    def with_more(self, said: str) -> Dictated:
        if words(said) in _CANCELS:
            return Dictated(self.text, "cancelled")
        text = f"{self.text} {said}".strip()
        if closing := _CLOSES.search(text):
            return Dictated(text[: closing.start()].rstrip(" ,"), "ended")
        return Dictated(text, "open")
