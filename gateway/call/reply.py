"""One turn's reply as this call speaks it: cut into phrases, with a record of what the caller heard."""

from dataclasses import dataclass

from gateway.audio.playout import Clip
from gateway.chats.store import Turn
from gateway.speech.ear import Ear, Phrase
from signaling.line import RATE

# A phrase is begun before it is whole once this much of it, less its last word, is known...
_OPENING_CHARACTERS = 10
# ...but only if its words come so much faster than speech that the voice cannot run out of them.
_OPENING_WORDS_PER_S = 10


@dataclass(eq=False)
class Spoken(Clip):
    text: str = ""
    # False while the agent is still writing the phrase.
    whole: bool = True
    reply: "Reply | None" = None
    # The part of the written reply that this says.
    source: str = ""
    planned_s: float = 0

    def heard(self) -> str:
        """The words of `source` that have been played, judged by the time gone."""
        share = self.played / RATE / self.planned_s if self.played else 0
        return self.source[: round(len(self.source) * share) + 1].rpartition(" ")[0]


class Reply:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.heard = ""
        self.cut = False
        # Whether any of it has become a phrase. A reply can be all reasoning, or all emoji.
        self.has_words = False
        self._ear = Ear()
        self._written = ""
        self._phrased = 0
        self._message_began_s: float | None = None
        self._first_phrase = True
        self._opening: Spoken | None = None
        self._muted = False

    def write(self, delta: str, now_s: float) -> list[Spoken]:
        """The new phrases. One that was returned unfinished is brought up to date in place."""
        self._written += delta
        if self._message_began_s is None:
            self._message_began_s = now_s
        new = self._phrases(self._ear.feed(delta))
        if self._first_phrase and not self._muted:
            new += self._open(self._ear.opening(), now_s - self._message_began_s)
        return new

    def end_message(self) -> list[Spoken]:
        new = self._phrases(self._ear.flush())
        self._message_began_s, self._first_phrase, self._muted = None, True, False
        return new

    def cut_off(self, unplayed: list[Spoken]) -> None:
        """Gives up the message being written too. What the agent says after more work is still spoken."""
        self.heard += unplayed[0].heard() if unplayed else ""
        self.cut = True
        self._muted, self._opening = self._message_began_s is not None, None

    def _open(self, opening: str, writing_s: float) -> list[Spoken]:
        settled = opening.rpartition(" ")[0]
        fast = opening.count(" ") + 1 >= _OPENING_WORDS_PER_S * writing_s
        begins = not self._opening and fast and len(settled) >= _OPENING_CHARACTERS
        if begins:
            self._opening = Spoken(whole=False, reply=self)
        if not self._opening or not opening:
            return []
        self._opening.text, self._opening.source = opening, self._written[self._phrased :]
        return [self._opening] if begins else []

    def _phrases(self, phrases: list[Phrase]) -> list[Spoken]:
        new = []
        for phrase in phrases:
            spoken = self._opening or Spoken(reply=self)
            spoken.text, spoken.whole, spoken.source = (
                phrase.text,
                True,
                self._written[self._phrased : phrase.end],
            )
            if not self._opening and not self._muted:
                new.append(spoken)
            self._phrased, self._opening, self._first_phrase, self.has_words = phrase.end, None, False, True
        return new
