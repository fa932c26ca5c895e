"""A whole drive with no glance at the phone: two calls in a car, on audio time, with the real pi."""

import asyncio
import contextlib
import subprocess
from dataclasses import replace
from pathlib import Path

from gateway.agents.kinds import Agents
from gateway.agents.pi_install import pi_command
from gateway.agents.pi_setup import PiSetup
from gateway.agents.sessions import Sessions
from gateway.call.office import Office
from gateway.chats.chats import Chats
from gateway.chats.projects import Projects
from gateway.chats.seat import Agency
from gateway.chats.store import Store
from gateway.floor.manners import Manners
from gateway.replay.clock import run_on_audio_time
from gateway.replay.expectations import failures
from gateway.replay.outcome import Outcome
from gateway.replay.real_agent import HeldAgent
from gateway.replay.scenario import AgentSetup, Scenario
from gateway.replay.scripted_agent import ScriptedAgent
from gateway.replay.wording import timeline_lines
from tests.harness.repos import make_repo
from tests.harness.scoring import plain
from tests.harness.scripted_model import Answer

CAR = {
    "codec": "opus",
    "echo": {"gain": 0.3, "delay_ms": 250, "room": "synthetic:car"},
    "noise": {"play": "synthetic:road", "level_dbfs": -40},
}
# In audio time.
TEST_RUN_S, PARKED_S = 50, 180


def edit(old, new):
    return Answer(tool="edit", arguments={"path": "retry.py", "edits": [{"oldText": old, "newText": new}]})


def script(prompt):
    if "retries" in prompt.question:
        return "The retries give up after two seconds."
    if "summary" in prompt.question:
        return f"In short: {' '.join(prompt.texts('assistant'))}"
    steps = [
        Answer(tool="bash", arguments={"command": "sh check"}),
        edit("2", "9"),
        edit("2", "3"),
        Answer(tool="bash", arguments={"command": "sh check"}),
        "The delay is now three seconds, and the tests pass.",
    ]
    return steps[sum(message["role"] == "tool" for message in prompt.body["messages"])]


class SlowTests(HeldAgent):
    async def ask(self, request, emit):
        async def approve(proposal):
            approved = await request.approve(proposal)
            await asyncio.sleep(TEST_RUN_S * (proposal.kind == "command"))
            return approved

        await super().ask(replace(request, approve=request.approve and approve), emit)


def when_quiet(text):
    return {"say": text, "delay_s": 2.5}


def after(seconds, text):
    return {"say": text, "pause_s": seconds}


FIRST = {
    "line": CAR,
    "caller": [
        when_quiet("Resume the one about retries."),
        when_quiet("Give me a short summary."),
        when_quiet("Raise the delay and run the tests."),
        after(7, "What is the status?"),
        after(7, "Take a note."),
        after(3, "The release is late."),
        after(4, "We need more time. End note."),
        after(5, "Switch to storefront."),
        when_quiet("Switch back."),
        when_quiet("No, don't do that."),
        when_quiet("I approve."),
        after(5, "Hang up."),
    ],
    "expect": {
        "says": [
            "the session Why do retries give up",
            "In short, The retries give up after two seconds",
            "running sh check",
            "Saved the note",
            "We're on storefront",
            "Left undone",
            "Going ahead",
        ],
        "never_says": "tests pass",
    },
}
SECOND = {
    "line": CAR,
    "min_length_s": 8,
    "expect": {"says": "While you were away. The delay is now three seconds"},
}


def terminal_session(project):
    terminal = [*pi_command(), "--offline", "--print", "Why do retries give up?"]
    subprocess.run(terminal, cwd=project, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    (session,) = Sessions().recent()
    return session


def test_a_drive(player, model, home, monkeypatch):
    billing, model.script = home / "projects/billing", script
    make_repo(home / "projects/storefront")
    (billing / "check").write_text("cat retry.py >> tested\n")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
    (home / "orderwire").mkdir()
    (home / "orderwire/commands.toml").write_text(f'"{billing}" = ["sh check"]')
    session = terminal_session(billing)
    original = session.path.read_bytes()

    with contextlib.ExitStack() as stack:

        def new_agent(row):
            place = Path(row.folder), home / row.id, row.session_id, row.origin and Path(row.origin.path)
            agent = SlowTests(Agents(PiSetup(pi_command())).new(row.agent, *place), AgentSetup())
            stack.callback(agent.stop)
            return agent

        store = stack.enter_context(contextlib.closing(Store(home / "db")))
        chats = Chats(store, Agency(new_agent), Projects([home / "projects"]))
        calls = [(Scenario.model_validate(scenario), Outcome()) for scenario in (FIRST, SECOND)]

        async def drive():
            async with chats.running():
                chats.resume(session).configure({"edit_mode": True})
                chats.for_project("storefront").touch()
                for scenario, outcome in calls:
                    await player.call(scenario, Office(chats, Manners(), Sessions()), outcome)
                    await asyncio.sleep(PARKED_S)

        run_on_audio_time(drive())

    for scenario, outcome in calls:
        assert failures(scenario.expect, outcome) == [], "\n".join(timeline_lines(outcome))
    _, task, _ = calls[1][1].turns
    decisions = [(approval.decision, approval.by) for approval in task.approvals]
    assert decisions == [
        ("approved", "list"),
        ("refused", "voice"),
        ("approved", "voice"),
        ("approved", "list"),
    ]
    assert (task.heard, task.owed_until) == (None, 0)
    assert (billing / "retry.py").read_text() == "DELAY_S = 3\n"
    assert (billing / "tested").read_text() == "DELAY_S = 2\nDELAY_S = 3\n"
    assert [plain(note.read_text()) for note in home.glob("projects/*/docs/notes/*")] == [
        "the release is late we need more time"
    ]
    assert session.path.read_bytes() == original


def test_a_terminal_session_is_listed_and_read_out_by_voice(player, model, home):
    model.script = script
    terminal_session(home / "projects/billing")
    caller = [when_quiet("What is running?"), when_quiet("What did the billing session say?")]
    says = ["Nothing is running", "In billing, Why do retries give up", "give up after two seconds"]
    scenario = Scenario.model_validate({"caller": caller, "expect": {"turns": [], "says": says}})
    outcome = Outcome()

    async def call(chats):
        async with chats.running():
            await player.call(scenario, Office(chats, Manners(), Sessions()), outcome)

    with contextlib.closing(Store(":memory:")) as store:
        agency = Agency(lambda _: ScriptedAgent(AgentSetup()))
        run_on_audio_time(call(Chats(store, agency, Projects([home / "projects"]))))
    assert failures(scenario.expect, outcome) == []
