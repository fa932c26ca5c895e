"""Finds the agent's name in what was said, however Whisper spelt it."""

import re

from rapidfuzz.fuzz import ratio

from gateway.language.en.syntax import words

# What ends a hold, beside any name that the user has chosen. Whisper knows this word, but not ours.
HOLD_NAME = "operator"
_OWN_NAME = re.compile(r"\b(order|auto|water|otter|or the)[, -]*wire\b", re.IGNORECASE)
_CLOSE_ENOUGH = 82
_CALLING = re.compile(r"(^|[,.?!:;]|\b(hey|hi|ok|okay),?)\s*$", re.IGNORECASE)
_GREETING = re.compile(r"\b(hey|hi|ok|okay)\W*$", re.IGNORECASE)


class Attention:
    """Whether speech is for us: all of it, or only what calls us by name."""

    def __init__(self, name: str | None, chatter_ms: int) -> None:
        self.on_hold = False
        self._name, self._chatter_ms = name, chatter_ms
        # Until then, other people count as being around.
        self._others_until_ms = 0

    @property
    def by_name(self) -> bool:
        return self.on_hold or bool(self._name)

    def others_around(self, now_ms: int) -> bool:
        return now_ms < self._others_until_ms

    def overheard(self, now_ms: int) -> None:
        self._others_until_ms = now_ms + self._chatter_ms

    def request_in(self, said: str) -> str | None:
        request = addressed_to(self._name, said) if self._name else None
        if request is None and self.on_hold:
            return addressed_to(HOLD_NAME, _OWN_NAME.sub(HOLD_NAME, said))
        return request


def addressed_to(name: str, text: str) -> str | None:
    """The request, from the sentence that has the name, without the name. None if nobody called it."""
    wanted, found = "".join(words(name)), list(re.finditer(r"\w+", text))
    # Whisper may split the name in two, or join its halves.
    runs = [found[at : at + count] for at in range(len(found)) for count in (1, 2)]
    for run in sorted(runs, key=lambda run: -_likeness(wanted, run)):
        if _likeness(wanted, run) < _CLOSE_ENOUGH:
            break
        before, after = text[: run[0].start()], text[run[-1].end() :]
        # A name is called at the edge of a clause. Elsewhere it is talked about, or is another word.
        if _CALLING.search(before) or not re.match(r"\s*\w", after):
            sentence = _GREETING.sub("", re.split(r"[.?!]\s", before)[-1]).strip(" ,")
            return sentence + after if sentence else after.lstrip(" ,.!?:;")
    return None


def _likeness(wanted: str, run: list[re.Match[str]]) -> float:
    return ratio(wanted, "".join(word[0] for word in run).lower())
