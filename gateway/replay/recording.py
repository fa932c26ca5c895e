"""Records a real call as a scenario, with the audio of both directions and a journal."""

import contextlib
import io
import json
import logging
import os
import tempfile
import time
import wave
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, cast

import numpy as np

from gateway.base.errors import StartError
from gateway.base.settings import toml_value
from gateway.base.workers import Workers
from gateway.call.call import Call
from gateway.call.events import CallEnded, CallEvent, NoModel
from gateway.call.services import CallServices, Engines
from gateway.chats.chat import Chat
from gateway.chats.events import AgentOutput, TurnEvent, TurnRemoved
from gateway.chats.turn import State, Turn
from gateway.floor.events import HungUp
from gateway.language.en.calls import RECORDED
from gateway.replay.clock import STT_MS
from gateway.replay.journal import Entry, Job, Kind, kind_and_text
from gateway.replay.scenario import CallSettings
from signaling.line import FRAME_MS, FRAME_SAMPLES, RATE, Line, Pcm, Signal
from signaling.media.pcm import silence

log = logging.getLogger(__name__)

T = TypeVar("T")

_SCENARIO = """\
about = {about}

[[caller]]
play = "caller.wav"
at_s = 0
hang_up = true

[settings]
{settings}
[agent]
journal = "journal.jsonl"

# The turns as the gateway took them. If it got them wrong, correct them and this call is a test.
[expect]
turns = [
{turns}]
"""


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise StartError(f"--record: cannot write to {folder}: {error.strerror}.") from None


class Recording:
    """A call's files. Each write is made at once, so a crash loses nothing. A failure ends only this."""

    def __init__(self, parent: Path, settings: CallSettings) -> None:
        self._settings = settings
        self._about = f"A call on {settings.chat}, {time.strftime('%Y-%m-%d at %H:%M')}"
        self._files = contextlib.ExitStack()
        self._open = True
        # The audio time of the last frame that was received, and when that was.
        self._frame_ms, self._frame_at_s = 0, time.monotonic()
        self._write(lambda: self._begin(parent))
        # A frame answers the one that has just ended, so this lines the two files up.
        self.sent(silence(FRAME_SAMPLES))
        self.expect([])

    def now_ms(self) -> float:
        """Audio time. Between two frames it keeps things in order, however late the second one is."""
        since_ms = (time.monotonic() - self._frame_at_s) * 1000
        return round(self._frame_ms + 0.5 + (FRAME_MS - 1) * since_ms / (since_ms + FRAME_MS), 3)

    def received(self, frame: Pcm) -> None:
        self._frame_ms, self._frame_at_s = self._frame_ms + FRAME_MS, time.monotonic()
        self._write(lambda: self._caller.writeframes(_sixteen_bits(frame)))

    def sent(self, frame: Pcm) -> None:
        self._write(lambda: self._gateway.writeframes(_sixteen_bits(frame)))

    def note(self, entry: Entry) -> None:
        line = json.dumps(entry.model_dump(exclude_defaults=True))
        self._write(lambda: self._journal.write(f"{line}\n".encode()))

    def expect(self, turns: Sequence[str]) -> None:
        settings = self._settings.model_dump(exclude_none=True)
        text = _SCENARIO.format(
            about=toml_value(self._about),
            settings="".join(f"{key} = {toml_value(value)}\n" for key, value in settings.items()),
            turns="".join(f"    {toml_value(turn)},\n" for turn in turns),
        )
        self._write(lambda: self._replace_scenario(text))

    def close(self) -> None:
        self._open = False
        with contextlib.suppress(OSError):
            self._files.close()

    def _write(self, write: Callable[[], object]) -> None:
        try:
            if self._open:
                write()
        except OSError as error:
            log.error("The recording stopped, and the call goes on without it: %s", error)
            self.close()

    def _begin(self, parent: Path) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d_%H%M%S_"), dir=parent))
        self._caller, self._gateway = self._wav("caller.wav"), self._wav("gateway.wav")
        self._journal = self._files.enter_context(self._create("journal.jsonl"))
        log.info("Recording the call in %s", self._folder)

    def _replace_scenario(self, text: str) -> None:
        with io.BufferedWriter(self._create("scenario.new")) as file:
            file.write(text.encode(errors="replace"))
        (self._folder / "scenario.new").replace(self._folder / "scenario.toml")

    def _create(self, name: str) -> io.FileIO:
        return io.FileIO(self._folder / name, "w", opener=lambda path, flags: os.open(path, flags, 0o600))

    def _wav(self, name: str) -> wave.Wave_write:
        """Each write brings its header up to date, so the file is whole at any moment."""
        writer = self._files.enter_context(wave.Wave_write(self._files.enter_context(self._create(name))))
        writer.setparams((1, 2, RATE, 0, "NONE", ""))
        return writer


def _sixteen_bits(frame: Pcm) -> bytes:
    """The exact inverse of how a file is read, so that the replay hears what the call heard."""
    return bytes(np.clip(np.round(frame * 32768), -32768, 32767).astype(np.int16).data)


def recorded_call(
    line: Line, chat: Chat, engines: Engines, services: CallServices, voice: str, folder: Path
) -> Call:
    patience = chat.settings.patience or services.options.patience
    settings = CallSettings(patience=patience, name=services.options.name, voice=voice, chat=chat.name)
    recording = Recording(folder, settings)
    tap = _Tap(line, recording)
    timed = replace(
        engines,
        stt_workers=_TimedWorkers(engines.stt_workers, "listening", recording),
        tts_workers=_TimedWorkers(engines.tts_workers, "speaking", recording),
    )
    call = Call(tap, chat, timed, services, _Recorder(chat, tap, recording))
    call.output.say(RECORDED, repeatable=False)
    return call


class _Recorder:
    """Journals what the first chat's agent does, and keeps the scenario's expected turns up to date."""

    def __init__(self, chat: Chat, tap: "_Tap", recording: Recording) -> None:
        self._chat, self._tap, self._recording = chat, tap, recording
        self._began_at = time.time()
        self._turns: dict[int, Turn] = {}
        self._expected: list[str] = []
        self._answering: set[int] = set()

    def __call__(self, _: int, event: CallEvent) -> None:
        match event:
            case HungUp():
                self._tap.listening = False
            case NoModel() if not self._turns:
                self._note("no_model")
            case TurnEvent(self._chat.id):
                self._note_turn(event.turn, event)
            case CallEnded():
                self._recording.close()

    def _note_turn(self, turn: Turn, event: TurnEvent) -> None:
        if turn.id not in self._turns:
            # A dictated note, and words that steer, are turns that never join the queue.
            queued, is_new = turn in self._chat.queue, turn.created_at >= self._began_at
            if isinstance(event, TurnRemoved) or not (queued or is_new):
                return
            self._turns[turn.id] = turn
            # The replay must be given any words that are not in the recorded audio.
            if queued and not (turn.aloud and is_new):
                self._note("typed", turn.transcript, turn.id)
        if turn.state is State.RUNNING and turn.id not in self._answering:
            self._answering.add(turn.id)
            self._note("asked", turn.transcript, turn.id)
        if isinstance(event, AgentOutput) and (entry := kind_and_text(event.output)):
            self._note(*entry, turn=turn.id)
        if not turn.state.open and turn.id in self._answering:
            self._answering.remove(turn.id)
            self._note("done", turn=turn.id)
        expected = [each.transcript for each in self._turns.values() if each.state is not State.UNFINISHED]
        if expected != self._expected:
            self._expected = expected
            self._recording.expect(expected)

    def _note(self, kind: Kind, text: str = "", turn: int = 0) -> None:
        self._recording.note(Entry(at_ms=self._recording.now_ms(), kind=kind, turn=turn, text=text))


class _Tap:
    """A Line that records the frames of another."""

    def __init__(self, line: Line, recording: Recording) -> None:
        self._line, self._recording = line, recording
        # The frames that come during the goodbye are not heard by the call, so they are not recorded.
        self.listening = True

    async def frames(self) -> AsyncIterator[Pcm]:
        async with contextlib.aclosing(cast(AsyncGenerator[Pcm], self._line.frames())) as frames:
            async for frame in frames:
                if self.listening:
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
    """Workers that journal when each job began and ended."""

    def __init__(self, workers: Workers, kind: Job, recording: Recording) -> None:
        self._workers, self._kind, self._recording = workers, kind, recording

    async def run(self, job: Callable[[], T], slack_s: float = 0) -> T:
        # A job that is cancelled must not end early in the replay either.
        began_ms, unfinished_ms = self._recording.now_ms(), STT_MS
        try:
            result = await self._workers.run(job, slack_s)
            unfinished_ms = 0
            return result
        finally:
            ended_ms = self._recording.now_ms() + unfinished_ms
            self._recording.note(Entry(at_ms=ended_ms, kind=self._kind, began_ms=began_ms))
