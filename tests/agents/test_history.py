"""What a session's file holds reaches the model whole and masked, and gives no reach into the home folder."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from gateway.agents import modes
from gateway.language.errors import SpokenError
from tests.agents.asking import Approver, ask, in_a_terminal, registry
from tests.harness.scripted_model import Answer

KEY = "ghp" + "_" + "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"
READ = {"pi": ("read", "path"), "claude": ("Read", "file_path")}


@pytest.fixture
def model(model, kind):
    """With signed thinking, for pi too."""
    if kind == "pi":
        model.configure_pi(Path(os.environ["PI_CODING_AGENT_DIR"]), "anthropic-messages", reasoning=True)
    return model


def sent(prompts):
    return json.dumps([prompt.body for prompt in prompts])


def as_an_earlier_version_kept_it(kind, session, folder):
    """Makes a terminal's session the unmasked one of a chat, and gives its id."""
    folder.mkdir(exist_ok=True)
    session_id = session.stem.rpartition("_")[2]
    if kind == "pi":
        shutil.move(session, folder)
    else:
        (folder / f"{session_id}.claude-session").touch()
    return session_id


async def test_a_resumed_history_is_masked(new_agent, kind, model, project, tmp_path):
    config = project / "config.yaml"
    config.write_text(f"retries: 3\ngithub: {KEY}\n")
    tool, path = READ[kind]
    model.answers(
        Answer(tool=tool, arguments={path: str(config)}, reasoning="Let me look."),
        Answer(f"It is {KEY}.", reasoning=f"They want {KEY}."),
    )
    original = await asyncio.to_thread(in_a_terminal, kind, project, f"Is the key {KEY}?")
    assert KEY in model.prompts[-1].tool_result
    # Claude Code can tell its model of changes to the files that it has read.
    config.write_text(f"retries: 4\ngithub: {KEY}\nagain: {KEY}\n")
    model.prompts.clear()
    model.answers("Fine.")

    fork = new_agent(fork_of=original)
    await ask(fork, 1, "Go on")
    earlier = new_agent(session_id=as_an_earlier_version_kept_it(kind, original, tmp_path / "sessions"))
    await ask(earlier, 1, "Go on")
    await asyncio.to_thread(in_a_terminal, kind, "/", "Back", fork.terminal_command())
    assert len(model.prompts) == 3
    for prompt in model.prompts:
        assert "It is [masked secret]." in prompt.texts("assistant")
        assert "retries: 3" in sent([prompt])
    assert KEY not in sent(model.prompts[:2])
    assert model.refused == []


async def test_a_session_from_the_home_folder_has_its_history_and_no_tools(
    new_agent, kind, model, project, monkeypatch
):
    (project / "diary.txt").write_text("Dear diary")
    original = await asyncio.to_thread(in_a_terminal, kind, project, "Remember seven")
    monkeypatch.setattr(Path, "home", lambda: project)
    fork, approver = new_agent(fork_of=original), Approver(True)
    uses = [
        (Answer(tool="read_file", arguments={"path": "diary.txt"}), None),
        (Answer(tool="bash", arguments={"command": "cat diary.txt"}), approver),
    ]
    for turn, (use, approve) in enumerate(uses, 1):
        model.answers(use, "I cannot.")
        await ask(fork, turn, "Read my diary", approve=approve)
        prompt = model.prompts[-1]
        assert (prompt.texts("user")[0], prompt.tools) == ("Remember seven", set())
        assert "began in the user's home folder" in " ".join(prompt.texts("system", "developer"))
    assert "Dear diary" not in sent(model.prompts)
    assert approver.proposals == []


def test_home_is_known_from_above_and_by_any_name(tmp_path, monkeypatch):
    (tmp_path / "disk/ada/billing").mkdir(parents=True)
    (tmp_path / "home").symlink_to("disk/ada")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for folder in ("home", "disk/ada", "disk", ".", "/"):
        assert modes.of(tmp_path / folder, editing=True).tools == ()
    assert "bash" in modes.of(tmp_path / "home/billing", editing=True).tools


async def test_a_torn_file_loses_only_what_was_not_written(agent, model, tmp_path):
    model.answers("Seven.", Answer(tool="git_branch", reasoning="Hm."), Answer("Main.", reasoning="So."))
    for turn, text in enumerate(["Remember seven", "Which branch?", "Never stored", "Glued on", "Last"], 1):
        await ask(agent, turn, text, thinking="low")
    await agent.close()
    (file,) = (tmp_path / "sessions").glob("*.jsonl")
    lines = file.read_text().splitlines(keepends=True)

    def entry_with(sign):
        return next(at for at, line in enumerate(lines) if re.search(sign, line) and '"parent' in line)

    # A write can fail in the middle or at the start of a line, and the next one goes on from there.
    call, glued = entry_with('"type":"(toolCall|tool_use)"'), entry_with("Glued on")
    lines[call] = lines[call][:150]
    lines[entry_with("Never stored")] = ""
    lines[glued] = '{"type":"message","message":{"content":[{"type":"text"}' + lines[glued]
    # Claude Code can bridge a gap, but only one of seconds.
    lines[:call] = [re.sub(r'"timestamp":"\d+', '"timestamp":"2020', line) for line in lines[:call]]
    file.write_text("".join(lines) + '{"type":"mess')
    for turn in (6, 7):
        await ask(agent, turn, "And now?", thinking="low")
        await agent.close()
    asked = " ".join(model.prompts[-1].texts("user"))
    assert re.fullmatch(
        r"Remember seven Which branch\?.* Glued on Last And now\? And now\?", asked, re.DOTALL
    )
    assert model.refused == []


@pytest.mark.parametrize("kind", ["pi"])
async def test_a_moment_of_full_disk_costs_pi_only_the_turns_in_it(
    ran_in_own_network, agent, model, tmp_path
):
    if ran_in_own_network:
        return
    disk = tmp_path / "sessions"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "none", disk], check=True)
    await ask(agent, 1, "Remember seven")
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(2**20))
    # The first tears the file. The second finds no room to mend it.
    for turn in (2, 3):
        with pytest.raises(SpokenError, match="disk is full"):
            await ask(agent, turn, "Too long to store. " * 500)
    (disk / "filler").unlink()
    for turn in (4, 5):
        await ask(agent, turn, "And now?")
        await agent.close()
    assert model.prompts[-1].texts("user") == ["Remember seven", "And now?", "And now?"]


@pytest.mark.parametrize("kind", ["claude"])
async def test_claude_codes_cleaning_takes_no_chats_context(agent, new_agent, model, project, tmp_path):
    folder = tmp_path / "sessions"
    await ask(agent, 1, "Remember seven")
    await agent.close()
    original = await asyncio.to_thread(in_a_terminal, "claude", project, "Remember eight")
    earlier = new_agent(session_id=as_an_earlier_version_kept_it("claude", original, folder))
    cleaned = str(uuid.uuid4())
    (folder / f"{cleaned}.claude-session").touch()
    registry(tmp_path).keep()
    shutil.rmtree(Path(os.environ["CLAUDE_CONFIG_DIR"], "projects"))

    for kept, first in ((agent, "Remember seven"), (earlier, "Remember eight")):
        await ask(kept, 2, "Which number?")
        assert model.prompts[-1].texts("user") == [first, "Which number?"]
    too_late = new_agent(session_id=cleaned)
    with pytest.raises(SpokenError, match="no longer have our earlier conversation"):
        await ask(too_late, 2, "Go ahead")
    await ask(too_late, 3, "Hello")
    assert model.prompts[-1].texts("user") == ["Hello"]
