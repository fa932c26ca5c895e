"""Calls with no audio, on audio time. The floor, the chats and the store are real, not the engines."""

import asyncio
import contextlib
import functools
import inspect

import numpy as np

from gateway.agents.registry import AgentRegistry
from gateway.call.call import Call
from gateway.call.events import SegmentBegan
from gateway.call.services import CallServices, Engines
from gateway.chats.chats import Chats, Projects
from gateway.chats.events import CallState
from gateway.chats.store import Store
from gateway.floor.events import SpeechBegan, SpeechPaused
from gateway.floor.options import TurnOptions
from gateway.replay.agents import ScriptedAgent
from gateway.replay.clock import InlineWorkers, run_on_audio_time
from gateway.replay.scenario import AgentSetup
from gateway.stt.transcripts import FinalTranscript, TranscriptionFailed
from gateway.stt.turn_detector import RuleTurnDetector
from gateway.tts.engine import Engine
from gateway.tts.fallback import FallbackTts
from signaling.line import FRAME_MS, FRAME_SAMPLES, RATE, Key
from signaling.media.pcm import silence

WORD_S = 0.3
# What the caller says to make the recognizer fail.
GARBLED = "~"
# Words with this in them are transcribed without it, as unsure.
MUMBLED = "%"


class ToneEngine(Engine):
    async def render(self, request, voice):
        seconds = WORD_S * len((await request.whole_text()).split()) / request.choice.rate
        request.add(np.full(round(seconds * RATE), 0.1, np.float32))


class Phone:
    """The caller's end. To the call it is the line, the VAD and the recognizer."""

    def __init__(self):
        self.now_ms, self.open = 0, True
        # The next frame comes this much later.
        self.late_s = 0
        self._edges, self._signals, self._words, self.segments = [], [], [], []
        self.states = []

    @property
    def heard(self):
        """Each phrase that began to play."""
        return [segment.text for segment in self.segments]

    async def says(self, text, then_s=0):
        self._edges.append(SpeechBegan(self.now_ms))
        self._words.append((self.now_ms, text))
        await asyncio.sleep(WORD_S * len(text.split()))
        self._edges.append(SpeechPaused(self.now_ms))
        await asyncio.sleep(then_s)

    async def hears(self, phrase, for_s=0):
        """Waits until a phrase with these words begins, and a while longer."""
        begun = len(self.segments)
        async with asyncio.timeout(120):
            while not any(phrase in text for text in self.heard[begun:]):
                await asyncio.sleep(0.02)
        await asyncio.sleep(for_s)

    def sends(self, signal):
        self._signals.append(Key(signal) if isinstance(signal, str) else signal)

    def observe(self, _, event):
        if isinstance(event, SegmentBegan):
            self.segments.append(event.segment)
        elif isinstance(event, CallState) and event.call == self.call.id:
            self.states.append(event.reason or event.state)

    async def frames(self):
        while self.open:
            late_s, self.late_s = self.late_s, 0
            await asyncio.sleep(FRAME_MS / 1000 + late_s)
            yield silence(FRAME_SAMPLES)

    def send(self, frame):
        pass

    def signals(self):
        signals, self._signals = self._signals, []
        return signals

    async def hang_up(self):
        self.open = False

    def hear(self, played, heard):
        self.now_ms += FRAME_MS
        return self.flush()

    def flush(self):
        edges, self._edges = self._edges, []
        return edges

    def stream(self, emit, workers, tasks):
        self._emit, self._tasks = emit, tasks
        return self

    def finalize(self, span, in_context, dictating):
        async def transcribe():
            await asyncio.sleep(0.15)
            text = " ".join(text for at_ms, text in self._words if span.start_ms <= at_ms < span.end_ms)
            if GARBLED in text:
                self._emit(TranscriptionFailed(span, "Broken."))
            else:
                self._emit(FinalTranscript(span, text.replace(MUMBLED, ""), unsure=MUMBLED in text))

        self._transcribing = self._tasks.create_task(transcribe())

    def resume(self, pause_ms):
        self._transcribing.cancel()


class Scene:
    """A gateway with two projects. `replies` are the agent's, as in a scenario file."""

    def __init__(self, folder, store):
        for name in ("billing", "website"):
            (folder / name).mkdir()
        self.replies, self.engine = [], ToneEngine()
        self.chats = Chats(store, AgentRegistry.of(self._new_agent), Projects([folder]))
        self.phones, self.tasks = [], asyncio.TaskGroup()

    def _new_agent(self, _):
        return ScriptedAgent(AgentSetup(replies=self.replies))

    @property
    def chat(self):
        return self.chats.for_project("billing")

    @property
    def turns(self):
        return self.chats.store.turns(self.chat.id)

    def new_phone(self, **services):
        workers, phone = InlineWorkers(0), Phone()
        tts = FallbackTts({"piper": self.engine}, ["piper"], workers)
        engines = Engines(None, phone, RuleTurnDetector(), tts, workers, workers)
        phone.call = Call(
            phone, self.chat, engines, CallServices(self.chats, TurnOptions(), **services), phone.observe
        )
        return phone

    async def dial(self, greeting_s=2, **services):
        phone = self.new_phone(**services)
        phone.ended = self.tasks.create_task(phone.call.run())
        self.phones.append(phone)
        await asyncio.sleep(greeting_s)
        return phone


def on_audio_time(test):
    """Runs an async test with a `Scene` as its first argument."""

    @functools.wraps(test)
    def run(tmp_path, monkeypatch, **arguments):
        monkeypatch.setattr("gateway.call.call.AudioInput", lambda _, phone: phone)

        async def play():
            with contextlib.closing(Store(tmp_path / ".db")) as store:
                scene = Scene(tmp_path, store)
                async with scene.chats.running(), scene.tasks:
                    await test(scene, **arguments)
                    for phone in scene.phones:
                        await phone.hang_up()

        run_on_audio_time(play())

    names = ["tmp_path", "monkeypatch", *list(inspect.signature(test).parameters)[1:]]
    del run.__wrapped__
    run.__signature__ = inspect.Signature(
        [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
    )
    return run
