"""A call back that is asked for within a request."""

import asyncio
import contextlib

import pytest

from gateway.agents.registry import AgentRegistry
from gateway.call.services import CallServices
from gateway.chats.chats import Chats, Projects, call_back
from gateway.chats.store import Store
from gateway.floor.options import TurnOptions
from gateway.replay.agents import ScriptedAgent, WatchedAgent
from gateway.replay.clock import run_on_audio_time
from gateway.replay.outcome import Outcome
from gateway.replay.scenario import AgentSetup, Scenario
from tests.harness.scoring import plain
from tests.replay.calling import after

REQUEST = "Run the tests and call me when it's done."


@pytest.mark.parametrize(
    ("caller", "tasks", "rings"),
    [
        ([REQUEST, after(1, "On the release branch.")], ["run the tests on the release branch"], 1),
        ([REQUEST, after(1, "Never mind.")], [], 0),
    ],
    ids=["goes on", "takes it back"],
)
def test_the_promise_holds_for_a_request_that_runs_and_is_no_part_of_it(player, home, caller, tasks, rings):
    outcome, rung = Outcome(), []
    agent = WatchedAgent(ScriptedAgent(AgentSetup(delay_s=40)), outcome)
    hangs_up = {"play": "synthetic:door", "gain": 0, "pause_s": 4 if rings else 0.5, "hang_up": True}

    async def ring(chat):
        rung.append(chat)

    async def place(chats):
        async with chats.running():
            ringing = asyncio.create_task(call_back(chats, ring))
            services = CallServices(chats, TurnOptions(), can_ring=lambda: True)
            await player.call(Scenario(caller=[*caller, hangs_up]), services, outcome)
            await asyncio.sleep(60)
            ringing.cancel()

    with contextlib.closing(Store(home / "db")) as store:
        run_on_audio_time(
            place(Chats(store, AgentRegistry.of(lambda _: agent), Projects([home / "projects"])))
        )
    assert ([plain(turn.transcript) for turn in outcome.turns], len(rung)) == (tasks, rings)
    assert not [request.text for request in outcome.requests if "call me when" in request.text]
