"""What the floor knows of the gateway's own voice."""

from collections import deque

from gateway.floor.sentences import words


class OwnVoice:
    def __init__(self) -> None:
        self.replying = False
        # "Go on" brings a dropped reply back until this many more turns have passed.
        self.dropped_for_turns = 0
        self._phrases: deque[str] = deque(maxlen=3)
        # The agent's question stands for this many more phrases: "Shall I? Say yes or no."
        self._question_phrases, self._question = 0, ""

    @property
    def recent(self) -> str:
        return " ".join(self._phrases)

    @property
    def asked(self) -> bool:
        return self._question_phrases > 0

    def offered(self, said: str) -> bool:
        """Whether the words pick from the agent's question: "Faster or slower?", "Faster."."""
        return self.asked and set(words(said)) <= set(words(self._question))

    def began(self, text: str, agents: bool) -> None:
        if self._phrases and text.startswith(self._phrases[-1]):
            self._phrases.pop()
        else:
            self._question_phrases = max(0, self._question_phrases - 1)
        self._phrases.append(text)
        self.replying = True
        if text.endswith("?"):
            self._question_phrases, self._question = 2 * agents, text

    def question_over(self) -> None:
        self._question_phrases = 0
