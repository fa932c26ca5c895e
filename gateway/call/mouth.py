"""Everything that a call says: the chat's replies and its own sentences, in one queue."""

import asyncio
from collections.abc import Callable

from gateway.agents.agent import MessageEnded, Notice, Text
from gateway.audio.playout import Playout
from gateway.call.models import Models
from gateway.call.reply import Reply, Spoken
from gateway.call.speaker import Speaker
from gateway.call.stopwatch import Stopwatch
from gateway.chats.chat import Changed, Chat, ChatEvent
from gateway.chats.store import State, Turn
from gateway.floor.events import Event, PhraseBegan, VoiceEnded
from gateway.speech.ear import for_the_ear
from signaling.line import Pcm


class Mouth:
    def __init__(
        self, chat: Chat, models: Models, stopwatch: Stopwatch, tell: Callable[[Event], None]
    ) -> None:
        self._chat, self._stopwatch, self._tell = chat, stopwatch, tell
        self.playout = Playout(self._began, self._ended)
        self.speaker = Speaker(models, self.playout, lambda phrase: self._lap(phrase, "voice"))
        # The replies that are still being written, by turn.
        self._writing: dict[int, Reply] = {}
        # The phrase that sounds, or the last one while its message goes on, and what the floor knows of it.
        self._current: Spoken | None = None
        self._current_text = ""
        self._dropped: Reply | None = None

    def pull(self) -> Pcm:
        self.speaker.wake()
        return self.playout.pull()

    def say(self, sentence: str) -> None:
        self._queue([Spoken(text=phrase.text) for phrase in for_the_ear(sentence)])

    def follow(self, turn: Turn, event: ChatEvent) -> None:
        now_s = asyncio.get_running_loop().time()
        if turn.id not in self._writing and isinstance(event, Text):
            self._writing[turn.id] = Reply(turn)
            self._stopwatch.lap(turn, "model")
            # A call that joins in mid-reply hears it from the start.
            event = Text(turn.reply)
        reply = self._writing.get(turn.id)
        match event:
            case Text(delta) if reply:
                self._queue(reply.write(delta, now_s))
            case MessageEnded() if reply:
                self._queue(reply.end_message())
            case Notice(sentence):
                # Half a phrase would hold up the queue until the model came back.
                self._queue(reply.end_message() if reply else [])
                self.say(sentence)
            case Changed() if turn.state is State.UNFINISHED:
                self._writing.pop(turn.id, None)
                self._remove(turn)
                if self._current and self._current.reply and self._current.reply.turn is turn:
                    self._current = None
                    self._tell(VoiceEnded())
            case Changed() if reply and turn.state in (State.DONE, State.FAILED):
                del self._writing[turn.id]
                if not reply.has_words:
                    self.say("The answer had nothing in it to read out.")
        self._keep_floor_told()

    def drop(self) -> None:
        """Discards the rest of the reply under way. Our own sentences go too: their moment has passed."""
        self._dropped = self._current.reply if self._current else None
        if self._dropped:
            self._cut(self._dropped)
        self._remove(None)
        self._current = None

    def bring_back(self) -> None:
        reply = self._dropped
        self.drop()
        phrases = reply.bring_back() if reply else []
        self.playout.queue.extendleft(reversed(phrases))
        if not phrases:
            self.say("That was all of it.")

    def hang_up(self) -> None:
        """Records that the caller heard no more of anything."""
        unheard = {phrase.reply.turn.id: phrase.reply for phrase in self.playout.queue if phrase.reply}
        for reply in ({turn.id: Reply(turn) for turn in self._chat.queue} | self._writing | unheard).values():
            self._cut(reply)
        self._current = None

    def _cut(self, reply: Reply) -> None:
        reply.cut_off(self._remove(reply.turn))
        self._store_heard(reply)

    def _remove(self, turn: Turn | None) -> list[Spoken]:
        queue = self.playout.queue
        removed = [phrase for phrase in queue if (phrase.reply and phrase.reply.turn) is turn]
        for phrase in removed:
            queue.remove(phrase)
        self.speaker.wake()
        return removed

    def _store_heard(self, reply: Reply) -> None:
        if reply.turn.heard != reply.heard and reply.turn.state is not State.UNFINISHED:
            reply.turn.heard = reply.heard
            self._chat.save(reply.turn)

    def _queue(self, phrases: list[Spoken]) -> None:
        self.playout.queue.extend(phrases)
        if phrases:
            self._lap(phrases[0], "opening")
        self.speaker.wake()

    def _began(self, phrase: Spoken) -> None:
        self._current, self._current_text = phrase, ""
        self._keep_floor_told()
        if phrase.reply and self._stopwatch.lap(phrase.reply.turn, "wait"):
            self._chat.save(phrase.reply.turn)

    def _ended(self, phrase: Spoken) -> None:
        if phrase.reply:
            phrase.reply.played(phrase)
            self._store_heard(phrase.reply)
        self._keep_floor_told()

    def _keep_floor_told(self) -> None:
        if not (phrase := self._current):
            return
        if not self.playout.queue and not (phrase.reply and phrase.reply.mid_message):
            self._current = None
            self._tell(VoiceEnded())
        elif not self._current_text or (phrase.whole and phrase.text != self._current_text):
            self._current_text = phrase.text
            self._tell(PhraseBegan(phrase.text))

    def _lap(self, phrase: Spoken, stage: str) -> None:
        if phrase.reply:
            self._stopwatch.lap(phrase.reply.turn, stage)
