"""A call that notes in an Outcome what its floor does and when its voice sounds."""

from gateway.call.call import Call
from gateway.call.reply import Segment
from gateway.call.services import CallServices, Engines
from gateway.chats.chat import Chat
from gateway.chats.events import ChatEvent
from gateway.chats.store import Turn
from gateway.floor.actions import Action, Ask, BringBack, DropReply, Pause, Play
from gateway.floor.events import ChatBusy, Event, PhraseBegan, Tick, VoiceEnded
from gateway.replay.outcome import Asked, Outcome, Stretch
from signaling.line import FRAME_MS, Line


class WatchedCall(Call):
    def __init__(
        self, line: Line, chat: Chat, models: Engines, office: CallServices, outcome: Outcome
    ) -> None:
        super().__init__(line, chat, models, office, self._note)
        self._outcome = outcome
        self._sounding: Stretch | None = None
        self._paused: Stretch | None = None
        self._phrase: Segment | None = None
        self._asking: Asked | None = None
        self._chat_busy = ChatBusy(False)
        self._chats = office.chats

    async def run(self) -> None:
        with self._chats.listening(self._note_turn):
            await super().run()

    @property
    def busy(self) -> bool:
        working = self.chat.queue and not self.chat.consent.pending
        return bool(self._sounding or self.mouth.playout.queue or working)

    @property
    def settled(self) -> bool:
        """The floor has nothing left to decide."""
        return self.floor.settled

    def has_ended(self, stretch: Stretch) -> bool:
        """Whether no more is to come of what this is a stretch of."""
        under_way = self._sounding or self._paused
        if under_way and under_way.turn == stretch.turn:
            return False
        return all(turn.id != stretch.turn for turn in self.chat.queue)

    def _note(self, now_ms: int, what: Event | Action) -> None:
        if self._sounding:
            self._sounding.end_ms = now_ms
        match what:
            case Tick():
                return
            case ChatBusy():
                if what == self._chat_busy:
                    return
                self._chat_busy = what
            case Ask():
                self._asking = Asked(now_ms, what.speech_ended_ms)
            case PhraseBegan():
                self._note_phrase(now_ms, what.text)
            case Pause() if self._sounding:
                self._outcome.pauses_ms.append(now_ms)
                self._sounding, self._paused = None, self._sounding
            case Play() if self._paused and self.mouth.playout.queue:
                self._sound(now_ms, self._paused.turn)
            case DropReply() if self._sounding or self._paused:
                self._outcome.interruptions_ms.append(now_ms)
                self._sounding = self._paused = None
            case VoiceEnded() | BringBack():
                self._sounding = self._paused = None
            case Play() if not self.mouth.playout.queue:
                self._sounding = self._paused = None
        self._outcome.timeline.append((now_ms, what))

    def _note_phrase(self, now_ms: int, text: str) -> None:
        """A phrase that began before it was whole is told again, even during a pause."""
        phrase = self.mouth.playout.queue[0] if self.mouth.playout.queue else None
        under_way = self._sounding or self._paused
        if under_way and (not phrase or phrase is self._phrase):
            under_way.phrases[-1:] = [text]
        else:
            self._sound(now_ms, phrase.reply.turn.id if phrase and phrase.reply else None).phrases.append(
                text
            )
        self._phrase = phrase

    def _sound(self, now_ms: int, turn: int | None) -> Stretch:
        if not self._sounding or self._sounding.turn != turn:
            self._sounding, self._paused = Stretch(now_ms, now_ms + FRAME_MS, turn, []), None
            self._outcome.stretches.append(self._sounding)
        return self._sounding

    def _note_turn(self, turn: Turn, _: ChatEvent) -> None:
        if self._asking and turn.id not in self._outcome.asked and turn in self.chat.queue:
            self._outcome.asked[turn.id], self._asking = self._asking, None
