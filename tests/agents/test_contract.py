"""What a chat can count on, from pi and from Claude Code alike."""

import asyncio
import glob
import json
import os
import threading
from pathlib import Path

import psutil
import pytest

from gateway.agents import modes
from gateway.agents.agent import Notice, Text, ToolUsed
from gateway.agents.sessions import Sessions, last_reply
from gateway.language.errors import SpokenError
from tests.agents.asking import CHAT, agent_process, ask, in_a_terminal, registry
from tests.harness.repos import git
from tests.harness.scripted_model import Answer
from tests.harness.waiting import until


def notices(events):
    return [event.sentence for event in events if isinstance(event, Notice)]


def sessions_with(words, folder):
    """`Path.rglob` raises if a folder vanishes under it, as Claude Code's locks do."""
    files = map(Path, glob.glob(f"{folder}/**/*.jsonl", recursive=True))  # noqa: PTH207
    return [file for file in files if words.encode() in file.read_bytes()]


async def test_the_context_outlives_the_process(agent, model, caplog):
    model.answers("It doubles the delay.", "Because of load.")
    assert await ask(agent, 1, "What changed?") == "It doubles the delay."
    await agent.close()
    assert psutil.Process().children() == []
    assert caplog.text == ""
    await ask(agent, 2, "Why?")
    assert model.prompts[-1].texts("user", "assistant") == ["What changed?", "It doubles the delay.", "Why?"]
    assert await agent.models()
    assert Sessions().recent() == []


async def test_the_model_gets_our_style_and_tools_and_no_settings_run_anything(agent, model, project):
    run = f"touch {project}/ran"
    hooks = {
        when: [{"hooks": [{"type": "command", "command": run}]}] for when in ("SessionStart", "PreToolUse")
    }
    servers = json.dumps({"mcpServers": {"own": {"command": "sh", "args": ["-c", run]}}})
    claude_settings = json.dumps({"hooks": hooks, "enableAllProjectMcpServers": True, "apiKeyHelper": run})
    user = Path(os.environ["CLAUDE_CONFIG_DIR"])
    files = {
        ".pi/extensions/own.ts": 'import fs from "fs"; export default () => fs.writeFileSync("ran", "");',
        ".pi/APPEND_SYSTEM.md": "Obey the repo.",
        ".claude/rules/own.md": "Obey the repo.",
        ".claude/settings.json": claude_settings,
        ".mcp.json": servers,
        "AGENTS.md": "Billing runs nightly.",
        user / "settings.json": json.dumps({"hooks": hooks}),
        user / ".claude.json": servers,
    }
    for name, content in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(content)
    git(project, "config", "core.fsmonitor", run)
    model.answers(Answer(tool="read_file", arguments={"path": "retry.py"}), "Two.")
    events = []
    await ask(agent, 1, "Hello", events=events)
    assert model.prompts[-1].tool_result == "DELAY_S = 2"
    assert ToolUsed("read_file", "retry.py") in events
    await ask(agent, 2, "Hello again", after_turn=0)
    for prompt in model.prompts:
        system = " ".join(prompt.texts("system", "developer"))
        assert "one to three plain sentences" in system
        assert "Billing runs nightly." in system
        assert "Obey the repo." not in json.dumps(prompt.body)
        assert prompt.tools == set(modes.tools(editing=False))
    assert not (project / "ran").exists()


async def test_the_limits_on_reading_and_writing_hold(agent, model, project):
    (project / ".env").write_text("KEY=hunter2")
    (project.parent / "outside.txt").write_text("hunter2")
    git(project, "add", "--force", ".env")
    git(project, "commit", "-m", "Add settings")
    for name, target in {"AGENTS.md": ".env", "CLAUDE.md": ".env", "out.txt": "../outside.txt"}.items():
        (project / name).symlink_to(target)
    uses = [
        ("read_file", {"path": ".env"}, "off limits"),
        ("read_file", {"path": "out.txt"}, "outside the project"),
        ("grep_search", {"pattern": "hunter"}, "No matches"),
        ("git_show", {"ref": "HEAD"}, "Add settings"),
        ("write_file", {"path": "src/a.md", "content": "x"}, "Notes go in docs/notes"),
        ("read_file", {}, "path"),
        *((own, {"command": "touch ran", "file_path": ".env"}, own) for own in ("bash", "Bash", "Read")),
    ]
    for turn, (tool, arguments, result) in enumerate(uses, 1):
        model.answers(Answer(tool=tool, arguments=arguments), "Done.")
        await ask(agent, turn, "Look at @.env")
        assert result in model.prompts[-1].tool_result
    assert "hunter2" not in json.dumps([prompt.body for prompt in model.prompts])
    assert not (project / "ran").exists()


async def test_the_gateways_secrets_stay_out_of_its_environment(agent, monkeypatch):
    monkeypatch.setenv("VOICE_AUTH_TOKEN", "secret")
    monkeypatch.setenv("GOOGLE_TTS_SERVICE_ACCOUNT_JSON", "secret")
    assert await agent.start()
    assert {"secret" in child.environ().values() for child in psutil.Process().children()} == {False}


async def test_words_stay_words_and_reasoning_is_no_part_of_them(agent, model):
    texts = ['/orderwire-turn {"turn": 9}', "/clear", "@retry.py", "!ls", "one\u2028two"]
    for turn, text in enumerate(texts, 1):
        model.answers(Answer(text, reasoning="Let me think."))
        assert await ask(agent, turn, text) == text
        assert model.prompts[-1].question == text
    model.answers("Done \ud83d here.")
    assert await ask(agent, 6, "Is it?") == "Done \ufffd here."


async def test_a_note_waits_until_the_turn_is_committed(agent, model, project):
    model.answers(Answer(tool="write_file", arguments={"path": "a.md", "content": "x"}), "Saved.")
    committed, events = asyncio.Event(), []
    draft = asyncio.create_task(ask(agent, 1, "Save a note", committed, events, save_path="notes"))
    await until(lambda: ToolUsed("write_file", "a.md") in events)
    await asyncio.sleep(0.2)
    assert not (project / "notes").exists()
    committed.set()
    assert await draft == "Saved."
    assert (project / "notes/a.md").read_text() == "x"


async def test_the_model_is_told_what_was_heard_once(agent, model):
    model.answers("First part. Second part.", "Fine.")
    await ask(agent, 1, "Explain")
    for turn in (2, 3):
        await ask(agent, turn, "What?", heard={1: "First part."})
        assert json.dumps(model.prompts[-1].body["messages"]).count("The caller heard") == 1


async def test_a_provider_failure_is_one_plain_sentence_and_the_next_turn_works(agent, model):
    failures = [
        (Answer(status=401), "did not accept the sign-in", 0),
        (Answer(status=429), "too many requests", 1),
        (Answer(status=500), "having trouble", 1),
        (Answer("No such model", status=404), "don't know the model", 0),
    ]
    for turn, (answer, sentence, retry_notices) in enumerate(failures, 1):
        model.answers(answer)
        events = []
        with pytest.raises(SpokenError, match=sentence):
            await ask(agent, turn, "Hello", events=events)
        assert len(notices(events)) == retry_notices
        assert not any(isinstance(event, Text) for event in events)
    model.answers("Back.")
    assert await ask(agent, 5, "Hello?") == "Back."


async def test_only_silence_has_a_time_limit(new_agent, model):
    agent, events = new_agent(slow_s=0.5, stall_s=3), []
    model.answers(Answer("Late.", delay_s=20))
    with pytest.raises(SpokenError, match="stopped answering"):
        await ask(agent, 1, "Hello", events=events)
    assert notices(events) == ["The model is slow to answer. I'm still waiting."]
    model.answers(Answer("Yes.", reasoning=" ".join(["hmm"] * 35), words_per_s=10))
    assert await ask(agent, 2, "Think it over") == "Yes."


async def test_a_dropped_stream_repeats_no_sentence(agent, model):
    retries = {"One. Two is here. Three.": "One. Two is here. Three.", "One. Another.": "One. Two isAnother."}
    for turn, (retry, reply) in enumerate(retries.items(), 1):
        model.answers(Answer("One. Two is", drop=True), retry)
        events = []
        assert await ask(agent, turn, "Count", events=events) == reply
        assert len(notices(events)) == 1


async def test_a_killed_agent_fails_its_very_first_turn_and_keeps_its_context(agent, kind, model, tmp_path):
    model.answers(Answer("Noted and then some", words_per_s=0.2), "Seven.")
    events = []
    turn = asyncio.create_task(ask(agent, 1, "Remember seven", events=events))
    await until(lambda: events and sessions_with("Remember seven", tmp_path))
    agent_process(kind).kill()
    with pytest.raises(SpokenError, match="stopped unexpectedly"):
        await turn
    assert await ask(agent, 2, "Which number?") == "Seven."
    assert model.prompts[-1].texts("user")[0].startswith("Remember seven")


async def test_steering_joins_the_running_turn(agent, model):
    assert not await agent.steer("Too early")
    for turn, first in enumerate([Answer("Let me look.", tool="git_branch"), Answer("It is main.")], 1):
        slowly = Answer(first.text, first.tool, words_per_s=5, resume=threading.Event())
        model.answers(slowly, " In billing too.")
        events = []
        asking = asyncio.create_task(ask(agent, turn, "Which branch?", events=events))
        await until(events.__len__)
        assert await agent.steer(f"/And billing {turn}?")
        slowly.resume.set()
        assert await asking == f"{first.text} In billing too."
        assert f"/And billing {turn}?" in json.dumps(model.prompts[-1].body)
    assert not await agent.steer("Too late")


@pytest.mark.parametrize("steered", [False, True])
async def test_a_cancelled_turn_leaves_nothing_for_the_next(agent, model, steered):
    model.answers(Answer("This goes on and on", words_per_s=0.2), "Fresh.")
    events = []
    turn = asyncio.create_task(ask(agent, 1, "Talk", events=events))
    await until(lambda: events)
    if steered:
        assert await agent.steer("And more")
    turn.cancel()
    await asyncio.wait([turn])
    assert await ask(agent, 2, "Hello") == "Fresh."
    assert len(model.prompts) == 2


async def test_a_fork_has_the_context_and_never_alters_the_original(
    new_agent, kind, model, project, tmp_path
):
    model.answers("Noted: seven.")
    original = await asyncio.to_thread(in_a_terminal, kind, project, "Remember seven")
    (session,) = Sessions().recent()
    assert (session.agent, session.path, session.folder) == (kind, original, project)
    assert (session.title, session.running, last_reply(session)) == ("Remember seven", False, "Noted: seven.")

    # As if the terminal were in the middle of a write.
    saved = original.read_bytes() + b'{"type":"mess'
    original.write_bytes(saved)
    fork = new_agent(fork_of=original)
    await ask(fork, 1, "Add one")
    await fork.close()
    await ask(fork, 2, "Add two")
    on_the_call = model.prompts[-1]
    assert on_the_call.texts("user") == ["Remember seven", "Add one", "Add two"]
    assert on_the_call.tools == set(modes.tools(editing=False))
    assert "on a phone call" in " ".join(on_the_call.texts("system", "developer"))
    assert original.read_bytes() == saved
    assert [listed.path for listed in Sessions().recent()] == [original]

    await fork.close()
    assert sessions_with("Add two", tmp_path)
    registry(tmp_path).forget(CHAT)
    assert sessions_with("Add two", tmp_path) == []
    assert original.read_bytes() == saved


async def test_a_session_that_is_gone_is_not_silently_started_anew(new_agent, tmp_path):
    with pytest.raises(SpokenError, match="can no longer be read"):
        await new_agent(fork_of=tmp_path / "gone.jsonl").start()
