"""Everything that a call says: the chat's replies and its own sentences, in one queue."""

import asyncio
import re
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from gateway.agents.agent import MessageEnded, Notice, Text
from gateway.audio import cues
from gateway.audio.playout import Playout
from gateway.call.reply import ReplyHandle, Segment
from gateway.call.services import Engines
from gateway.call.stopwatch import Stopwatch
from gateway.call.synthesizer import Synthesizer
from gateway.chats.chat import Chat
from gateway.chats.chats import Chats
from gateway.chats.events import Changed, ChatEvent, Speaking
from gateway.chats.store import State, Turn
from gateway.floor.events import Event, PhraseBegan, VoiceEnded
from gateway.tts.text import NOTHING_TO_READ, normalize, say_name
from gateway.workspace.changes import without_approving_word
from signaling.line import FRAME_MS, Pcm

# How long the next call opens with the rest of a reply that a hang-up cut short.
_REST_OWED_S = 600
# After this much silence, an answer would startle.
_CHIME_AFTER_MS = 10_000
# More than fit in the longest outage that a call survives.
_REMEMBERED_PHRASES = 64
_QUESTION = re.compile(r"\S\?(?![\w.])")


class SpeechOutput:
    def __init__(
        self, chat: Chat, models: Engines, stopwatch: Stopwatch, tell: Callable[[Event], None]
    ) -> None:
        self.chat, self._stopwatch, self._tell = chat, stopwatch, tell
        self.playout = Playout(self._began, self._ended)
        self.speaker = Synthesizer(
            models,
            self.playout,
            lambda phrase: self._lap(phrase, "voice"),
            lambda: self.chat.settings.voice_choice,
            self._fell_back,
        )
        # The phrase that began last, and what "say that again" means.
        self.latest: Segment | None = None
        self.repeatable: Turn | str | None = None
        # The replies that are still being written, by turn.
        self._writing: dict[int, ReplyHandle] = {}
        # The phrase that sounds, or the last one while its message goes on, and what the floor knows of it.
        self._current: Segment | None = None
        self._current_text = ""
        self._dropped: ReplyHandle | list[Segment] = []
        self._played: deque[tuple[int, Segment]] = deque(maxlen=_REMEMBERED_PHRASES)
        self._now_ms = self._busy_ms = 0
        # Replies wait here while the caller is on hold or dictating.
        self._held: list[Segment] | None = None
        self._guarded = False
        # The first phrase of a reply that outlasted the last cut-in.
        self._spared: Segment | None = None
        # A kept failure that the caller has stopped. It waits for the next call.
        self._stopped_news = ""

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

    def say(
        self, text: str, then: Callable[[], None] | None = None, repeatable: bool = True
    ) -> list[Segment]:
        """`then` is called if it is played to its end."""
        phrases = [
            Segment(text=phrase.text, repeat=text if repeatable else None) for phrase in normalize(text)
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
                self._take_up(self.chat, turn)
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
                self._take_up(
                    self.chat, turn, "As I was saying." if turn.resume_at else "While you were away."
                )

    def say_what_others_owe(self, chats: Chats) -> None:
        """The results of work that was left running in other chats. The mere rest of a reply stays there.

        One that asks something is only announced, since the answer would go to this chat's agent.
        """
        told, asking = False, dict[str, str]()
        for turn in chats.store.owed_turns():
            is_result = turn.reply and not turn.state.open and turn.owed_until > time.time() + _REST_OWED_S
            if is_result and (chat := chats.get(turn.chat_id)) and not chat.calls:
                if _QUESTION.search(turn.reply, turn.resume_at):
                    asking[chat.id] = say_name(chat.name)
                else:
                    told |= self._take_up(chat, turn, f"While you were away, on {say_name(chat.name)}.")
        for name in asking.values():
            self.say(f"The agent on {name} has a question for you. To hear it, say switch to {name}.")
        if told:
            self.say(f"This call is on {say_name(self.chat.name)}.", repeatable=False)

    def say_news(self) -> None:
        """Says the chat's kept failure. It stays kept until it has been played to its end."""
        if (news := self.chat.row.news) != self._stopped_news:
            self.say(news, partial(self.chat.news_told, news))

    def drop(self) -> None:
        """Discards the rest of the reply under way. Our own sentences go too: their moment has passed.

        A reply that had barely begun is not what the caller answered, so it will begin again.
        """
        reply, own = self._current and self._current.reply, self._remove(None)
        self._dropped, self._current, self._spared = reply or own, None, None
        self._played.clear()
        if not reply:
            return
        if reply.turn.draft or not (first := self._unnoticed(reply)):
            self._cut(reply)
            return
        self._spared, self._dropped = first, []
        phrases = [phrase for phrase in self._remove(reply.turn) if phrase.source]
        self._requeue([Segment(text=first.lead_in, reply=reply), *phrases] if first.lead_in else phrases)

    def dismiss(self) -> None:
        """Follows `drop` for a "stop": this call repeats nothing, and what was owed stays owed."""
        news, first, self._spared = self.chat.row.news, self._spared, None
        if isinstance(self._dropped, list) and any(phrase.repeat == news for phrase in self._dropped):
            self._stopped_news = news
        if first and (reply := first.reply):
            self._dropped = reply
            self._cut(reply)
            if first.lead_in:
                reply.turn.owe()
                reply.chat.save(reply.turn)

    def go_on_with_reply(self) -> None:
        """Undoes `drop`, if that cut a reply."""
        if isinstance(self._dropped, ReplyHandle):
            self._requeue(self._dropped.bring_back())
            self._dropped = []

    def unsay(self, phrases: Iterable[Segment]) -> None:
        for phrase in set(phrases) & set(self.playout.queue):
            self.playout.queue.remove(phrase)
        self._keep_floor_told()

    def bring_back(self) -> None:
        dropped = self._dropped
        self.drop()
        phrases = dropped.bring_back() if isinstance(dropped, ReplyHandle) else dropped
        self._requeue(phrases)
        if not phrases and not self._spared:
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
        held, self._held = self._held or [], None
        if holding:
            queued = [phrase for phrase in self.playout.queue if phrase.reply]
            self.unsay(queued)
            self._held = [*(phrase.afresh() for phrase in queued), *held]
        else:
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
        unbegun = {turn.id: ReplyHandle(self.chat, turn) for turn in self.chat.queue if not turn.resume_at}
        sounding = self._current.reply if self._current and self._current.source else None
        for reply in (unbegun | self._writing | unheard).values():
            turn, is_rest = reply.turn, reply is sounding and not self._unnoticed(reply)
            reply.hung_up(self._remove(turn))
            turn.owe()
            if is_rest and not turn.state.open:
                turn.owe(_REST_OWED_S)
            reply.chat.save(turn)
        self._writing, self._dropped, self._held, self.repeatable = {}, [], None, None
        self._spared = None
        self._played.clear()
        self._keep_floor_told()

    def _take_up(self, chat: Chat, turn: Turn, lead_in: str = "") -> bool:
        """Whether there was anything to say yet."""
        reply = ReplyHandle(chat, turn)
        phrases = reply.catch_up(asyncio.get_running_loop().time())
        if turn.state.open:
            self._writing[turn.id] = reply
        if lead_in and phrases:
            phrases[0].lead_in = lead_in
            phrases.insert(0, Segment(text=lead_in, reply=reply))
        self._queue(phrases)
        if not phrases:
            self._store_heard(reply)
        return bool(phrases)

    def _unplayed(self) -> list[Segment]:
        return [*self.playout.queue, *(self._held or [])]

    def _unnoticed(self, reply: ReplyHandle) -> Segment | None:
        """The reply's next phrase, if the caller has heard too little to know what the reply is."""
        first = next((each for each in self._unplayed() if each.reply is reply and each.source), None)
        return first if first and first.unnoticed else None

    def _cut(self, reply: ReplyHandle) -> None:
        reply.cut_off(self._remove(reply.turn))
        self._store_heard(reply)

    def _remove(self, turn: Turn | None) -> list[Segment]:
        removed = [phrase for phrase in self._unplayed() if phrase.turn is turn]
        for phrase in removed:
            (self._held if self._held and phrase in self._held else self.playout.queue).remove(phrase)
        self.speaker.wake()
        return removed

    def _store_heard(self, reply: ReplyHandle) -> None:
        turn = reply.turn
        more = turn.state.open or any(phrase.reply is reply for phrase in self._unplayed())
        now = reply.heard, turn.owed_until if more else 0
        if (turn.heard, turn.owed_until) != now and turn.state is not State.UNFINISHED:
            turn.heard, turn.owed_until = now
            reply.chat.save(turn)

    def _queue(self, phrases: list[Segment]) -> None:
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

    def _requeue(self, phrases: list[Segment]) -> None:
        self.playout.queue.extendleft(self._safe(phrase.afresh()) for phrase in reversed(phrases))
        self.speaker.wake()

    def _safe(self, phrase: Segment) -> Segment:
        if self._guarded:
            phrase.text = without_approving_word(phrase.text)
        return phrase

    def _began(self, phrase: Segment) -> None:
        self._current, self._current_text, self.latest = phrase, "", phrase
        self.repeatable = phrase.turn or phrase.repeat or self.repeatable
        self._keep_floor_told()
        if reply := phrase.reply:
            reply.chat.listening.tell(reply.turn, Speaking(phrase.start, phrase.start + len(phrase.source)))
            if self._stopwatch.lap(reply.turn, "wait"):
                reply.chat.save(reply.turn)

    def _ended(self, phrase: Segment) -> None:
        self._played.append((self._now_ms, phrase.afresh()))
        if phrase.reply:
            phrase.reply.played(phrase)
            self._store_heard(phrase.reply)
        self._keep_floor_told()
        if phrase.then:
            phrase.then()

    def _fell_back(self, phrase: Segment) -> None:
        if (reply := phrase.reply) and not reply.turn.audio_degraded:
            reply.turn.audio_degraded = True
            reply.chat.save(reply.turn)

    def _keep_floor_told(self) -> None:
        if not (phrase := self._current):
            return
        if not self.playout.queue and not (phrase.reply and phrase.reply.mid_message):
            self._current = None
            self._tell(VoiceEnded())
        elif not self._current_text or (phrase.whole and phrase.text != self._current_text):
            self._current_text = phrase.text
            self._tell(PhraseBegan(phrase.text, agents=bool(phrase.reply)))

    def _lap(self, phrase: Segment, stage: str) -> None:
        if phrase.turn:
            self._stopwatch.lap(phrase.turn, stage)
