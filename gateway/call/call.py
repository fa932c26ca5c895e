"""Joins one Line to one chat, and carries out what the floor decides."""

import asyncio
import contextlib
import logging
import secrets
from collections import deque
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any, cast

from gateway.call import reports
from gateway.call.approval_prompt import ApprovalPrompt
from gateway.call.chat_switcher import ChatSwitcher
from gateway.call.commands import CommandHandler
from gateway.call.input import AudioInput
from gateway.call.note_taker import NoteTaker
from gateway.call.output import SpeechOutput
from gateway.call.reader import Reader
from gateway.call.requests import Requests
from gateway.call.services import CallServices, Engines
from gateway.call.stopwatch import Stopwatch
from gateway.call.transcriber import Transcriber
from gateway.chats import events as news
from gateway.chats.chat import Chat
from gateway.chats.events import CallState, ChatEvent, EndReason
from gateway.chats.store import CallRow, Turn
from gateway.floor import actions, events
from gateway.floor.events import Event
from gateway.floor.floor import Floor
from gateway.language.errors import SpokenError
from gateway.stt.vocabulary import Vocabulary
from gateway.tts.text import say_name
from signaling.line import FRAME_MS, FRAME_SAMPLES, Key, Line, Pcm
from signaling.media.pcm import silence

log = logging.getLogger(__name__)

LINE_TEST = "No model is set up, so this is a line test. I will repeat what I hear."
# A phone needs this long to play what has already been sent.
_GOODBYE_TAIL_MS = 300
_GOODBYE_LIMIT_MS = 6000
# A shorter outage costs a syllable, and is not worth hearing a sentence again.
_TUNNEL_MS = 1500

# Is shown each event that the floor is told and each action that it takes, with the audio time.
Watch = Callable[[int, Event | actions.Action], None]


class Call:
    """Its clock is the line's frames, and its slow work runs on the workers that it is handed."""

    def __init__(
        self, line: Line, chat: Chat, models: Engines, office: CallServices, watch: Watch = lambda *_: None
    ) -> None:
        self.id, self.line = secrets.token_urlsafe(12), line
        self._office, self._watch = office, watch
        self._tasks = asyncio.TaskGroup()
        self._listener, self._stopwatch = AudioInput(models.silero), Stopwatch()
        self._reader = Reader(models, self._listener.excerpt, lambda: self.floor.takes_a_note)
        self.mouth = SpeechOutput(chat, models, self._stopwatch, self._tell)
        self._directory = ChatSwitcher(office, self.mouth, self._tell, self.move, self._ask_agent)
        self._approver = ApprovalPrompt(self.mouth, self._tell)
        self._operator = CommandHandler(self, office, self.mouth, self._directory, self._approver)
        self._requests = Requests(self.mouth, self._operator)
        self._notes = NoteTaker(self.mouth, self._tasks, self._tell)
        self.floor = Floor(office.manners)
        self._events: deque[Event] = deque()
        self._transcriber = Transcriber(self._reader, self._tasks, self._tell, self._requests.misheard)
        self._lost_ms = self._echoes = 0
        # Held for as long as the call is on its chat, and what is under way only for the caller's sake.
        self._on_chat = contextlib.ExitStack()
        self._errands: set[asyncio.Task[None]] = set()
        self._running = self._on_line = self._opened = self._offered = False
        # Its last words may still be with Whisper, but it holds no line.
        self.over = False
        self._patience = office.manners.patience
        self._goodbye: str | None = None
        self._reason: EndReason = "hung_up"
        self.mouth.say(f"Orderwire here, on {say_name(chat.name)}.", repeatable=False)

    @property
    def chat(self) -> Chat:
        return self.mouth.chat

    def end(self, goodbye: str, reason: EndReason) -> None:
        """Says why, then hangs up."""
        if not self._goodbye:
            self._goodbye, self._reason = goodbye, reason
            if not self._listener.now_ms and self._running:
                self._tasks.create_task(self.line.hang_up())

    def move(self, chat: Chat) -> None:
        if chat is not self.chat:
            with contextlib.suppress(SpokenError):
                chat.touch()
            self._operator.previous = self.chat.id
            self._leave(CallState(self.id, "moved", chat=chat.id))
            self.mouth.chat = chat
            self._join()
        origin = chat.row.origin
        where = f"the session {reports.titled(origin.title)}, in " if origin else ""
        self.mouth.say(f"We're on {where}{say_name(chat.name)}.")

    def _ask_agent(self, text: str) -> None:
        """For words that were taken for a command, and turned out to be none."""
        self._requests.ask(text, draft=False)

    def later(self, work: Coroutine[Any, Any, None], outlives_line: bool = False) -> None:
        """Runs work for the caller in the background. A failure is spoken, and a hang-up cancels it."""

        async def run() -> None:
            try:
                await work
            except Exception as error:
                failure = SpokenError.of(error)
                log.warning(failure.sentence)
                log.debug(failure.detail)
                self.mouth.say(failure.sentence)

        task = self._tasks.create_task(run())
        if not outlives_line:
            self._errands.add(task)
            task.add_done_callback(self._errands.discard)
        # A task that is cancelled before it starts never awaits it.
        task.add_done_callback(lambda _: work.close())

    async def run(self) -> None:
        try:
            async with self._tasks:
                self._running = True
                speaking = self._tasks.create_task(self.mouth.speaker.run())
                self.later(self._directory.look_around())
                await self._converse()
                if self._goodbye and self._listener.now_ms:
                    await self._say_goodbye(self._goodbye)
                self._running, self.over = False, True
                for task in (speaking, *self._errands):
                    task.cancel()
                await self.line.hang_up()
        finally:
            self._on_chat.close()
            # Only a fault leaves a draft open. It must not hold up the chat's queue.
            self._requests.withdraw()
            await self.line.hang_up()
        with contextlib.suppress(SpokenError):
            self.chat.store.add_call(CallRow(self._listener.now_ms, self._lost_ms, self._echoes))

    async def _converse(self) -> None:
        self._join()
        played = silence(FRAME_SAMPLES)
        async with contextlib.aclosing(cast(AsyncGenerator[Pcm], self.line.frames())) as frames:
            async for heard in frames:
                self._tell(*self._listener.hear(played, heard) or [events.Tick()])
                self._take_signals()
                self._attend()
                self.line.send(played := self.mouth.pull())
                if self._goodbye:
                    break
        if self._take_signals() and not self._goodbye:
            self._reason = "dropped"
        self._tell(*self._listener.flush(), events.HungUp())
        self._leave(CallState(self.id, "ended", self._reason))

    def _attend(self) -> None:
        """What depends on the chat's state as it is at each frame."""
        chat = self.chat
        # A call that was taken over needs a frame to record what it left unheard.
        if not self._opened and chat.calls == 1:
            self._opened = True
            if chat.settings.edit_mode and not chat.queue:
                self.mouth.say(
                    "Edit mode is on. Answer each change with approve, or refuse.", repeatable=False
                )
            self.mouth.say_what_is_owed()
            if not self._operator.previous:
                self.mouth.say_what_others_owe(self._office.chats)
        # Whatever was said after the offer would take its answer.
        if self._opened and not self._offered and not chat.queue and self.mouth.idle and self.floor.settled:
            self._offered = True
            self.later(self._directory.catch_up(asked=False))
        if chat.row.news and self.mouth.idle and not chat.running:
            self.mouth.say_news()
        if (patience := chat.settings.patience or self._office.manners.patience) != self._patience:
            self._patience = patience
            self._tell(events.PatienceSet(patience))
        self._approver.tick(self._listener.now_ms, self._opened and self.floor.settled)
        speaking = self.mouth.playout.queue and not self.mouth.playout.paused
        thinking = chat.queue and not chat.consent.pending and not self.floor.caller_speaks
        chat.set_call_state(
            CallState(self.id, "speaking" if speaking else "thinking" if thinking else "listening")
        )

    def _take_signals(self) -> bool:
        """Whether the line has been through a tunnel."""
        tunnel = False
        for signal in self.line.signals():
            if isinstance(signal, Key):
                self._tell(events.Pressed(signal.symbol))
                continue
            self._lost_ms += signal.lasted_ms
            if signal.lasted_ms >= _TUNNEL_MS:
                tunnel = True
                self.mouth.rewind(signal.lasted_ms)
        return tunnel

    def _join(self) -> None:
        chat = self.chat
        chat.announce(news.TakenOver())
        self._on_chat.enter_context(chat.in_a_call())
        self._on_chat.enter_context(chat.listening(self._follow))
        self._on_chat.enter_context(chat.watching(self._hear_news))
        self._on_line, self._opened, self._offered = True, False, False
        self._tell_if_busy()
        self.later(self._warm_agent(chat))
        self.later(self._learn_words(chat))

    def _leave(self, state: CallState) -> None:
        self._on_chat.close()
        self._on_line = False
        self.mouth.leave()
        self.chat.set_call_state(state)

    async def _say_goodbye(self, goodbye: str) -> None:
        self.mouth.drop()
        self.mouth.playout.play()
        self.mouth.say(goodbye)
        left_ms = _GOODBYE_LIMIT_MS
        async for _ in self.line.frames():
            self.line.send(self.mouth.pull())
            left_ms = (left_ms if self.mouth.playout.queue else min(left_ms, _GOODBYE_TAIL_MS)) - FRAME_MS
            if left_ms <= 0:
                return

    async def _warm_agent(self, chat: Chat) -> None:
        if not await chat.warm_for_a_call():
            self.mouth.say(LINE_TEST)
        self._tell_if_busy()

    async def _learn_words(self, chat: Chat) -> None:
        if words_file := self._office.words_file:
            vocabulary = await asyncio.to_thread(Vocabulary.of, chat.folder, words_file)
            if chat is self.chat:
                self._reader.vocabulary = vocabulary

    def _follow(self, turn: Turn, event: ChatEvent) -> None:
        self.mouth.follow(turn, event)
        if isinstance(event, news.Changed):
            self._tell_if_busy()

    def _hear_news(self, _: str, item: news.News) -> None:
        match item:
            case news.TakenOver():
                self.end("Another call has taken over this chat.", "taken_over")
            case news.Deleted():
                self.end("This chat has been deleted.", "hung_up")
            case news.KeyPressed(symbol) if not self._goodbye:
                self._tell(events.Pressed(symbol))

    def _tell_if_busy(self) -> None:
        busy = any(not turn.draft for turn in self.chat.queue)
        self._tell(events.ChatBusy(busy, self.chat.agent.can_roll_back))

    def _tell(self, *told: Event) -> None:
        """An action can cause further events. They wait until all the actions before them are done."""
        self._events.extend(told)
        if len(self._events) > len(told):
            return
        while self._events:
            now_ms, event = self._listener.now_ms, self._events[0]
            self._watch(now_ms, event)
            for action in self.floor.on(now_ms, event):
                self._watch(now_ms, action)
                try:
                    self._carry_out(action, event)
                except Exception as error:
                    self.mouth.say(SpokenError.of(error).sentence)
            self._events.popleft()

    def _carry_out(self, action: actions.Action, cause: Event) -> None:
        match action:
            case actions.Transcribe(span, in_context):
                self._transcriber.start(span, in_context)
            case actions.StopTranscribing(span):
                self._transcriber.stop(span)
            case actions.LookUp(order):
                self.later(self._directory.look_up(order), outlives_line=True)
            case actions.Ask(text, draft, speech_ended_ms):
                if turn := self._requests.ask(text, draft):
                    self._stopwatch.start(
                        turn, self._transcriber.stages_ms(speech_ended_ms, self._listener.now_ms)
                    )
                if not self._on_line:
                    self.mouth.leave()
            case actions.KeepUnfinished(text):
                if isinstance(cause, events.HungUp) or not self._on_line:
                    self._requests.honour_refusal(text)
                self._requests.keep_unfinished(text)
            case actions.Confirm():
                self._requests.confirm()
            case actions.Withdraw():
                self._requests.withdraw()
            case actions.Discard():
                self._requests.discard()
            case actions.Dictated():
                self._notes.take(action)
            case actions.RunCommand():
                self._operator.obey(action, by_key=isinstance(cause, events.Pressed))
            case actions.Pause():
                self.mouth.playout.pause()
            case actions.Play() if not self._goodbye:
                self.mouth.playout.play()
            case actions.DropReply() if not self._goodbye:
                self.mouth.drop()
            case actions.BringBack():
                self.mouth.bring_back()
            case actions.Cue():
                self._operator.cue(action)
            case actions.GiveUp():
                self._operator.say_goodbye("idle")
            case actions.IgnoreEcho():
                self._echoes += 1
