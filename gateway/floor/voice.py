"""What the floor knows of the gateway's own voice."""

from collections import deque

from gateway.language.en.syntax import words

_OPEN_QUESTION_WORDS = frozenset(
    ["what", "what's", "which", "who", "whose", "when", "where", "why", "how", "or"]
)


class OwnVoice:
    def __init__(self) -> None:
        self.replying = False
        # "Go on" brings a dropped reply back until this many more turns have passed.
        self.dropped_for_turns = 0
        self._phrases: deque[str] = deque(maxlen=3)
        # The agent's question stands for this many more of its phrases: "Shall I? Say yes or no."
        self._question_phrases, self._question = 0, ""
        # The question that the open draft answers, if it answers one.
        self._answered = ""

    @property
    def recent(self) -> str:
        return " ".join(self._phrases)

    @property
    def asked(self) -> bool:
        return self._question_phrases > 0

    @property
    def question(self) -> str:
        """The agent's question that stands, or else the one that the open draft answers."""
        return self._question if self.asked else self._answered

    @property
    def asked_openly(self) -> bool:
        """Whether the agent's question wants more than a yes or a no."""
        return self.asked and not _OPEN_QUESTION_WORDS.isdisjoint(words(self._question))

    def offered(self, said: str) -> bool:
        """Whether the words pick from the agent's question: "Faster or slower?", "Faster."."""
        return self.asked and set(words(said)) <= set(words(self._question))

    def began(self, text: str, agents: bool) -> None:
        if self._phrases and text.startswith(self._phrases[-1]):
            self._phrases.pop()
        elif agents:
            self._question_phrases = max(0, self._question_phrases - 1)
        self._phrases.append(text)
        self.replying = True
        if text.endswith("?"):
            if agents:
                self._question = self._last_sentence()
            # "Say that again" puts the agent's question in the gateway's own mouth.
            self._question_phrases = 2 if self._question.endswith(text) else 0

    def request_made(self, draft: bool) -> None:
        self._answered = self._question if self.asked and draft else ""
        self.question_over()

    def question_over(self) -> None:
        self._question_phrases = 0

    def turn_taken(self) -> None:
        self.dropped_for_turns, self._answered = max(0, self.dropped_for_turns - 1), ""

    def _last_sentence(self) -> str:
        """A long sentence is played as several phrases."""
        *earlier, sentence = self._phrases
        while earlier and not earlier[-1].endswith((".", "?", "!")):
            sentence = f"{earlier.pop()} {sentence}"
        return sentence
