"""What the gateway relies on and its libraries do not promise. A failure here follows an upgrade."""

import asyncio
import subprocess
from pathlib import Path

import claude_agent_sdk
import pytest

from gateway.agents.claude.install import CUSTOM, claude_program
from gateway.agents.claude.session import route_of
from gateway.agents.pi.install import NODE, NPM
from gateway.agents.registry import FORMATS
from gateway.agents.sessions import Sessions, last_reply
from tests.agents.asking import CHAT, ask, in_a_terminal
from tests.harness.scripted_model import Answer


def test_the_sdk_ships_claude_code_where_it_is_sought():
    program = claude_program()
    assert program.is_relative_to(Path(claude_agent_sdk.__file__).parent)
    assert "Claude Code" in subprocess.check_output([program, "--version"], text=True)


def test_the_node_wheel_has_node_and_npm_where_they_are_sought():
    assert subprocess.check_output([NODE, "--print", "6 * 7"], text=True) == "42\n"
    assert subprocess.check_output([*NPM, "--version"], text=True)[0].isdigit()


async def test_a_terminals_session_file_is_as_its_format_says(kind, model, project):
    read = {"pi": ("read", "path"), "claude": ("Read", "file_path")}[kind]
    model.answers(Answer(tool=read[0], arguments={read[1]: str(project / "retry.py")}), "It waits.")
    file = await asyncio.to_thread(in_a_terminal, kind, project, "Why?", flags="--name Retries")
    (session,) = Sessions().recent()
    assert (session.agent, session.folder, session.title) == (kind, project, "Retries")
    assert (session.running, last_reply(session)) == (False, "It waits.")
    assert file.stem.endswith(session.id)

    its = FORMATS[kind]
    entries, torn = its.read(file)
    # Claude Code's request log repeats the messages, outside the chain.
    messages = [entry for entry in entries if "message" in entry and entry["type"] != "api-request-blob"]
    assert not torn
    assert all(its.parent_field in entry for entry in messages)
    assert messages[-1][its.parent_field] in {entry.get(its.id_field) for entry in entries} - {None}

    before_the_answer = file.read_bytes().partition(b"It waits.")[0].rpartition(b"\n")[0]
    file.write_bytes(before_the_answer + b"\n")
    assert [session.running for session in Sessions().recent()] == [True]


@pytest.mark.parametrize("kind", ["claude"])
async def test_claude_code_records_its_route_and_that_the_sdk_started_it(agent, tmp_path):
    await ask(agent, 1, "Hello")
    await agent.close()
    (file,) = (tmp_path / CHAT).glob("*.jsonl")
    assert route_of(file) == CUSTOM
    assert {entry.get("entrypoint") for entry in FORMATS["claude"].read(file)[0]} - {None} == {"sdk-py"}
    assert FORMATS["claude"].summarize(str(file), file.stat().st_size, False) is None
