"""A draft that is asked on the first reading of a request, while a second reading is under way."""

from collections.abc import Iterator

from gateway.floor.actions import Action, Ask, Discard
from gateway.floor.commands import order_in, without_call_back
from gateway.floor.dictation import opening_of
from gateway.floor.sentences import words


class HeadStart:
    """Its reply is not played unless the second reading finds the same words."""

    def __init__(self) -> None:
        self._words: list[str] | None = None

    def begin(self, text: str, paused_ms: int) -> Iterator[Action]:
        if not order_in(text) and opening_of(text) is None and without_call_back(text) == text:
            self._words = words(text)
            yield Ask(text, True, paused_ms)

    def is_on(self, text: str | None) -> bool:
        return self._words == words(text or "")

    def adopt(self, text: str) -> bool:
        """Whether these words have been asked already."""
        if adopted := self.is_on(text):
            self._words = None
        return adopted

    def discard(self) -> Iterator[Action]:
        if self._words is not None:
            self._words = None
            yield Discard()
