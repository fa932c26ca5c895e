"""One turn's reply as this call speaks it: cut into phrases, with a record of what the caller heard."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gateway.audio.playout import Clip
from gateway.chats.record import Record
from gateway.chats.store import Turn
from gateway.tts.text import Phrase, TextNormalizer
from signaling.line import RATE
from signaling.media.pcm import silence

# A phrase is begun before it is whole once this much of it, less its last word, is known...
_OPENING_CHARACTERS = 10
# ...but only if its words come so much faster than speech that the voice cannot run out of them.
_OPENING_WORDS_PER_S = 10
# How long a caller needs to grasp a result that they did not expect at that moment.
_NOTICED_S = 1.5


@dataclass(eq=False)
class Segment(Clip):
    text: str = ""
    # False while the agent is still writing the phrase.
    whole: bool = True
    reply: "ReplyHandle | None" = None
    # The part of the written reply that this says.
    source: str = ""
    start: int = 0
    planned_s: float = 0
    # Whether it is the first of a message.
    opens: bool = False
    # What introduces it, where it is the first of a result that has been waiting for a call.
    lead_in: str = ""
    # For the gateway's own sentences: all that this is part of, and what follows once it has been played.
    repeat: str | None = None
    then: Callable[[], None] | None = None

    @property
    def turn(self) -> Turn | None:
        return self.reply.turn if self.reply else None

    def afresh(self) -> "Segment":
        """The same words, to be rendered and played again."""
        if not self.whole:
            self.played = 0
            return self
        return replace(self, samples=silence(0), played=0, complete=False, rewinds=0)

    def heard(self) -> str:
        """The words of `source` that have been played, judged by the time gone."""
        share = self.played / RATE / self.planned_s if self.played else 0
        return self.source[: round(len(self.source) * share) + 1].rpartition(" ")[0]

    @property
    def unnoticed(self) -> bool:
        """Whether a caller who speaks over this cannot yet know what the reply is, so is not answering it."""
        if self.lead_in:
            return self.played < _NOTICED_S * RATE
        return self.opens and not self.heard().strip()


class ReplyHandle:
    def __init__(self, chat: Record, turn: Turn) -> None:
        self.chat, self.turn = chat, turn
        # Whether any of it has become a phrase. A reply can be all reasoning, or all emoji.
        self.has_words = False
        self._ear = TextNormalizer()
        self._written = ""
        self._phrased = 0
        self._message_began_s: float | None = None
        self._first_phrase = True
        self._opening: Segment | None = None
        self._heard = self._heard_before_cut = ""
        self._cut = self._muted = False
        self._unspoken: list[Segment] = []

    def write(self, delta: str, now_s: float) -> list[Segment]:
        """The new phrases. One that was returned unfinished is brought up to date in place."""
        self._written += delta
        if self._message_began_s is None:
            self._message_began_s = now_s
        new = self._phrases(self._ear.feed(delta))
        if self._first_phrase and not self._muted:
            new += self._open(self._ear.opening(), now_s - self._message_began_s)
        return new

    def catch_up(self, now_s: float) -> list[Segment]:
        """The phrases of the turn's reply so far, but for those that an earlier call played."""
        turn, phrases = self.turn, []
        *ended, last = turn.messages()
        for message in ended:
            phrases += [*self.write(message, now_s), *self.end_message()]
        if last:
            phrases += self.write(last, now_s)
        if not turn.state.open:
            phrases += self.end_message()
        played = turn.reply[: turn.resume_at].strip()
        self._heard = turn.heard if played and turn.heard is not None else played
        self._cut = self._heard != played
        return [phrase for phrase in phrases if phrase.start >= turn.resume_at]

    def end_message(self) -> list[Segment]:
        new = self._phrases(self._ear.flush())
        self._message_began_s, self._first_phrase, self._muted = None, True, False
        return new

    @property
    def mid_message(self) -> bool:
        return self._message_began_s is not None and not self._muted

    @property
    def heard(self) -> str | None:
        """None unless some of it was cut."""
        return self._heard.strip() if self._cut else None

    def played(self, phrase: Segment) -> None:
        self._heard += phrase.source

    def unplayed(self, phrase: Segment) -> None:
        self._heard = self._heard.removesuffix(phrase.source)

    def cut_off(self, unplayed: list[Segment]) -> None:
        """Gives up the message being written too. What the agent says after more work is still spoken."""
        self._heard_before_cut, self._unspoken = self._heard, unplayed
        self._heard += unplayed[0].heard() if unplayed else ""
        self._cut, self._muted = True, self._message_began_s is not None

    def hung_up(self, unplayed: list[Segment]) -> None:
        """The next call goes on from the start of the first phrase that was not played to its end."""
        rest = (phrase.start for phrase in unplayed if phrase.source)
        self.turn.resume_at = next(rest, self._phrased)
        # Whoever typed a request has all of its reply on a screen.
        if self.turn.aloud:
            self.turn.heard, self._cut = self._heard.strip(), True

    def bring_back(self) -> list[Segment]:
        """Undoes `cut_off`, from the start of the phrase that it fell in."""
        phrases, self._unspoken = self._unspoken, []
        self._heard, self._cut, self._muted = self._heard_before_cut, False, False
        return phrases

    def _open(self, opening: str, writing_s: float) -> list[Segment]:
        settled = opening.rpartition(" ")[0]
        fast = opening.count(" ") + 1 >= _OPENING_WORDS_PER_S * writing_s
        begins = not self._opening and fast and len(settled) >= _OPENING_CHARACTERS
        if begins:
            self._opening = Segment(whole=False, reply=self, start=self._phrased, opens=True)
        if not self._opening or not opening:
            return []
        self._opening.text, self._opening.source = opening, self._written[self._phrased :]
        return [self._opening] if begins else []

    def _phrases(self, phrases: list[Phrase]) -> list[Segment]:
        new: list[Segment] = []
        for phrase in phrases:
            spoken = self._opening or Segment(reply=self, start=self._phrased, opens=self._first_phrase)
            spoken.text, spoken.whole, spoken.source = (
                phrase.text,
                True,
                self._written[self._phrased : phrase.end],
            )
            if not self._opening:
                (self._unspoken if self._muted else new).append(spoken)
            self._phrased, self._opening, self._first_phrase, self.has_words = phrase.end, None, False, True
        return new
