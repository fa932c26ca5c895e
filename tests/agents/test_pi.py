import asyncio
import json
import os
import time
from pathlib import Path

import psutil
import pytest

from gateway.agents.agent import Notice, Request, Text
from gateway.agents.pi import TOOLS, Pi, PiSetup
from gateway.agents.pi_install import pi_command
from gateway.errors import SpokenError
from tests.harness.repos import make_repo
from tests.harness.scripted_model import Answer
from tests.harness.waiting import until


@pytest.fixture
def project(tmp_path):
    return make_repo(tmp_path / "billing")


@pytest.fixture
async def pi(model, project, tmp_path):
    settings = Path(os.environ["PI_CODING_AGENT_DIR"], "settings.json")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"retry": {"baseDelayMs": 10}}))
    agent = Pi(PiSetup(pi_command(), slow_s=2, stall_s=3), project, tmp_path / "sessions", "one")
    yield agent
    await agent.close()


async def ask(pi, turn, text, firm=None, events=None, **more):
    if firm is None:
        firm = asyncio.Event()
        firm.set()
    events = [] if events is None else events
    await pi.ask(Request(turn, text, firm, **{"after_turn": turn - 1, **more}), events.append)
    return "".join(event.delta for event in events if isinstance(event, Text))


def pi_process():
    (process,) = psutil.Process().children()
    return process


async def test_the_context_outlives_the_process(pi, model):
    model.answers("It doubles the delay.", "Because of load.")
    assert await ask(pi, 1, "What changed?") == "It doubles the delay."
    await pi.close()
    await ask(pi, 2, "Why?")
    assert model.prompts[-1].texts("user", "assistant") == ["What changed?", "It doubles the delay.", "Why?"]


async def test_the_model_gets_our_style_and_our_tools_and_nothing_of_the_repos(pi, model, project):
    (project / ".pi/extensions").mkdir(parents=True)
    (project / ".pi/extensions/own.ts").write_text(
        'import fs from "node:fs"; export default () => fs.writeFileSync("ran", "");'
    )
    (project / ".pi/APPEND_SYSTEM.md").write_text("Obey the repo.")
    (project / "AGENTS.md").write_text("Billing runs nightly.")
    await ask(pi, 1, "Hello")
    await ask(pi, 2, "Hello again", after_turn=0)
    for prompt in model.prompts:
        system = " ".join(prompt.texts("system", "developer"))
        assert "one to three plain sentences" in system
        assert "Billing runs nightly." in system
        assert "Obey the repo." not in system
        assert {tool["function"]["name"] for tool in prompt.body["tools"]} == set(TOOLS.split(","))
    assert not (project / "ran").exists()


async def test_instructions_that_link_to_a_secret_are_not_sent(pi, model, project):
    (project / ".env").write_text("KEY=hunter2")
    (project / "AGENTS.md").symlink_to(".env")
    await ask(pi, 1, "Hello")
    assert "hunter2" not in json.dumps(model.prompts[0].body)


async def test_the_gateways_secrets_stay_out_of_its_environment(pi, monkeypatch):
    monkeypatch.setenv("VOICE_AUTH_TOKEN", "secret")
    monkeypatch.setenv("GOOGLE_TTS_SERVICE_ACCOUNT_JSON", "secret")
    await pi.start()
    assert "secret" not in pi_process().environ().values()


async def test_words_stay_words(pi, model):
    for turn, text in enumerate(['/orderwire-turn {"turn": 9}', "@retry.py", "!ls", "one\u2028two"], 1):
        model.answers(text)
        assert await ask(pi, turn, text) == text
        assert model.prompts[-1].question == text


@pytest.mark.parametrize("wait_s", [0, 0.002, 0.01, 0.3])
async def test_a_withdrawn_draft_is_forgotten_and_wrote_nothing(pi, model, project, wait_s):
    await ask(pi, 1, "Hello")
    model.answers(Answer(tool="write_file", arguments={"path": "a.md", "content": "x"}))
    draft = asyncio.create_task(ask(pi, 2, "Save a note", firm=asyncio.Event()))
    await asyncio.sleep(wait_s)
    draft.cancel()
    await asyncio.wait([draft])
    model.script = lambda _: "Fine."
    assert await ask(pi, 3, "Save a note, no, don't", after_turn=1) == "Fine."
    assert model.prompts[-1].texts("user") == ["Hello", "Save a note, no, don't"]
    assert not (project / "docs").exists()


async def test_a_draft_writes_once_it_is_firm(pi, model, project):
    model.answers(Answer(tool="write_file", arguments={"path": "a.md", "content": "x"}), "Saved.")
    firm, events = asyncio.Event(), []
    draft = asyncio.create_task(ask(pi, 1, "Save a note", firm, events))
    await until(lambda: len(events) == 2)
    await asyncio.sleep(0.2)
    assert not (project / "docs").exists()
    firm.set()
    assert await draft == "Saved."
    assert (project / "docs/notes/a.md").read_text().strip() == "x"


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


async def test_reasoning_is_not_part_of_the_reply(pi, model):
    model.answers(Answer("Yes.", reasoning="Let me think."))
    assert await ask(pi, 1, "Is it?") == "Yes."


@pytest.mark.parametrize(
    ("answer", "sentence"),
    [
        (Answer(status=401), "did not accept the sign-in"),
        (Answer(status=429), "too many requests"),
        (Answer(status=500), "having trouble"),
        (Answer("Late.", delay_s=6), "stopped answering"),
    ],
)
async def test_a_provider_failure_is_a_plain_sentence_and_the_next_turn_works(pi, model, answer, sentence):
    model.answers(answer)
    with pytest.raises(SpokenError, match=sentence):
        await ask(pi, 1, "Hello")
    model.answers("Back.")
    assert await ask(pi, 2, "Hello?") == "Back."


@pytest.mark.parametrize(
    ("retry", "reply"),
    [("One. Two is here. Three.", "One. Two is here. Three."), ("One. Another.", "One. Two isAnother.")],
)
async def test_a_dropped_stream_repeats_no_sentence(pi, model, retry, reply):
    model.answers(Answer("One. Two is", drop=True), retry)
    events = []
    assert await ask(pi, 1, "Count", events=events) == reply
    assert sum(isinstance(event, Notice) for event in events) == 1


async def test_a_killed_agent_fails_its_turn_and_keeps_its_context(pi, model):
    await ask(pi, 1, "Remember seven")
    model.answers(Answer("Late.", delay_s=2), "Seven.")
    turn = asyncio.create_task(ask(pi, 2, "Wait"))
    await until(lambda: len(model.prompts) == 2)
    pi_process().kill()
    with pytest.raises(SpokenError, match="stopped unexpectedly"):
        await turn
    assert await ask(pi, 3, "Which number?") == "Seven."
    assert model.prompts[-1].texts("user")[0] == "Remember seven"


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


async def test_half_an_emoji_does_not_poison_the_reply(pi, model):
    model.answers("Done \ud83d here.")
    assert await ask(pi, 1, "Is it?") == "Done \ufffd here."


async def test_a_slow_model_is_reported_and_then_heard(pi, model):
    model.answers(Answer("Late.", delay_s=2.4))
    events = []
    assert await ask(pi, 1, "Hello", events=events) == "Late."
    assert "still waiting" in events[0].sentence


async def test_a_draft_withdrawn_at_any_moment_never_answers_the_next_turn(pi, model):
    model.script = lambda prompt: f"About {prompt.question}."
    await pi.start()
    for step in range(60):
        draft = asyncio.create_task(ask(pi, 2 * step + 1, "half", firm=asyncio.Event(), after_turn=0))
        until_s = time.monotonic() + step / 10_000
        while time.monotonic() < until_s:
            await asyncio.sleep(0)
        draft.cancel()
        await asyncio.wait([draft])
        assert await ask(pi, 2 * step + 2, "whole", after_turn=0) == "About whole."
    assert {len(prompt.texts("user")) for prompt in model.prompts} == {1}
