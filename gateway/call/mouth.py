"""Everything that a call says: the chat's replies and its own sentences, in one queue."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable

import numpy as np

from gateway.agents.agent import MessageEnded, Notice, Text
from gateway.approvals import without_approving_word
from gateway.audio import cues
from gateway.audio.playout import Playout
from gateway.call.models import Models
from gateway.call.reply import Reply, Spoken
from gateway.call.speaker import Speaker
from gateway.call.stopwatch import Stopwatch
from gateway.chats.chat import Chat
from gateway.chats.events import Changed, ChatEvent, Speaking
from gateway.chats.store import State, Turn
from gateway.floor.events import Event, PhraseBegan, VoiceEnded
from gateway.speech.ear import NOTHING_TO_READ, for_the_ear
from signaling.line import FRAME_MS, Pcm

# How long the next call opens with the rest of a reply that a hang-up cut short.
_REST_OWED_S = 600
# After this much silence, an answer would startle.
_CHIME_AFTER_MS = 10_000
# More than fit in the longest outage that a call survives.
_REMEMBERED_PHRASES = 64


class Mouth:
    def __init__(
        self, chat: Chat, models: Models, stopwatch: Stopwatch, tell: Callable[[Event], None]
    ) -> None:
        self.chat, self._stopwatch, self._tell = chat, stopwatch, tell
        self.playout = Playout(self._began, self._ended)
        self.speaker = Speaker(
            models,
            self.playout,
            lambda phrase: self._lap(phrase, "voice"),
            lambda: self.chat.settings.voice_choice,
            self._fell_back,
        )
        # The phrase that began last, and what "say that again" means.
        self.latest: Spoken | None = None
        self.repeatable: Turn | str | None = None
        # The replies that are still being written, by turn.
        self._writing: dict[int, Reply] = {}
        # The phrase that sounds, or the last one while its message goes on, and what the floor knows of it.
        self._current: Spoken | None = None
        self._current_text = ""
        self._dropped: Reply | list[Spoken] = []
        self._played: deque[tuple[int, Spoken]] = deque(maxlen=_REMEMBERED_PHRASES)
        self._now_ms = self._busy_ms = 0
        # Replies wait here while the caller is on hold or dictating.
        self._held: list[Spoken] | None = None
        self._guarded = False

    @property
    def idle(self) -> bool:
        return not self.playout.queue and not self.holding

    @property
    def holding(self) -> bool:
        return self._held is not None

    def pull(self) -> Pcm:
        self._now_ms += FRAME_MS
        if self.playout.queue or self.playout.paused:
            self._busy_ms = self._now_ms
        self.speaker.wake()
        return self.playout.pull()

    def say(self, text: str, then: Callable[[], None] | None = None, repeatable: bool = True) -> list[Spoken]:
        """`then` is called if it is played to its end."""
        phrases = [
            Spoken(text=phrase.text, repeat=text if repeatable else None) for phrase in for_the_ear(text)
        ]
        if phrases:
            phrases[-1].then = then
        self._queue(phrases)
        return phrases

    def cue(self, sound: Pcm, before_words: bool = False) -> None:
        if volume := self.chat.settings.cue_volume:
            self.playout.cue(sound * np.float32(volume), before_words)

    def chime_if_late(self) -> None:
        if self._now_ms - self._busy_ms >= _CHIME_AFTER_MS:
            self._busy_ms = self._now_ms
            self.cue(cues.CHIME, before_words=True)

    def follow(self, turn: Turn, event: ChatEvent) -> None:
        reply = self._writing.get(turn.id)
        match event:
            case Text(delta) if reply:
                self._queue(reply.write(delta, asyncio.get_running_loop().time()))
            case Text():
                self._stopwatch.lap(turn, "model")
                self._take_up(turn)
            case MessageEnded() if reply:
                self._queue(reply.end_message())
            case Notice(sentence):
                # Half a phrase would hold up the queue until the model came back.
                self._queue(reply.end_message() if reply else [])
                self.say(sentence)
            case Changed() if turn.state in (State.UNFINISHED, State.CANCELLED):
                self._writing.pop(turn.id, None)
                self._remove(turn)
                if self._current and self._current.turn is turn:
                    self._current = None
                    self._tell(VoiceEnded())
            case Changed() if reply and not turn.state.open:
                del self._writing[turn.id]
                if not reply.has_words:
                    self.say(NOTHING_TO_READ)
                self._store_heard(reply)
        self._keep_floor_told()

    def say_what_is_owed(self) -> None:
        """Whatever earlier calls left unheard, from the phrase at which each was cut."""
        owed = {turn.id: self.chat.live(turn) for turn in self.chat.store.owed_turns(self.chat.id)}
        spoken = {phrase.turn.id for phrase in self._unplayed() if phrase.turn} | self._writing.keys()
        for turn in (owed | {turn.id: turn for turn in self.chat.queue}).values():
            if turn.reply and turn.id not in spoken:
                self._take_up(turn, "As I was saying." if turn.resume_at else "While you were away.")

    def drop(self) -> None:
        """Discards the rest of the reply under way. Our own sentences go too: their moment has passed."""
        reply, own = self._current and self._current.reply, self._remove(None)
        self._dropped, self._current = reply or own, None
        self._played.clear()
        if reply:
            self._cut(reply)

    def unsay(self, phrases: Iterable[Spoken]) -> None:
        for phrase in set(phrases) & set(self.playout.queue):
            self.playout.queue.remove(phrase)
        self._keep_floor_told()

    def bring_back(self) -> None:
        dropped = self._dropped
        self.drop()
        phrases = dropped.bring_back() if isinstance(dropped, Reply) else dropped
        self._requeue(phrases)
        if not phrases:
            self.say("That was all of it.")

    def rewind(self, by_ms: int) -> None:
        """Goes back to the start of the phrase that was playing so long ago."""
        phrases = [self.playout.queue.popleft()] if self.playout.queue else []
        while self._played and self._played[-1][0] > self._now_ms - by_ms:
            phrases.insert(0, phrase := self._played.pop()[1])
            if phrase.reply:
                phrase.reply.unplayed(phrase)
        self._requeue(phrases)

    def render_afresh(self) -> None:
        phrases = list(self.playout.queue)
        self.playout.queue.clear()
        self._requeue(phrases)

    def hold_replies(self, holding: bool) -> None:
        held, self._held = self._held or [], (self._held or []) if holding else None
        if not holding:
            self._queue(held)

    def guard(self, guarded: bool) -> None:
        """While a change waits for approval, the word that gives it is never played."""
        self._guarded = guarded
        if guarded and any(
            without_approving_word(phrase.text) != phrase.text for phrase in self.playout.queue
        ):
            self.render_afresh()

    def leave(self) -> None:
        """Records that the caller heard no more of this chat, and that the rest is owed to them."""
        unheard = {phrase.reply.turn.id: phrase.reply for phrase in self._unplayed() if phrase.reply}
        # A reply that an earlier call began, and this one has not taken up, stays as that one left it.
        unbegun = {turn.id: Reply(turn) for turn in self.chat.queue if not turn.resume_at}
        sounding = self._current.reply if self._current and self._current.source else None
        for reply in (unbegun | self._writing | unheard).values():
            turn, unplayed = reply.turn, self._remove(reply.turn)
            # Work that was typed or uploaded is answered where it came from.
            if turn.state.open and not turn.owed_until:
                continue
            reply.hung_up(unplayed)
            turn.owe()
            if reply is sounding and not turn.state.open:
                turn.owe(_REST_OWED_S)
            self.chat.save(turn)
        self._writing, self._dropped, self._held, self.repeatable = {}, [], None, None
        self._played.clear()
        self._keep_floor_told()

    def _take_up(self, turn: Turn, lead_in: str = "") -> None:
        reply = Reply(turn)
        phrases = reply.catch_up(asyncio.get_running_loop().time())
        if turn.state.open:
            self._writing[turn.id] = reply
        self._queue([Spoken(text=lead_in, reply=reply), *phrases] if lead_in and phrases else phrases)
        if not phrases:
            self._store_heard(reply)

    def _unplayed(self) -> list[Spoken]:
        return [*self.playout.queue, *(self._held or [])]

    def _cut(self, reply: Reply) -> None:
        reply.cut_off(self._remove(reply.turn))
        self._store_heard(reply)

    def _remove(self, turn: Turn | None) -> list[Spoken]:
        removed = [phrase for phrase in self._unplayed() if phrase.turn is turn]
        for phrase in removed:
            (self._held if self._held and phrase in self._held else self.playout.queue).remove(phrase)
        self.speaker.wake()
        return removed

    def _store_heard(self, reply: Reply) -> None:
        turn = reply.turn
        more = turn.state.open or any(phrase.reply is reply for phrase in self._unplayed())
        now = reply.heard, turn.owed_until if more else 0
        if (turn.heard, turn.owed_until) != now and turn.state is not State.UNFINISHED:
            turn.heard, turn.owed_until = now
            self.chat.save(turn)

    def _queue(self, phrases: list[Spoken]) -> None:
        if not phrases:
            return
        if phrases[0].reply and self._held is not None:
            self._held += phrases
            return
        if phrases[0].reply:
            self.chime_if_late()
        self.playout.queue.extend(map(self._safe, phrases))
        self._lap(phrases[0], "opening")
        self.speaker.wake()

    def _requeue(self, phrases: list[Spoken]) -> None:
        self.playout.queue.extendleft(self._safe(phrase.afresh()) for phrase in reversed(phrases))
        self.speaker.wake()

    def _safe(self, phrase: Spoken) -> Spoken:
        if self._guarded:
            phrase.text = without_approving_word(phrase.text)
        return phrase

    def _began(self, phrase: Spoken) -> None:
        self._current, self._current_text, self.latest = phrase, "", phrase
        self.repeatable = phrase.turn or phrase.repeat or self.repeatable
        self._keep_floor_told()
        if turn := phrase.turn:
            self.chat.listening.tell(turn, Speaking(phrase.start, phrase.start + len(phrase.source)))
            if self._stopwatch.lap(turn, "wait"):
                self.chat.save(turn)

    def _ended(self, phrase: Spoken) -> None:
        self._played.append((self._now_ms, phrase.afresh()))
        if phrase.reply:
            phrase.reply.played(phrase)
            self._store_heard(phrase.reply)
        self._keep_floor_told()
        if phrase.then:
            phrase.then()

    def _fell_back(self, phrase: Spoken) -> None:
        if (turn := phrase.turn) and not turn.audio_degraded:
            turn.audio_degraded = True
            self.chat.save(turn)

    def _keep_floor_told(self) -> None:
        if not (phrase := self._current):
            return
        if not self.playout.queue and not (phrase.reply and phrase.reply.mid_message):
            self._current = None
            self._tell(VoiceEnded())
        elif not self._current_text or (phrase.whole and phrase.text != self._current_text):
            self._current_text = phrase.text
            self._tell(PhraseBegan(phrase.text, agents=bool(phrase.reply)))

    def _lap(self, phrase: Spoken, stage: str) -> None:
        if phrase.turn:
            self._stopwatch.lap(phrase.turn, stage)
