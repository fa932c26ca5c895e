"""A draft that is asked on the first reading of a request, while a second reading is under way."""

from collections.abc import Iterator

from gateway.floor.actions import Action, Ask, Discard
from gateway.floor.dictation import opening_of
from gateway.language.en.grammar import without_call_back


class HeadStart:
    """Its reply is not played unless the second reading finds the same words."""

    def __init__(self) -> None:
        self._words: list[str] = []

    def begin(self, text: str, paused_ms: int) -> Iterator[Action]:
        self._words = _plain_request(text)
        if self._words:
            yield Ask(text, True, paused_ms)

    def is_on(self, text: str) -> bool:
        return bool(self._words) and self._words == _plain_request(text)

    def adopt(self, text: str) -> bool:
        """Whether these words have been asked already."""
        if adopted := self.is_on(text):
            self._words = []
        return adopted

    def discard(self) -> Iterator[Action]:
        if self._words:
            self._words = []
            yield Discard()


def _plain_request(text: str) -> list[str]:
    """Its words with their signs, since "5" is not "-5". None if it also asks something of the gateway."""
    plain = opening_of(text) is None and without_call_back(text) == text
    return [word.rstrip(".,?!") for word in text.lower().split()] if plain else []
