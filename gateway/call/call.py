"""Joins one Line to one chat, and carries out what the floor decides."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable

from gateway.audio import cues
from gateway.call.listener import Listener
from gateway.call.models import Models
from gateway.call.mouth import Mouth
from gateway.call.stopwatch import Stopwatch
from gateway.chats.chat import Changed, Chat, ChatEvent
from gateway.chats.store import State, Turn
from gateway.errors import SpokenError
from gateway.floor import actions
from gateway.floor.events import ChatBusy, Event, HungUp, Span, Tick, TranscriptionFailed
from gateway.floor.floor import Floor
from gateway.floor.manners import Manners
from gateway.speech.ear import say_name
from signaling.line import FRAME_MS, FRAME_SAMPLES, Line
from signaling.media.pcm import silence

log = logging.getLogger(__name__)

LINE_TEST = "No model is set up, so this is a line test. I will repeat what I hear."
# A phone needs this long to play what has already been sent.
_GOODBYE_TAIL_MS = 300
_GOODBYE_LIMIT_MS = 6000

# Is shown each event that the floor is told and each action that it takes, with the audio time.
Watch = Callable[[int, Event | actions.Action], None]


class Call:
    """Its clock is the line's frames, and its slow work runs on the workers that it is handed."""

    def __init__(
        self, line: Line, chat: Chat, models: Models, manners: Manners, watch: Watch = lambda *_: None
    ) -> None:
        self.line, self.chat = line, chat
        self._floor = Floor(manners)
        self._watch = watch
        self._listener = Listener(models)
        self._stopwatch = Stopwatch()
        self._mouth = Mouth(chat, models, self._stopwatch, self._tell)
        self._tasks = asyncio.TaskGroup()
        self._events: deque[Event] = deque()
        self._transcribing: dict[Span, asyncio.Task[None]] = {}
        # The last transcript's end of audio, and how long Whisper took over it.
        self._transcribed_ms = self._whisper_ms = 0
        self._draft: Turn | None = None
        self._goodbye: str | None = None
        self._on_line = True
        self._speaking: asyncio.Task[None] | None = None
        self.say(f"Orderwire here, on {say_name(chat.name)}.")

    def say(self, sentence: str) -> None:
        """Queues a sentence of the gateway's own. The greeting is always first."""
        self._mouth.say(sentence)

    def end(self, goodbye: str) -> None:
        """Says why, then hangs up."""
        self._goodbye = goodbye
        if not self._listener.now_ms and self._speaking:
            self._tasks.create_task(self.line.hang_up())

    async def run(self) -> None:
        self.chat.calls += 1
        try:
            async with self._tasks:
                self._speaking = self._tasks.create_task(self._mouth.speaker.run())
                self._tasks.create_task(self._warm_agent())
                await self._converse()
                if self._goodbye and self._listener.now_ms:
                    await self._say_goodbye(self._goodbye)
                self._speaking.cancel()
                self._speaking = None
                await self.line.hang_up()
        finally:
            self.chat.calls -= 1
            # Only a fault leaves a draft open. It must not hold up the chat's queue.
            if self._draft and self._draft.draft:
                self.chat.withdraw(self._draft)
            await self.line.hang_up()

    async def _converse(self) -> None:
        with self.chat.listening(self._follow):
            self._tell_if_busy()
            played = silence(FRAME_SAMPLES)
            async for heard in self.line.frames():
                self._tell(*self._listener.hear(played, heard) or [Tick()])
                self.line.send(played := self._mouth.pull())
                if self._goodbye:
                    break
            self._tell(*self._listener.flush(), HungUp())
        self._mouth.hang_up()
        self._on_line = False

    async def _say_goodbye(self, goodbye: str) -> None:
        self._mouth.drop()
        self._mouth.playout.play()
        self._mouth.say(goodbye)
        left_ms = _GOODBYE_LIMIT_MS
        async for _ in self.line.frames():
            self.line.send(self._mouth.pull())
            left_ms = (left_ms if self._mouth.playout.queue else min(left_ms, _GOODBYE_TAIL_MS)) - FRAME_MS
            if left_ms <= 0:
                return

    async def _warm_agent(self) -> None:
        try:
            if not await self.chat.warm():
                self._mouth.say(LINE_TEST)
        except SpokenError as error:
            log.warning(error.sentence)
            log.debug(error.detail)
            self._mouth.say(error.sentence)

    def _follow(self, turn: Turn, event: ChatEvent) -> None:
        self._mouth.follow(turn, event)
        if isinstance(event, Changed):
            self._tell_if_busy()

    def _tell_if_busy(self) -> None:
        self._tell(ChatBusy(any(not turn.draft for turn in self.chat.queue)))

    def _tell(self, *events: Event) -> None:
        """An action can cause further events. They wait until all the actions before them are done."""
        self._events.extend(events)
        if len(self._events) > len(events):
            return
        while self._events:
            now_ms, event = self._listener.now_ms, self._events[0]
            self._watch(now_ms, event)
            for action in self._floor.on(now_ms, event):
                self._watch(now_ms, action)
                try:
                    self._carry_out(action)
                except SpokenError as error:
                    self._mouth.say(error.sentence)
            self._events.popleft()

    def _carry_out(self, action: actions.Action) -> None:
        match action:
            case actions.Transcribe(span):
                self._transcribing[span] = self._tasks.create_task(self._transcribe(span))
            case actions.StopTranscribing(span) if span in self._transcribing:
                self._transcribing.pop(span).cancel()
            case actions.Ask(text, draft, speech_ended_ms):
                withdrawn, self._draft = self._draft, None
                turn = self.chat.submit(text, draft=draft, replaces=withdrawn)
                self._draft = turn if draft else None
                turn.heard = None if self._on_line else ""
                pause_ms = self._transcribed_ms - speech_ended_ms
                held_ms = max(0, self._listener.now_ms - self._transcribed_ms - self._whisper_ms)
                self._stopwatch.start(turn, {"pause": pause_ms, "whisper": self._whisper_ms, "held": held_ms})
            case actions.KeepUnfinished(text):
                withdrawn, self._draft = self._draft, None
                self.chat.submit(text, State.UNFINISHED, replaces=withdrawn)
            case actions.Confirm() if self._draft:
                self.chat.confirm(self._draft)
                self._draft = None
            case actions.Withdraw() if self._draft:
                self.chat.withdraw(self._draft)
            case actions.Pause():
                self._mouth.playout.pause()
            case actions.Play() if not self._goodbye:
                self._mouth.playout.play()
            case actions.DropReply() if not self._goodbye:
                self._mouth.drop()
            case actions.BringBack():
                self._mouth.bring_back()
            case actions.Cue():
                self._mouth.playout.cue(cues.WORKING)

    async def _transcribe(self, span: Span) -> None:
        began_s = asyncio.get_running_loop().time()
        try:
            result: Event = await self._listener.transcribe(span)
        except Exception:
            log.exception("Whisper failed")
            result = TranscriptionFailed(span)
        self._transcribed_ms = span.end_ms
        self._whisper_ms = round((asyncio.get_running_loop().time() - began_s) * 1000)
        del self._transcribing[span]
        self._tell(result)
        if isinstance(result, TranscriptionFailed):
            self._mouth.say("I could not make that out, so please say it again.")
