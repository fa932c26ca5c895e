"""A real call that writes itself down as a scenario."""

import contextlib
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, cast

from gateway.base.workers import Workers
from gateway.call.call import LINE_TEST, Call
from gateway.call.services import CallServices, Engines
from gateway.chats.chat import Chat
from gateway.chats.events import ChatEvent, Removed
from gateway.chats.store import State, Turn
from gateway.floor.actions import Action, Ask, RunCommand
from gateway.floor.events import Event, HungUp, PhraseBegan
from gateway.language.en.grammar import Command, Intent, without_call_back
from gateway.replay.clock import LISTENING_MS
from gateway.replay.journal import NOTICE, Entry, Job, Kind
from gateway.replay.recording import Recording
from gateway.replay.scenario import CallSettings
from signaling.line import FRAME_MS, Line, Pcm, Signal

T = TypeVar("T")


class RecordedCall(Call):
    def __init__(
        self, line: Line, chat: Chat, models: Engines, office: CallServices, voice: str, folder: Path
    ) -> None:
        patience = chat.settings.patience or office.manners.patience
        settings = CallSettings(patience=patience, name=office.manners.name, voice=voice, chat=chat.name)
        self._recording = Recording(folder, settings)
        self._tap = _Tap(line, self._recording)
        self._began_at = time.time()
        self._turns: dict[int, Turn] = {}
        self._expected: list[str] = []
        self._answering: set[int] = set()
        self._asked_aloud: str | None = None
        timed = replace(
            models,
            listening=_TimedWorkers(models.listening, "listening", self._tap, self._recording),
            speaking=_TimedWorkers(models.speaking, "speaking", self._tap, self._recording),
        )
        super().__init__(self._tap, chat, timed, office, self._note_floor)
        self.mouth.say(NOTICE, repeatable=False)

    async def run(self) -> None:
        with contextlib.closing(self._recording), self.chat.listening(self._note_chat):
            await super().run()

    def _note_floor(self, _: int, what: Event | Action) -> None:
        match what:
            case Ask():
                self._asked_aloud = without_call_back(what.text)
            case RunCommand(Intent(Command.SWITCH), said=said):
                # It goes to the agent if the caller turns down each project that is offered.
                self._asked_aloud = said
            case HungUp():
                self._tap.listening = False
            case PhraseBegan() if not self._turns and LINE_TEST.startswith(what.text):
                self._note("no_model")

    def _note_chat(self, turn: Turn, event: ChatEvent) -> None:
        if turn.id not in self._turns:
            # A dictated note, and words that steer, are turns that never join the queue.
            queued = turn in self.chat.queue
            if isinstance(event, Removed) or not (queued or turn.created_at >= self._began_at):
                return
            self._turns[turn.id] = turn
            if turn.transcript == self._asked_aloud:
                self._asked_aloud = None
            elif queued:
                self._note("typed", turn.id, turn.transcript)
        if turn.state is State.RUNNING and turn.id not in self._answering:
            self._answering.add(turn.id)
            self._note("asked", turn.id, turn.transcript)
        if entry := Entry.of(self._tap.now_ms(), turn.id, event):
            self._recording.note(entry)
        if not turn.state.open and turn.id in self._answering:
            self._answering.remove(turn.id)
            self._note("done", turn.id)
        expected = [each.transcript for each in self._turns.values() if each.state is not State.UNFINISHED]
        if expected != self._expected:
            self._expected = expected
            self._recording.expect(expected)

    def _note(self, kind: Kind, turn: int = 0, text: str = "") -> None:
        self._recording.note(Entry(at_ms=self._tap.now_ms(), kind=kind, turn=turn, text=text))


class _Tap:
    def __init__(self, line: Line, recording: Recording) -> None:
        self._line, self._recording = line, recording
        self.listening = True
        self._frame_ms, self._frame_at_s = 0, time.monotonic()

    def now_ms(self) -> float:
        """Audio time. Between two frames it keeps things in order, however late the second one is."""
        since_ms = (time.monotonic() - self._frame_at_s) * 1000
        return round(self._frame_ms + 0.5 + (FRAME_MS - 1) * since_ms / (since_ms + FRAME_MS), 3)

    async def frames(self) -> AsyncIterator[Pcm]:
        async with contextlib.aclosing(cast(AsyncGenerator[Pcm], self._line.frames())) as frames:
            async for frame in frames:
                if self.listening:
                    self._frame_ms, self._frame_at_s = self._frame_ms + FRAME_MS, time.monotonic()
                    self._recording.received(frame)
                yield frame

    def send(self, frame: Pcm) -> None:
        self._line.send(frame)
        self._recording.sent(frame)

    def signals(self) -> list[Signal]:
        return self._line.signals()

    async def hang_up(self) -> None:
        await self._line.hang_up()


class _TimedWorkers:
    def __init__(self, workers: Workers, kind: Job, tap: _Tap, recording: Recording) -> None:
        self._workers, self._kind, self._tap, self._recording = workers, kind, tap, recording

    async def run(self, job: Callable[[], T], slack_s: float = 0) -> T:
        # A job that is cancelled must not end early in the replay either.
        began_ms, unfinished_ms = self._tap.now_ms(), LISTENING_MS
        try:
            result = await self._workers.run(job, slack_s)
            unfinished_ms = 0
            return result
        finally:
            ended_ms = self._tap.now_ms() + unfinished_ms
            self._recording.note(Entry(at_ms=ended_ms, kind=self._kind, began_ms=began_ms))
