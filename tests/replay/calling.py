"""Replayed calls to chats whose agent is the real pi, in projects that outlast the call."""

import asyncio
import contextlib
import subprocess
from dataclasses import replace

from gateway.agents.pi.agent import Pi
from gateway.agents.pi.install import pi_command
from gateway.agents.pi.setup import PiSetup
from gateway.agents.registry import AgentRegistry
from gateway.agents.sessions import Sessions
from gateway.call.services import CallServices
from gateway.chats.chats import Chats, Projects
from gateway.chats.store import Store
from gateway.floor.options import TurnOptions
from gateway.replay.clock import run_on_audio_time
from gateway.replay.expectations import failures
from gateway.replay.outcome import Outcome
from gateway.replay.real_agent import HeldAgent
from gateway.replay.scenario import AgentSetup, Scenario
from gateway.replay.wording import timeline_lines
from tests.harness.scripted_model import Answer

# In audio time, between two calls.
PARKED_S = 180
RUN_CHECK = Answer(tool="bash", arguments={"command": "sh check"})


def edit(old, new):
    return Answer(tool="edit", arguments={"path": "retry.py", "edits": [{"oldText": old, "newText": new}]})


def when_quiet(text):
    return {"say": text, "delay_s": 2.5}


def after(seconds, text):
    return {"say": text, "pause_s": seconds}


def terminal_session(project):
    terminal = [*pi_command(), "--offline", "--print", "Why do retries give up?"]
    subprocess.run(terminal, cwd=project, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    (session,) = Sessions().recent()
    return session


class SlowCommands(HeldAgent):
    """Audio time passes between a command's approval and its start."""

    def __init__(self, agent, command_s):
        super().__init__(agent, AgentSetup())
        self._command_s = command_s

    async def ask(self, request, emit):
        async def approve(proposal):
            approved = await request.approve(proposal)
            await asyncio.sleep(self._command_s * (proposal.kind == "command"))
            return approved

        await super().ask(replace(request, approve=request.approve and approve), emit)


def place_calls(player, home, prepare, *scenarios, command_s=0):
    """`prepare` is given the chats first. Each call must meet its expectations. Gives the stored turns."""
    calls = [(Scenario.model_validate(scenario), Outcome()) for scenario in scenarios]
    with contextlib.ExitStack() as stack:

        def new_agent(spec):
            pi = Pi(
                PiSetup(pi_command()), spec.project, home / spec.folder.name, spec.session_id, spec.fork_of
            )
            agent = SlowCommands(pi, command_s)
            stack.callback(agent.stop)
            return agent

        store = stack.enter_context(contextlib.closing(Store(home / "db")))
        chats = Chats(store, AgentRegistry.of(new_agent), Projects([home / "projects"]))

        async def place():
            async with chats.running():
                await prepare(chats)
                for scenario, outcome in calls:
                    await player.call(scenario, CallServices(chats, TurnOptions(), Sessions()), outcome)
                    await asyncio.sleep(PARKED_S)

        run_on_audio_time(place())

    for scenario, outcome in calls:
        assert failures(scenario.expect, outcome) == [], "\n".join(timeline_lines(outcome))
    return calls[-1][1].turns
