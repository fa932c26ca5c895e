import asyncio
import sys

import psutil
import pytest

from gateway.agents import modes
from gateway.agents.agent import Notice, Proposal, ToolUsed, WriteFailed
from gateway.language.errors import SpokenError
from tests.agents.asking import Approver, agent_process, ask, is_gone
from tests.harness.scripted_model import Answer
from tests.harness.waiting import until

# One sleeper in the background, one in a session of its own, and one that the tool waits for.
SLEEPERS = (
    f'sleep 601 & {sys.executable} -c \'import os; os.setsid(); os.execlp("sleep", "sleep", "602")\' & '
    "env -i sleep 603"
)

GATEWAY = """
import asyncio, sys, uuid
from pathlib import Path
from tests.agents.asking import CHAT, Approver, ask, registry

kind, project = sys.argv[1], Path(sys.argv[2])
agent = registry(project.parent).new(kind, project, CHAT, str(uuid.uuid4()))
asyncio.run(ask(agent, 1, "Sleep", approve=Approver(True)))
"""


def edit(path, old, new):
    return Answer(tool="edit", arguments={"path": path, "edits": [{"oldText": old, "newText": new}]})


def write(path, content):
    return Answer(tool="write", arguments={"path": path, "content": content})


def bash(command, **more):
    return Answer(tool="bash", arguments={"command": command, **more})


async def sleepers(parent):
    def found():
        return [
            child
            for child in parent.children(recursive=True)
            if not is_gone(child) and child.name() == "sleep"
        ]

    await until(lambda: len(found()) == 3)
    return found()


async def test_the_tools_and_the_prompt_follow_the_mode_and_the_context_is_kept(agent, model):
    for turn, editing in enumerate([False, True, False, True], 1):
        await ask(agent, turn, f"Turn {turn}", approve=Approver(True) if editing else None)
        prompt = model.prompts[-1]
        assert prompt.tools == set(modes.tools(editing))
        assert ("You cannot change code" in " ".join(prompt.texts("system", "developer"))) != editing
        assert len(prompt.texts("user")) == turn


async def test_exactly_what_was_approved_is_done_and_nothing_else(agent, model, project):
    outside = project.parent / "outside/new.txt"
    (project / "link.txt").symlink_to(outside)
    (project / "quote.py").write_bytes("say(“hi”)\r\n".encode())
    uses = [
        (
            edit("retry.py", "2", "3"),
            Proposal("edit", project / "retry.py", "DELAY_S = 2\n", "DELAY_S = 3\n"),
        ),
        (
            edit("quote.py", '"hi"', "1"),
            Proposal("edit", project / "quote.py", "say(“hi”)\r\n", "say(1)\r\n"),
        ),
        (write("a/../b/c.py", "x"), Proposal("write", project / "b/c.py", None, "x")),
        (write("link.txt", "y"), Proposal("write", outside, None, "y", hidden=True)),
        (bash("touch ran", timeout=9), Proposal("command", command="touch ran", timeout_s=9)),
    ]
    for turn, (use, proposal) in enumerate(uses):
        file = proposal.path or project / "ran"
        for decision, content in ((False, proposal.before), (True, proposal.after)):
            model.answers(use, "Done.")
            approver = Approver(decision)
            await ask(agent, 2 * turn + 1 + decision, "Change it", approve=approver)
            assert approver.proposals == [proposal]
            assert (file.read_bytes().decode() if file.exists() else None) == content
            assert ("refused" in model.prompts[-1].tool_result) != decision


async def test_what_cannot_be_done_is_not_asked_and_tells_nothing_of_a_secret(agent, model, project):
    (project / ".env").write_text("KEY=aa")
    (project / ".gitignore").write_text("local.py")
    (project / "local.py").write_text("HOST = 'aa'")
    (project / "latin.txt").write_bytes(b"caf\xe9")
    approver, results = Approver(True), []
    uses = [edit(".env", "a", "b"), edit(".env", "z", "b"), edit("latin.txt", "c", "k"), write(".git", "x")]
    uses += [edit("local.py", "a", "b"), edit("local.py", "z", "b")]
    for turn, use in enumerate(uses, 1):
        model.answers(use, "Done.")
        await ask(agent, turn, "Change it", approve=approver)
        results.append(model.prompts[-1].tool_result)
    assert results[0] == results[1]
    assert results[4] == results[5]
    assert "not UTF-8" in results[2]
    assert "not a regular file" in results[3]
    assert approver.proposals == []


async def test_an_approval_that_is_outdated_broken_or_cancelled_changes_nothing(agent, model, project):
    file = project / "retry.py"

    async def after_the_user_saved(_):
        file.write_text("DELAY_S = 2  # Mine.\n")
        return True

    async def broken(_):
        raise RuntimeError

    events = []
    for turn, (approve, result) in enumerate(
        [(after_the_user_saved, "file changed"), (broken, "refused")], 1
    ):
        model.answers(edit("retry.py", "2", "3"), "Done.")
        await ask(agent, turn, "Change it", events=events, approve=approve)
        assert result in model.prompts[-1].tool_result
    assert [event for event in events if isinstance(event, WriteFailed)] == [
        WriteFailed("change", "the file changed in the meantime")
    ]

    model.answers(edit("retry.py", "2", "3"), "Done.")
    approver = Approver()
    waiting = asyncio.create_task(ask(agent, 3, "Change it", approve=approver))
    await until(lambda: approver.proposals)
    waiting.cancel()
    await asyncio.wait([waiting])
    approver.decision = True
    assert await ask(agent, 4, "Hello", approve=approver) == "Done."
    assert file.read_text() == "DELAY_S = 2  # Mine.\n"


async def test_a_draft_asks_nothing_and_neither_waiting_nor_a_long_command_is_a_stall(new_agent, model):
    agent, approver, committed, events = new_agent(slow_s=2.9, stall_s=3), Approver(True), asyncio.Event(), []
    model.answers(bash("sleep 3.2; echo slept; exit 3"), "It failed.")
    turn = asyncio.create_task(ask(agent, 1, "Test it", committed, events, approve=approver))
    await until(lambda: turn.done() or any(isinstance(event, ToolUsed) for event in events))
    await asyncio.sleep(3.2)
    assert approver.proposals == []
    committed.set()
    assert await turn == "It failed."
    assert "slept" in model.prompts[-1].tool_result
    assert not any(isinstance(event, Notice) for event in events)


async def test_no_command_outlives_an_agent_that_is_killed(agent, kind, model):
    model.answers(bash(SLEEPERS), "Back.")
    turn = asyncio.create_task(ask(agent, 1, "Sleep", approve=Approver(True)))
    started = await sleepers(psutil.Process())
    agent_process(kind).kill()
    with pytest.raises(SpokenError, match="stopped unexpectedly"):
        await turn
    await until(lambda: all(map(is_gone, started)))
    assert await ask(agent, 2, "Hello", approve=Approver(True)) == "Back."


async def test_cancelling_a_turn_ends_its_command(agent, model):
    model.answers(bash("sleep 601 | sleep 602 | sleep 603"), "Back.")
    turn = asyncio.create_task(ask(agent, 1, "Sleep", approve=Approver(True)))
    started = await sleepers(psutil.Process())
    turn.cancel()
    await asyncio.wait([turn])
    await until(lambda: all(map(is_gone, started)))
    assert await ask(agent, 2, "Hello", approve=Approver(True)) == "Back."


async def test_nothing_outlives_a_gateway_that_is_killed_in_mid_command(kind, model, project, pytestconfig):
    model.answers(bash(SLEEPERS))
    gateway = await asyncio.create_subprocess_exec(
        sys.executable, "-c", GATEWAY, kind, project, cwd=pytestconfig.rootpath
    )
    try:
        await sleepers(psutil.Process(gateway.pid))
        started = psutil.Process(gateway.pid).children(recursive=True)
    finally:
        gateway.kill()
        await gateway.wait()
    await until(lambda: all(map(is_gone, started)))
