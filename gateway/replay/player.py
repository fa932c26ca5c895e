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
from gateway.agents.pi.setup import pi_setup
from gateway.agents.registry import AgentRegistry
from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.call.call import Call
from gateway.call.services import CallServices, load_engines
from gateway.chats.chat import Chat
from gateway.chats.chats import Chats, Projects
from gateway.chats.store import Store
from gateway.chats.turn import State
from gateway.floor.options import TurnOptions
from gateway.language.en.calls import RECORDED
from gateway.replay.agents import ScriptedAgent, WatchedAgent
from gateway.replay.clock import STT_MS, TTS_MS, InlineWorkers, run_on_audio_time, sleep_until
from gateway.replay.journal import Journal
from gateway.replay.line import Caller, SimulatedLine
from gateway.replay.outcome import Outcome, OutcomeObserver
from gateway.replay.real_agent import real_agent
from gateway.replay.scenario import AgentSetup, Said, Scenario
from gateway.replay.sounds import RememberingVoice, samples_of, spoken
from gateway.tts.piper.files import voice_folder
from gateway.tts.registry import local_tts
from signaling.line import Pcm
from signaling.media.pcm import silence

# How long the gateway may go on after the caller's last sound, beyond the time that a script needs.
_SPARE_S, _UNSCRIPTED_S = 45, 600
_SLOWEST_SPEECH_WORDS_PER_S = 1.5


class Player:
    """Loads the models once, for any number of calls. Use it from a thread with no running loop."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._engines = load_engines(settings, InlineWorkers(STT_MS), InlineWorkers(TTS_MS))
        self._engines.stt.finish_loading(in_background=False)
        self._voice = functools.cache(lambda name: RememberingVoice(voice_folder(name)))
        self._spoken = functools.lru_cache(256)(lambda name, text: spoken(self._voice(name), text))

    def play(self, scenario: Scenario) -> Outcome:
        """Plays one call. Raises StartError where something that the scenario names cannot be used."""
        setup, journal = scenario.agent, Journal(scenario.agent.journal)
        with contextlib.ExitStack() as stack:
            agent: Agent = journal if setup.journal else ScriptedAgent(setup)
            if setup.real:
                agent = stack.enter_context(real_agent(pi_setup(self._settings), setup))
            # It holds the database, and a folder for each project, to which a dictated note goes.
            projects = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="orderwire-"))).resolve()
            store = stack.enter_context(contextlib.closing(Store(projects / ".db")))
            outcome = Outcome()
            watched = WatchedAgent(agent, outcome)
            chats = Chats(store, AgentRegistry.of(lambda _: watched), Projects([projects]))
            settings = scenario.settings
            for name in (settings.chat, *settings.other_projects):
                (projects / _folder_name(name)).mkdir(exist_ok=True)
            row = store.default_chat(settings.chat, projects / _folder_name(settings.chat))
            store.save_chat(replace(row, settings={"edit_mode": settings.edit_mode}))

            async def play() -> None:
                async with chats.running():
                    services = CallServices(chats, TurnOptions(settings.patience, settings.name))
                    await self.call(scenario, services, outcome, journal)

            try:
                run_on_audio_time(play())
            except* StartError as errors:
                raise errors.exceptions[0] from None
            outcome.notes = [note.read_text() for note in sorted(projects.glob("*/docs/notes/*"))]
            return outcome

    def sound(self, said: Said) -> Pcm:
        samples = self._spoken(said.voice, said.say) if said.play is None else samples_of(said.play)
        return samples * np.float32(said.gain)

    async def call(
        self, scenario: Scenario, services: CallServices, outcome: Outcome, journal: Journal | None = None
    ) -> None:
        """Calls the most recent chat. It must run on audio time."""
        journal, chats = journal or Journal(None), services.chats
        script = [(said, self.sound(said)) for said in scenario.caller]
        tts_workers = InlineWorkers(TTS_MS, journal.jobs("speaking"))
        voice = scenario.settings.voice or self._settings.voice_piper_voice
        engines = replace(
            self._engines,
            tts=local_tts(self._voice(voice), voice, tts_workers),
            stt_workers=InlineWorkers(STT_MS, journal.jobs("listening")),
            tts_workers=tts_workers,
        )
        caller = Caller(script, scenario.min_length_s * 1000, _limit_s(scenario.agent) * 1000, outcome)
        chat = chats.most_recent()
        assert chat
        observer = OutcomeObserver(outcome, chat, services.options.patience)
        line = SimulatedLine(scenario.line, lambda now_ms: caller.speak(now_ms, observer))
        async with asyncio.TaskGroup() as tasks:
            call = Call(line, chat, engines, services, observer)
            if scenario.agent.journal:
                call.output.say(RECORDED, repeatable=False)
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
