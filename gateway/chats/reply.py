"""The handle of one thing to be said: an agent's reply or a notice, in a call or over push-to-talk."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from gateway.agents.agent import MessageEnded, Notice, Text
from gateway.chats.chat import OWED_S, Chat
from gateway.chats.events import AgentOutput, Speaking, TurnChanged, TurnEvent
from gateway.chats.turn import Turn
from gateway.tts.engine import Speech
from gateway.tts.text import Phrase, TextNormalizer
from signaling.line import RATE
from signaling.media.pcm import silence

# A message's first segment is begun before it is whole once this much of it, less its last word, is known...
_OPENING_CHARACTERS = 10
# ...but only if its words come so much faster than speech that the voice cannot run out of them.
_OPENING_WORDS_PER_S = 10
# How long a caller needs to grasp a result that they did not expect at that moment.
_NOTICED_S = 1.5
# For how long the next call opens with the rest of a reply that a hang-up cut short.
REST_OWED_S = 600


@dataclass(eq=False, kw_only=True)
class Segment(Speech):
    """One phrase of a reply, with its sound."""

    handle: "ReplyHandle"
    # The part of the written reply that it says, and where that starts. Empty for an introduction.
    source: str = ""
    start: int = 0
    opens_message: bool = False
    ends_sentence: bool = False
    # What introduces it, where it is the first of a result that has been waiting for a call.
    intro: str = ""
    # Called once it has been played to its end.
    on_played: Callable[[], None] | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.source)

    @property
    def unnoticed(self) -> bool:
        """Whether a caller who speaks over this cannot yet know what the reply is, so is not answering it."""
        if self.intro:
            return self.played < _NOTICED_S * RATE
        return self.opens_message and not self.heard().strip()

    def heard(self) -> str:
        """The words of `source` that have been played, judged by the time gone."""
        share = self.played / RATE / self.planned_s if self.played else 0
        return self.source[: round(len(self.source) * share) + 1].rpartition(" ")[0]

    def afresh(self) -> "Segment":
        """The same words, to be rendered and played again."""
        if not self.whole:
            self.played = 0
            return self
        return replace(self, samples=silence(0), played=0, complete=False, rewinds=0)


@dataclass
class _Message:
    """The message that the agent is writing."""

    began_s: float
    has_a_phrase: bool = False
    # The caller cut in, so the rest of it is set aside.
    muted: bool = False
    # Its first segment, where that was handed out before it was whole.
    opening: Segment | None = None


class ReplyHandle:
    """Cuts the text into segments as it is written, and knows what was played and what is still owed.

    It reports both to its chat. A notice has no chat and no turn, so nothing of it is stored.
    """

    def __init__(
        self, chat: Chat | None = None, turn: Turn | None = None, clock: Callable[[], float] | None = None
    ) -> None:
        """With a `clock`, a message that is written quickly gets its first segment before that is whole."""
        self.chat, self.turn, self._clock = chat, turn, clock
        self.text = ""
        # Whether "say that again" can mean it.
        self.repeatable = True
        # Whether any of it has become a segment. A reply can be all reasoning, or all emoji.
        self.has_words = False
        self._normalizer = TextNormalizer()
        self._message: _Message | None = None
        self._segmented = 0
        # The written words that the caller has heard, and whether some were skipped or cut.
        self._played, self._is_cut = "", False
        # After `interrupt`: what had been played to its end, and what was left.
        self._played_before_cut: str | None = None
        self._set_aside: list[Segment] = []

    @property
    def mid_message(self) -> bool:
        """Whether more of the present message is to be said."""
        return bool(self._message and not self._message.muted)

    def write_notice(self, text: str, repeatable: bool = True) -> list[Segment]:
        """The segments of words of the gateway's own, which are whole at once."""
        self.repeatable = repeatable
        return self._write(text) + self._end_message()

    def catch_up(self, from_the_start: bool = False) -> list[Segment]:
        """The segments of the turn's reply so far, from where an earlier call left off."""
        assert self.turn
        turn, segments = self.turn, []
        *ended, last = turn.messages()
        for message in ended:
            segments += self._write(message) + self._end_message()
        if last:
            segments += self._write(last)
        if not turn.state.open:
            segments += self._end_message()
        resume_at = 0 if from_the_start else turn.resume_at
        earlier = turn.reply[:resume_at].strip()
        self._played = turn.heard if earlier and turn.heard is not None else earlier
        self._is_cut = self._played != earlier
        return [segment for segment in segments if segment.start >= resume_at]

    def follow(self, event: TurnEvent) -> list[Segment]:
        """The new segments after an event of its turn. One that was handed out unfinished grows in place."""
        match event:
            case AgentOutput(output=Text(delta)):
                return self._write(delta)
            # A notice explains a delay, and half a phrase would hold up the queue until the model came back.
            case AgentOutput(output=MessageEnded() | Notice()):
                return self._end_message()
            case TurnChanged(turn=turn) if not turn.state.open:
                return self._end_message()
        return []

    def introduce(self, intro: str, segments: list[Segment]) -> list[Segment]:
        if not intro or not segments:
            return segments
        segments[0].intro = intro
        return [Segment(text=intro, handle=self), *segments]

    def began(self, segment: Segment) -> None:
        if self.chat and self.turn:
            self.chat.bus.publish(Speaking(self.chat.id, self.turn, segment.start, segment.end))

    def played(self, segment: Segment) -> None:
        self._played += segment.source

    def rewound(self, segment: Segment) -> None:
        """Undoes `played`."""
        self._played = self._played.removesuffix(segment.source)

    def degraded(self) -> None:
        """Records that a fallback voice had to say some of it."""
        if self.chat and self.turn:
            self.chat.record_degraded_audio(self.turn)

    def interrupt(self, unplayed: list[Segment]) -> None:
        """Sets the rest aside, with the message being written. Later messages are still spoken."""
        self._played_before_cut, self._set_aside, self._is_cut = self._played, unplayed, True
        if unplayed:
            self._played += unplayed[0].heard()
        if self._message:
            self._message.muted = True
        self.record(more_to_play=False)

    def resume(self) -> list[Segment]:
        """Undoes `interrupt`, from the start of the segment that it fell in."""
        segments, self._set_aside = self._set_aside, []
        if self._played_before_cut is not None:
            self._played, self._played_before_cut, self._is_cut = self._played_before_cut, None, False
        if self._message:
            self._message.muted = False
        return segments

    def record(self, more_to_play: bool) -> None:
        """Stores what was heard. The reply stays owed while any of it is still to be written or played."""
        if self.chat and (turn := self.turn):
            heard = self._played.strip() if self._is_cut else None
            owed_until = turn.owed_until if turn.state.open or more_to_play else 0
            self.chat.record_playback(turn, heard, owed_until, turn.resume_at)

    def keep_owed(self) -> None:
        if self.chat and (turn := self.turn):
            self.chat.record_playback(turn, turn.heard, time.time() + OWED_S, turn.resume_at)

    def hung_up(self, unplayed: list[Segment], under_way: bool) -> None:
        """Leaves the next call to go on from the first segment that was not played to its end.

        Of a finished reply that was `under_way`, the caller has the gist, so its rest is owed only briefly.
        """
        if self.chat and (turn := self.turn):
            resume_at = next((segment.start for segment in unplayed if segment.source), self._segmented)
            # Whoever typed a request has all of its reply on a screen.
            heard = self._played.strip() if turn.aloud else turn.heard
            owed_s = REST_OWED_S if under_way and not turn.state.open else OWED_S
            self.chat.record_playback(turn, heard, time.time() + owed_s, resume_at)

    def _write(self, delta: str) -> list[Segment]:
        self.text += delta
        now_s = self._clock() if self._clock else 0
        message = self._message = self._message or _Message(now_s)
        new = self._segments(self._normalizer.feed(delta), message)
        if self._clock and not message.has_a_phrase and not message.muted:
            new += self._open_early(message, now_s - message.began_s)
        return new

    def _end_message(self) -> list[Segment]:
        message, self._message = self._message, None
        return self._segments(self._normalizer.flush(), message) if message else []

    def _open_early(self, message: _Message, writing_s: float) -> list[Segment]:
        words, new = self._normalizer.opening(), []
        fast = words.count(" ") + 1 >= _OPENING_WORDS_PER_S * writing_s
        if not message.opening and fast and len(words.rpartition(" ")[0]) >= _OPENING_CHARACTERS:
            message.opening = Segment(whole=False, handle=self, start=self._segmented, opens_message=True)
            new = [message.opening]
        if message.opening and words:
            message.opening.text, message.opening.source = words, self.text[self._segmented :]
        return new

    def _segments(self, phrases: list[Phrase], message: _Message) -> list[Segment]:
        new: list[Segment] = []
        for phrase in phrases:
            if not (segment := message.opening):
                segment = Segment(handle=self, start=self._segmented, opens_message=not message.has_a_phrase)
                (self._set_aside if message.muted else new).append(segment)
            segment.text, segment.whole, segment.ends_sentence = phrase.text, True, phrase.ends_sentence
            segment.source = self.text[self._segmented : phrase.end]
            message.opening, message.has_a_phrase = None, True
            self._segmented, self.has_words = phrase.end, True
        return new
