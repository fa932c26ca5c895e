"""Plays scenarios through the real call, on audio time."""

import asyncio
import contextlib
import functools
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from gateway.agents.agent import Agent
from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.call.services import CallServices
from gateway.chats.chat import Chat
from gateway.chats.chats import Chats
from gateway.chats.projects import Projects
from gateway.chats.seat import Agency
from gateway.chats.store import State, Store
from gateway.floor.manners import TurnOptions
from gateway.loading import load_engines, pi_setup
from gateway.replay.caller import Caller
from gateway.replay.clock import LISTENING_MS, SPEAKING_MS, InlineWorkers, run_on_audio_time, sleep_until
from gateway.replay.journal import NOTICE, Journal
from gateway.replay.line import SimulatedLine
from gateway.replay.outcome import Outcome
from gateway.replay.real_agent import real_agent
from gateway.replay.remembering_voice import RememberingVoice
from gateway.replay.scenario import AgentSetup, Said, Scenario
from gateway.replay.scripted_agent import ScriptedAgent
from gateway.replay.sounds import samples_of, spoken
from gateway.replay.watched_agent import WatchedAgent
from gateway.replay.watched_call import WatchedCall
from gateway.stt.whisper.second_model import load_second
from gateway.tts.fallback import FallbackTts
from gateway.tts.piper.files import voice_folder
from gateway.tts.piper.model import PiperModel
from gateway.tts.piper.voices import PiperVoices
from signaling.line import Pcm
from signaling.media.pcm import silence

# How long the gateway may go on after the caller's last sound, beyond the time that a script needs.
_SPARE_S, _UNSCRIPTED_S = 45, 600
_SLOWEST_SPEECH_WORDS_PER_S = 1.5


class Player:
    """Loads the models once, for any number of calls. Use it from a thread with no running loop."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._models = load_engines(settings, InlineWorkers(LISTENING_MS), InlineWorkers(SPEAKING_MS))
        load_second(self._models.whisper, settings.whisper_model, settings.whisper_second_model)
        self._voices: dict[str, PiperModel] = {}
        self._spoken = functools.lru_cache(256)(lambda name, text: spoken(self._voice(name), text))

    def play(self, scenario: Scenario) -> Outcome:
        """Raises StartError where something that the scenario names cannot be used."""
        setup, journal = scenario.agent, Journal(scenario.agent.journal)
        with contextlib.ExitStack() as stack:
            agent: Agent = journal if setup.journal else ScriptedAgent(setup)
            if setup.real:
                agent = stack.enter_context(real_agent(pi_setup(self._settings), setup))
            store = stack.enter_context(contextlib.closing(Store(":memory:")))
            # A dictated note needs a folder to go to.
            projects = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="orderwire-"))).resolve()
            outcome = Outcome()
            watched = WatchedAgent(agent, outcome)
            chats = Chats(store, Agency(lambda _: watched), Projects([projects]))
            settings = scenario.settings
            for name in (settings.chat, *settings.other_projects):
                (projects / _folder_name(name)).mkdir(exist_ok=True)
            row = store.default_chat(settings.chat, projects / _folder_name(settings.chat))
            store.save_chat(replace(row, settings={"edit_mode": settings.edit_mode}))

            async def play() -> None:
                async with chats.running():
                    office = CallServices(chats, TurnOptions(settings.patience, settings.name))
                    await self.call(scenario, office, outcome, journal)

            try:
                run_on_audio_time(play())
            except* StartError as errors:
                raise errors.exceptions[0] from None
            outcome.notes = [note.read_text() for note in sorted(projects.glob("*/docs/notes/*"))]
            return outcome

    def sound(self, said: Said) -> Pcm:
        samples = self._spoken(said.voice, said.say) if said.play is None else samples_of(said.play)
        return samples * np.float32(said.gain)

    def _voice(self, name: str) -> PiperModel:
        if name not in self._voices:
            self._voices[name] = RememberingVoice(voice_folder(name))
        return self._voices[name]

    async def call(
        self, scenario: Scenario, office: CallServices, outcome: Outcome, journal: Journal | None = None
    ) -> None:
        """Calls the office's most recent chat. It must run on audio time."""
        journal, chats = journal or Journal(None), office.chats
        script = [(said, self.sound(said)) for said in scenario.caller]
        settings, speaking = scenario.settings, InlineWorkers(SPEAKING_MS, journal.jobs("speaking"))
        voice = settings.voice or self._settings.voice_piper_voice
        models = replace(
            self._models,
            voices=FallbackTts(PiperVoices(self._voice(voice), voice), speaking),
            listening=InlineWorkers(LISTENING_MS, journal.jobs("listening")),
            speaking=speaking,
        )
        caller = Caller(script, scenario.min_length_s * 1000, _limit_s(scenario.agent) * 1000, outcome)
        line = SimulatedLine(scenario.line, lambda now_ms: caller.speak(now_ms, call))
        chat = chats.most_recent()
        assert chat
        async with asyncio.TaskGroup() as tasks:
            call: WatchedCall = WatchedCall(line, chat, models, office, outcome)
            if scenario.agent.journal:
                call.mouth.say(NOTICE, repeatable=False)
            typing = tasks.create_task(_type(journal, chat))
            await call.run()
            typing.cancel()
        for turn in chats.store.recent_turns(-1)[::-1]:
            (outcome.unfinished if turn.state is State.UNFINISHED else outcome.turns).append(turn)
        outcome.microphone = np.concatenate([silence(0), *line.received])
        outcome.voice = np.concatenate(line.sent)[: len(outcome.microphone)]
        outcome.length_ms = line.now_ms


def _folder_name(project: str) -> str:
    return re.sub(r"[^\w -]", "_", project)[:60] or "_"


async def _type(journal: Journal, chat: Chat) -> None:
    for entry in journal.entries("typed"):
        await sleep_until(entry.at_ms)
        chat.submit(entry.text)


def _limit_s(agent: AgentSetup) -> float:
    if agent.real or agent.journal:
        return _UNSCRIPTED_S
    word_s = 1 / min(agent.words_per_s, _SLOWEST_SPEECH_WORDS_PER_S)
    scripted = ((reply.delay_s or agent.delay_s) + len(reply.say.split()) * word_s for reply in agent.replies)
    return _SPARE_S + agent.delay_s + sum(scripted)
