"""One call: moves its frames, tells the floor what happens, and hands each decision to the part that acts."""

import asyncio
import contextlib
import logging
import secrets
from collections import deque
from collections.abc import AsyncGenerator, Coroutine
from enum import Enum, auto
from typing import Any, cast

from gateway.call.backlog import Backlog
from gateway.call.chat_switcher import ChatSwitcher
from gateway.call.commands import CommandHandler
from gateway.call.events import CallEnded, CallEvent, Focused, NoModel, Observer, OutputEvent
from gateway.call.focus import CallChats
from gateway.call.input import AudioInput
from gateway.call.output import SpeechOutput
from gateway.call.prompts import ApprovalPrompt, YesNoPrompt
from gateway.call.services import CallServices, Engines
from gateway.call.stopwatch import Stopwatch
from gateway.call.submitter import NoteTaker, TurnSubmitter
from gateway.chats import events as chat_events
from gateway.chats.chat import Chat
from gateway.chats.events import CallState, ChatEvent, EndReason
from gateway.chats.store import CallRow
from gateway.floor import actions, events
from gateway.floor.actions import Action, FloorState
from gateway.floor.events import Event
from gateway.floor.floor import Floor
from gateway.language.en import calls as sentences
from gateway.language.errors import SpokenError
from gateway.stt.transcripts import Transcript, TranscriptionFailed
from gateway.stt.vocabulary import Vocabulary
from gateway.tts.text import say_name
from signaling.line import FRAME_MS, FRAME_SAMPLES, Key, Line, Pcm
from signaling.media.pcm import silence

log = logging.getLogger(__name__)

# A phone needs this long to play what has already been sent.
_GOODBYE_TAIL_MS = 300
_GOODBYE_LIMIT_MS = 6000
# A shorter outage costs a syllable, and is not worth hearing a sentence again.
_LONG_OUTAGE_MS = 1500


class Phase(Enum):
    NEW = auto()
    # It runs and has joined its chat, but no frame has come yet.
    CONNECTING = auto()
    TALKING = auto()
    # It has left its chat, and may be saying goodbye.
    LEAVING = auto()
    # It holds no line, although its last words may still be with the recognizer.
    OVER = auto()


class Call:
    """Joins a line to a chat. Its clock is the line's frames, and slow work runs on the engines' workers."""

    def __init__(
        self,
        line: Line,
        chat: Chat,
        engines: Engines,
        services: CallServices,
        observer: Observer = lambda *_: None,
    ) -> None:
        self.id, self.line, self.services = secrets.token_urlsafe(12), line, services
        self.phase, self.chats = Phase.NEW, CallChats(chat)
        self._observer, self._turn_detector = observer, engines.turn_detector
        self._tasks, self._stopwatch = asyncio.TaskGroup(), Stopwatch()
        self._stt = engines.stt.stream(self._on_transcript, engines.stt_workers, self._tasks)
        self._input = AudioInput(engines.vad, self._stt)
        self._floor, self._floor_state = Floor(services.options), FloorState.SETTLED
        self.output = output = SpeechOutput(self.chats, engines, self._stopwatch, self._on_output)
        self.submitter = TurnSubmitter(self.chats, output, services.can_ring)
        self._notes = NoteTaker(self.chats, output, self._tasks)
        self.yes_no = YesNoPrompt(output)
        self.approval_prompt = ApprovalPrompt(self.chats, output, self.tell_floor, self._update_soon)
        self.switcher, self._commands = ChatSwitcher(self), CommandHandler(self)
        self.backlog = Backlog(self.chats, services.chats, output, self.switcher.offer_to_catch_up)
        # The floor's inbox. None while it is not being worked through.
        self._inbox: deque[Event] | None = None
        self._update_due: asyncio.Handle | None = None
        # Held for as long as the call is on the chat in focus.
        self._on_chat = contextlib.ExitStack()
        # Background work that a hang-up cancels.
        self._caller_tasks: set[asyncio.Task[None]] = set()
        # Set once the gateway has decided to end the call.
        self._goodbye: str | None = None
        self._reason: EndReason = "hung_up"
        self._lost_ms = self._echoes = 0
        output.say(sentences.GREETING.format(project=say_name(chat.name)), repeatable=False)

    async def run(self) -> None:
        try:
            with self.services.chats.bus.subscribe(self._observe):
                async with self._tasks:
                    self.phase = Phase.CONNECTING
                    synthesizing = self._tasks.create_task(self.output.synthesizer.run())
                    self.later(self.switcher.load_projects())
                    await self._converse()
                    if self._goodbye and self._input.now_ms:
                        await self._say_goodbye(self._goodbye)
                    self.phase = Phase.OVER
                    for task in (synthesizing, *self._caller_tasks):
                        task.cancel()
                    await self.line.hang_up()
        finally:
            # After a fault, it may still be on its chat, with a draft open that would hold up the queue.
            self._on_chat.close()
            self.submitter.withdraw()
            if self.phase in (Phase.CONNECTING, Phase.TALKING):
                self.chats.focus.set_call_state(CallState(self.chats.focus.id, self.id, "ended", "dropped"))
            self.phase = Phase.OVER
            self.approval_prompt.close()
            self._observe(CallEnded())
            await self.line.hang_up()
        with contextlib.suppress(SpokenError):
            self.services.chats.store.add_call(CallRow(self._input.now_ms, self._lost_ms, self._echoes))

    def end(self, goodbye: str, reason: EndReason) -> None:
        """Says why, then hangs up."""
        if not self._goodbye:
            self._goodbye, self._reason = goodbye, reason
            if self.phase is Phase.CONNECTING:
                self._tasks.create_task(self.line.hang_up())

    def move(self, chat: Chat) -> None:
        """Puts another chat in focus, and says where the call now is."""
        if chat is not (left := self.chats.focus):
            with contextlib.suppress(SpokenError):
                chat.touch()
            self._leave(CallState(left.id, self.id, "moved", moved_to=chat.id))
            self.chats.turn_to(chat)
            self._join()
        origin = chat.row.origin
        self.output.say(sentences.now_on(say_name(chat.name), origin.title if origin else None))

    def later(self, work: Coroutine[Any, Any, None], outlives_line: bool = False) -> None:
        """Runs work for the caller in the background. A failure is spoken, and a hang-up cancels it."""

        async def run() -> None:
            try:
                await work
            except Exception as error:
                failure = SpokenError.of(error)
                log.warning(failure.sentence)
                log.debug(failure.detail)
                self.output.say(failure.sentence)

        task = self._tasks.create_task(run())
        if not outlives_line:
            self._caller_tasks.add(task)
            task.add_done_callback(self._caller_tasks.discard)
        # A task that is cancelled before it starts never awaits its coroutine.
        task.add_done_callback(lambda _: work.close())

    def tell_floor(self, *told: Event) -> None:
        """Gives the floor events, and carries out its actions.

        An action can cause further events. Those wait until all the actions before them are done.
        """
        if self._inbox is not None:
            self._inbox.extend(told)
            return
        self._inbox = deque(told)
        try:
            while self._inbox:
                self._observe(event := self._inbox.popleft())
                for action in self._floor.on(self._input.now_ms, event):
                    self._observe(action)
                    try:
                        self._carry_out(action)
                    except Exception as error:
                        self.output.say(SpokenError.of(error).sentence)
                    self._update_soon()
        finally:
            self._inbox = None

    async def _converse(self) -> None:
        self._join()
        played = silence(FRAME_SAMPLES)
        async with contextlib.aclosing(cast(AsyncGenerator[Pcm], self.line.frames())) as frames:
            async for heard in frames:
                if self.phase is Phase.CONNECTING:
                    self.phase = Phase.TALKING
                    self._update()
                self.tell_floor(*self._input.hear(played, heard) or [events.Tick()])
                self._take_signals()
                self.line.send(played := self.output.pull(self._input.now_ms))
                if self._goodbye:
                    break
        if self._take_signals() and not self._goodbye:
            self._reason = "dropped"
        self.tell_floor(*self._input.flush(), events.HungUp())
        self.phase = Phase.LEAVING
        self._leave(CallState(self.chats.focus.id, self.id, "ended", self._reason))

    def _take_signals(self) -> bool:
        """Handles the line's keys and outages. Gives whether there was a long outage."""
        long_outage = False
        for signal in self.line.signals():
            if isinstance(signal, Key):
                self.tell_floor(events.Pressed(signal.symbol))
                continue
            self._lost_ms += signal.lasted_ms
            if signal.lasted_ms >= _LONG_OUTAGE_MS:
                long_outage = True
                self.output.rewind(signal.lasted_ms)
        return long_outage

    async def _say_goodbye(self, goodbye: str) -> None:
        self.output.interrupt()
        self.output.playout.play()
        self.output.say(goodbye)
        left_ms = _GOODBYE_LIMIT_MS
        async for _ in self.line.frames():
            self.line.send(self.output.pull(self._input.now_ms))
            left_ms = (left_ms if self.output.playout.queue else min(left_ms, _GOODBYE_TAIL_MS)) - FRAME_MS
            if left_ms <= 0:
                return

    def _join(self) -> None:
        chat = self.chats.focus
        chat.bus.publish(chat_events.TakenOver(chat.id))
        self._on_chat.enter_context(chat.in_a_call())
        self._on_chat.enter_context(chat.bus.subscribe(self._on_chat_event, chat.id))
        self._observe(Focused(chat))
        self.backlog.focus_changed()
        self._tell_busy()
        self._tell_patience()
        self.approval_prompt.approval_changed()
        self.later(self._warm_agent(chat))
        self.later(self._learn_vocabulary(chat))

    def _leave(self, state: CallState) -> None:
        self._on_chat.close()
        self.output.leave()
        self.chats.focus.set_call_state(state)

    async def _warm_agent(self, chat: Chat) -> None:
        if not await chat.runner.warm_for_a_call():
            self._observe(NoModel())
            self.output.say(sentences.LINE_TEST)
        self._tell_busy()

    async def _learn_vocabulary(self, chat: Chat) -> None:
        if words_file := self.services.words_file:
            vocabulary = await asyncio.to_thread(Vocabulary.of, chat.folder, words_file)
            if chat is self.chats.focus:
                self._stt.vocabulary = vocabulary

    def _observe(self, event: CallEvent) -> None:
        self._observer(self._input.now_ms, event)

    def _on_transcript(self, transcript: Transcript) -> None:
        self._stopwatch.transcribed()
        self.tell_floor(transcript)
        if isinstance(transcript, TranscriptionFailed):
            self.submitter.transcription_failed(transcript.detail)

    def _on_output(self, event: OutputEvent | Event) -> None:
        if isinstance(event, OutputEvent):
            self._observe(event)
            self._update_soon()
        else:
            self.tell_floor(event)

    def _on_chat_event(self, event: ChatEvent) -> None:
        if isinstance(event, chat_events.TurnEvent):
            self.output.follow(event)
        match event:
            case chat_events.AgentOutput() | chat_events.Speaking():
                return
            case chat_events.TurnChanged():
                self._tell_busy()
            case chat_events.ApprovalChanged():
                self.approval_prompt.approval_changed()
            case chat_events.ChatUpdated():
                self._tell_patience()
            case chat_events.TakenOver():
                self.end(sentences.TAKEN_OVER, "taken_over")
            case chat_events.ChatDeleted():
                self.end(sentences.CHAT_DELETED, "hung_up")
            case chat_events.KeyPressed(symbol=symbol) if not self._goodbye:
                self.tell_floor(events.Pressed(symbol))
        self._update_soon()

    def _tell_busy(self) -> None:
        self.tell_floor(events.ChatBusy(self.chats.focus.busy, self.chats.focus.agent.can_roll_back))

    def _tell_patience(self) -> None:
        patience = self.chats.focus.settings.patience or self.services.options.patience
        self.tell_floor(events.PatienceSet(patience))

    def _update_soon(self) -> None:
        """Schedules `_update` for when the change under way is complete, so that it sees no half of one."""
        self._update_due = self._update_due or asyncio.get_running_loop().call_soon(self._update)

    def _update(self) -> None:
        """Says what has been waiting for a gap in the talk, and publishes what the call is doing."""
        self._update_due = None
        if self.phase is not Phase.TALKING or self._goodbye:
            return
        chat, playout = self.chats.focus, self.output.playout
        settled = self._floor_state is FloorState.SETTLED
        self.backlog.advance(settled)
        if settled and self.backlog.begun:
            self.approval_prompt.ask_if_due()
        if playout.queue and not playout.paused:
            chat.set_call_state(CallState(chat.id, self.id, "speaking"))
        elif chat.queue and not chat.approvals.pending and self._floor_state is not FloorState.CALLER_SPEAKS:
            chat.set_call_state(CallState(chat.id, self.id, "thinking"))
        else:
            chat.set_call_state(CallState(chat.id, self.id, "listening"))

    def _carry_out(self, action: Action) -> None:
        match action:
            case actions.StateChanged(state):
                self._floor_state = state
            case actions.Transcribe(span, in_context, dictating):
                self._stopwatch.transcribing(span)
                self._stt.finalize(span, in_context, dictating)
            case actions.KeepTranscribing(pause_ms):
                self._stt.resume(pause_ms)
            case actions.ScoreTurnEnd(turn_so_far):
                self.tell_floor(events.TurnEndScored(turn_so_far, self._turn_detector.score(turn_so_far)))
            case actions.LookUp(intent):
                self.later(self.switcher.look_up(intent), outlives_line=True)
            case actions.Ask(request, draft, speech_ended_ms, replaces):
                if turn := self.submitter.ask(request, draft, replaces):
                    self._stopwatch.start(self.chats.focus, turn, speech_ended_ms, self._input.now_ms)
                # Last words that were transcribed after the hang-up: their reply is owed to the next call.
                if self.phase in (Phase.LEAVING, Phase.OVER):
                    self.output.leave()
            case actions.KeepUnfinished(text, replaces):
                self.submitter.keep_unfinished(text, replaces)
            case actions.Commit(request):
                self.submitter.commit(request)
            case actions.Withdraw():
                self.submitter.withdraw()
            case actions.Discard():
                self.submitter.discard()
            case actions.Dictated():
                self._notes.update(action)
            case actions.RunCommand():
                self._commands.run(action)
            case actions.Pause():
                self.output.playout.pause()
            case actions.Play() if not self._goodbye:
                self.output.playout.play()
            case actions.DropReply() if not self._goodbye:
                self.output.interrupt()
            case actions.BringBack():
                self._commands.go_on()
            case actions.Cue():
                self._commands.cue(action)
            case actions.GiveUp():
                self._commands.say_goodbye("idle")
            case actions.IgnoreEcho():
                self._echoes += 1
