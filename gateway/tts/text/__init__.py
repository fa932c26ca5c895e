"""Text normalization for TTS: an agent's streamed Markdown in, phrases to speak out.

Text moves a character at a time through Hidden, Blocks, Inline, Prose and Phraser. No stage knows where a
delta ended, and none takes back a word, so the phrases do not depend on how the text arrived.
"""

from gateway.tts.text.markdown import Blocks, Hidden, Inline
from gateway.tts.text.names import say_name
from gateway.tts.text.phrases import Phrase, Phraser
from gateway.tts.text.prose import Prose

__all__ = ["Phrase", "TextNormalizer", "normalize", "say_name"]


class TextNormalizer:
    """Turns the messages of one reply into phrases, each as early as is safe."""

    def __init__(self) -> None:
        self._fed = 0
        self._begin_message()

    def feed(self, delta: str) -> list[Phrase]:
        """The phrases that this delta completes."""
        for char in delta:
            self._fed += 1
            self._source.push(char, self._fed)
        return self._phraser.take()

    def flush(self) -> list[Phrase]:
        """The rest of the message. What is fed afterwards is a new message, and offsets go on."""
        self._source.finish(self._fed)
        phrases = self._phraser.take()
        self._begin_message()
        return phrases

    def opening(self) -> str:
        """The settled words that the next phrase starts with. The last of them may yet gain punctuation."""
        return self._phraser.opening()

    def _begin_message(self) -> None:
        self._phraser = Phraser()
        self._source = Hidden(Blocks(Inline(Prose(self._phraser, self._fed))))


def normalize(text: str) -> list[Phrase]:
    """The phrases of a whole text."""
    normalizer = TextNormalizer()
    return normalizer.feed(text) + normalizer.flush()
