"""The names in a project and the user's own words, put back where Whisper wrote what they sound like."""

from collections.abc import Iterable
from pathlib import Path

from gateway.speech.pronunciation import sounds_like

__all__ = ["Vocabulary", "sounds_like"]


class Vocabulary:
    def __init__(self, names: Iterable[str] = ()) -> None:
        self._names = list(names)

    @staticmethod
    def of(folder: Path, user_words_file: Path) -> "Vocabulary":
        """Blocking."""
        return Vocabulary()

    def correct(self, text: str) -> str:
        return text
