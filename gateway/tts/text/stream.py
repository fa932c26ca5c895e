"""The Ear: joins the stages and counts offsets."""

from collections.abc import Sequence

from gateway.tts.text.blocks import Blocks
from gateway.tts.text.hidden import Hidden
from gateway.tts.text.inline import Inline
from gateway.tts.text.phrases import Phrase, Phraser
from gateway.tts.text.prose import Prose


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

    def feed_messages(self, messages: Sequence[str]) -> list[Phrase]:
        """Feeds each, and ends all but the last."""
        ended = [phrase for message in messages[:-1] for phrase in self.feed(message) + self.flush()]
        return ended + self.feed(messages[-1])

    def opening(self) -> str:
        """The settled words that the next phrase starts with. The last of them may yet gain punctuation."""
        return self._phraser.opening()

    def _begin_message(self) -> None:
        self._phraser = Phraser()
        self._source = Hidden(Blocks(Inline(Prose(self._phraser, self._fed))))


def normalize(text: str) -> list[Phrase]:
    """The phrases of a whole text."""
    ear = TextNormalizer()
    return ear.feed(text) + ear.flush()
