"""What only pi does. test_contract.py has the rest."""

import asyncio
import json
import os
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from gateway.agents.agent import Notice
from gateway.agents.pi.agent import Pi, SilentReasoning
from gateway.agents.pi.install import pi_command
from gateway.agents.pi.setup import PiSetup
from gateway.language.en.agents import COMPACTING
from gateway.language.errors import SpokenError
from tests.agents.asking import Approver, agent_process, ask
from tests.harness.scripted_model import Answer
from tests.harness.waiting import until


@pytest.fixture
def kind():
    return "pi"


@pytest.fixture
def pi(agent):
    return agent


async def test_a_withdrawn_draft_is_forgotten_and_wrote_nothing(pi, model, project):
    await ask(pi, 1, "Hello")
    for step, wait_s in enumerate([0, 0.002, 0.01, 0.3], 1):
        model.answers(Answer(tool="write_file", arguments={"path": "a.md", "content": "x"}))
        draft = asyncio.create_task(ask(pi, 2 * step, "Save a note", committed=asyncio.Event(), after_turn=1))
        await asyncio.sleep(wait_s)
        draft.cancel()
        await asyncio.wait([draft])
        model.script = lambda _: "Fine."
        assert await ask(pi, 2 * step + 1, "Save a note, no, don't", after_turn=1) == "Fine."
        # The draft's own request can reach the model later still.
        whole = [prompt for prompt in model.prompts if prompt.question.endswith("don't")]
        assert [prompt.texts("user") for prompt in whole] == [["Hello", "Save a note, no, don't"]] * step
        assert not (project / "docs").exists()


async def test_the_context_holds_what_was_heard_also_after_a_restart(pi, model):
    model.answers(Answer("Looking.", tool="git_branch"), "First part. Second part.", "Fine.")
    await ask(pi, 1, "Explain")
    await ask(pi, 2, "What?", heard={1: "Looking. First part."})
    await pi.close()
    await ask(pi, 3, "And?")
    assert model.prompts[-1].texts("assistant") == [
        "Looking. First part. [The caller heard no more of this reply.]",
        "Fine.",
    ]


async def test_a_login_is_noticed_without_a_restart(pi, model, tmp_path, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path / "fresh"))
    assert not await pi.start()
    model.configure_pi(tmp_path / "fresh")
    assert await pi.start()


@pytest.mark.parametrize(
    "choice", [{"provider": "other"}, {"model": "m2"}, {"provider": "other", "model": "m2"}]
)
async def test_the_provider_and_the_model_can_be_chosen(model, project, tmp_path, choice):
    file = Path(os.environ["PI_CODING_AGENT_DIR"], "models.json")
    providers = json.loads(file.read_text())["providers"]
    providers["other"] = providers["scripted"] | {"models": [{"id": "m2"}]}
    file.write_text(json.dumps({"providers": providers}))
    pi = Pi(PiSetup(pi_command(), **choice), project, tmp_path / "sessions", "one")
    await ask(pi, 1, "Hello")
    await pi.close()
    assert model.prompts[0].body["model"] == "m2"


async def test_a_draft_withdrawn_at_any_moment_never_answers_the_next_turn(pi, model):
    model.script = lambda prompt: f"About {prompt.question}."
    await pi.start()
    for step in range(60):
        draft = asyncio.create_task(ask(pi, 2 * step + 1, "half", committed=asyncio.Event(), after_turn=0))
        until_s = time.monotonic() + step / 10_000
        while time.monotonic() < until_s:
            await asyncio.sleep(0)
        draft.cancel()
        await asyncio.wait([draft])
        assert await ask(pi, 2 * step + 2, "whole", after_turn=0) == "About whole."
    assert {len(prompt.texts("user")) for prompt in model.prompts} == {1}


def add_models(*models):
    file = Path(os.environ["PI_CODING_AGENT_DIR"], "models.json")
    config = json.loads(file.read_text())
    config["providers"]["scripted"]["models"] += models
    file.write_text(json.dumps(config))


async def test_a_model_holds_for_one_request_and_is_never_saved(pi, model):
    add_models({"id": "team/fast", "reasoning": True}, {"id": "llama:8b"})
    settings = Path(os.environ["PI_CODING_AGENT_DIR"], "settings.json")
    saved = settings.read_text()
    choices = [
        ({"model": "team/fast", "thinking": "high"}, ("team/fast", "high")),
        ({"model": "scripted/team/fast:low"}, ("team/fast", "low")),
        ({}, ("m1", None)),
        ({"model": "Llama:8b", "thinking": "high"}, ("llama:8b", None)),
    ]
    for turn, (choice, sent) in enumerate(choices, 1):
        await ask(pi, turn, "Hello", **choice)
        assert (model.prompts[-1].body["model"], model.prompts[-1].body.get("reasoning_effort")) == sent
    await pi.close()
    await ask(pi, 5, "Hello")
    assert model.prompts[-1].body["model"] == "m1"
    assert len(model.prompts[-1].texts("user")) == 5
    assert settings.read_text() == saved


async def test_an_unknown_model_fails_its_turn_until_it_is_added(pi, model):
    await ask(pi, 1, "Hello")
    with pytest.raises(SpokenError, match="don't know the model"):
        await ask(pi, 2, "Hello?", model="m2")
    add_models({"id": "m2"})
    await ask(pi, 3, "Now?", model="m2")
    assert await pi.models() == ["scripted/m1", "scripted/m2"]
    assert model.prompts[-1].texts("user") == ["Hello", "Now?"]


async def test_a_model_that_reasons_in_silence_is_given_longer(new_agent, model):
    add_models({"id": "deep", "reasoning": True})
    pi = new_agent(slow_s=0.3, stall_s=0.6)
    model.answers(Answer("Found it.", delay_s=1))
    assert await ask(pi, 1, "Why?", model="deep", thinking="high") == "Found it."


async def test_after_a_rollback_the_shell_still_asks(pi, model, project):
    await ask(pi, 1, "Hello")
    approver = Approver(False)
    await ask(pi, 2, "A draft", approve=approver)
    model.answers(Answer(tool="bash", arguments={"command": "touch ran"}), "Fine.")
    await ask(pi, 3, "Run it", after_turn=1, approve=approver)
    assert len(approver.proposals) == 1
    assert not (project / "ran").exists()


async def test_a_fork_of_a_chat_keeps_its_turns_and_rolls_back_only_its_own(pi, new_agent, model, tmp_path):
    await ask(pi, 7, "Remember seven")
    fork = new_agent(fork_of=next((tmp_path / "sessions").glob("*.jsonl")))
    await ask(fork, 1, "A draft")
    await ask(fork, 2, "Which number?", after_turn=0)
    assert model.prompts[-1].texts("user") == ["Remember seven", "Which number?"]


def as_claude(model, settings=None, **entry):
    """Makes the scripted model one that signs its thinking."""
    home = Path(os.environ["PI_CODING_AGENT_DIR"])
    model.configure_pi(home, "anthropic-messages", reasoning=True, **entry)
    file = home / "settings.json"
    file.write_text(
        json.dumps(json.loads(file.read_text()) | {"retry": {"baseDelayMs": 10}} | (settings or {}))
    )


def thoughts(prompt):
    blocks = [block for m in prompt.body["messages"] if m["role"] == "assistant" for block in m["content"]]
    return [block["thinking"] for block in blocks if block["type"] == "thinking"]


async def test_signed_thinking_is_sent_back_for_as_long_as_it_holds(pi, model):
    as_claude(model)
    steps = [
        ({}, ""),
        ({}, "1"),
        ({"heard": {2: "Let me"}}, "1"),
        ({"heard": {2: "Let me"}}, "13"),
        # The caller said "go on", and has now heard it all.
        ({"heard": {2: None}}, "1"),
        ({"approve": Approver(False)}, ""),
        ({"approve": Approver(False)}, "6"),
        ({}, ""),
    ]
    for turn, (change, kept) in enumerate(steps, 1):
        model.answers(
            Answer("Let me check.", "git_branch", reasoning=str(turn)), Answer("Main.", reasoning=str(turn))
        )
        await ask(pi, turn, "Which branch?", thinking="low", **change)
        assert thoughts(model.prompts[-2]) == [number for number in kept for _ in range(2)]
    assert model.refused == []


async def test_a_cut_keeps_the_head_of_the_prompt_and_so_the_cache(pi, model):
    as_claude(model, compat={"supportsMidConvoSystemMessages": True})
    await ask(pi, 1, "Hello")
    await ask(pi, 2, "Explain", approve=Approver(False))
    await ask(pi, 3, "What?", approve=Approver(False), heard={2: "This is"})
    assert len({json.dumps(prompt.body["system"]) for prompt in model.prompts}) == 1


async def test_no_paid_request_follows_the_last_turn(pi, model):
    cost = {"input": 1e4, "output": 1, "cacheRead": 1, "cacheWrite": 1e4}
    as_claude(model, promptCache={"short": 10.2}, cost=cost)
    await ask(pi, 1, "Hello")
    await asyncio.sleep(1.5)
    assert len(model.prompts) == 1


async def test_a_dead_connection_is_not_taken_for_a_model_that_must_think(new_agent, model):
    as_claude(model, thinkingLevelMap={"off": None})
    pi, resume = new_agent(slow_s=0.3, stall_s=2), threading.Event()
    for turn, dead in enumerate([Answer("Too late.", delay_s=10), Answer("Too late.", resume=resume)], 1):
        model.answers(dead)
        late = threading.Timer(10, resume.set)
        late.start()
        with pytest.raises(SpokenError, match="stopped answering"):
            await ask(pi, turn, "Hello")
        late.cancel()
    resume.set()


def test_a_silence_is_waited_out_once_and_only_where_the_model_may_be_thinking(monkeypatch):
    opened = {"type": "message_start", "message": {"role": "assistant"}}
    monkeypatch.setattr("gateway.agents.pi.agent.time", clock := SimpleNamespace(monotonic=lambda: 0))
    silence = SilentReasoning(60, model_reasons=True, requested=False)
    assert not silence.possible
    silence.read(opened)
    assert silence.possible
    # pi has given up on that stream, and opened another.
    clock.monotonic = lambda: 300
    silence.read(opened)
    assert not silence.possible


SMALL_CONTEXT = {"compaction": {"reserveTokens": 2000, "keepRecentTokens": 1000}}
FILLER = "and so on " * 800


def summaries(model):
    return [prompt for prompt in model.prompts if not prompt.tools]


async def test_a_summary_has_only_what_was_heard_and_outlives_a_draft(pi, model):
    as_claude(model, SMALL_CONTEXT, contextWindow=12_000, compat={"forceAdaptiveThinking": True})
    model.answers(Answer("First part. Unheard part.", reasoning="Hm."), Answer("Fine.", reasoning="So."))
    await ask(pi, 1, "Explain", thinking="low")
    turn = 1
    while not summaries(model):
        turn += 1
        await ask(pi, turn, f"Turn {turn} {FILLER}", thinking="low", heard={1: "First part."})
    asked = len(summaries(model))
    summarized = json.dumps([prompt.body for prompt in summaries(model)])
    assert "First part. [The caller heard no more" in summarized
    assert "Unheard" not in summarized

    await ask(pi, turn + 1, f"Instead {FILLER}", thinking="low", after_turn=turn - 1)
    await ask(pi, turn + 2, "And now?", thinking="low")
    assert len(summaries(model)) == asked
    context = " ".join(model.prompts[-1].texts("user"))
    assert ("Explain" in context, f"Turn {turn} " in context, "Instead" in context) == (False, False, True)
    assert model.refused == []


async def test_a_draft_is_withdrawn_in_the_compaction_before_it(pi, model):
    for turn in (1, 2, 3):
        await ask(pi, turn, FILLER)
    await pi.close()
    as_claude(model, SMALL_CONTEXT, contextWindow=6000)
    model.answers(Answer(hang="before headers"))
    await pi.start()
    process, events = agent_process("pi"), []
    draft = asyncio.create_task(ask(pi, 4, "Half a", committed=asyncio.Event(), events=events))
    await until(lambda: Notice(COMPACTING) in events and summaries(model))
    draft.cancel()
    await asyncio.wait([draft])
    model.answers("Fine.")
    assert await ask(pi, 5, "Whole", after_turn=3) == "Fine."
    assert agent_process("pi") == process
    assert not any("Half a" in prompt.texts("user") for prompt in model.prompts)
