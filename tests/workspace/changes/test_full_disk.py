"""The real gateway, with its projects on a small disk that is all but full."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.harness.disks import with_a_small_disk
from tests.harness.gateway import ORDERWIRE, Gateway
from tests.harness.scripted_model import Answer, ScriptedModel
from tests.harness.waiting import until

OLD = "FIRST = 1\n" + "# Filler.\n" * 300 + "LAST = 1\n"
# There is room for a copy of the old file, but not for the new text.
FREE_BYTES, NEW = 2**13, "# More.\n" * 2000


@pytest.fixture(scope="module")
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, model):
    home = tmp_path_factory.mktemp("home")
    (home / "projects").mkdir()
    mount = with_a_small_disk(home / "projects", "1m")
    model.configure_pi(home / "pi")
    with Gateway(home, [*mount, ORDERWIRE], PI_CODING_AGENT_DIR=str(home / "pi")) as running:
        yield running


def all_under(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def fill(disk, but_for):
    with contextlib.suppress(OSError):
        (disk / "filler").write_bytes(bytes(2**21))
    os.truncate(disk / "filler", (disk / "filler").stat().st_size - but_for)


def grow(path):
    return Answer(
        tool="edit", arguments={"path": path, "edits": [{"oldText": "FIRST = 1\n", "newText": NEW}]}
    )


async def test_a_full_disk_leaves_every_file_as_it_was_and_each_failure_is_told(gateway, model):
    disk = Path(f"/proc/{gateway.process.pid}/root{gateway.home}/projects")
    (project := disk / "billing").mkdir()
    for name in ("plain.py", "linked.py"):
        (project / name).write_text(OLD)
    os.link(project / "linked.py", project / "twin.py")
    before, chat = all_under(project), gateway.open_chat("billing")
    gateway.http.patch(f"/api/chats/{chat}/settings", json={"edit_mode": True}).raise_for_status()

    def waiting():
        return [each for turn in gateway.turns(chat) for each in turn["approvals"] if not each["decision"]]

    async def approve_all(*uses):
        model.answers(*uses, "It is done.")
        form = {"chat_id": chat, "text": "Change them.", "audio_response": "false"}
        with ThreadPoolExecutor() as pool:
            sent = pool.submit(gateway.http.post, "/api/talk", data=form)
            while not sent.done():
                await until(lambda: sent.done() or waiting())
                for each in waiting():
                    gateway.http.post(
                        f"/api/chats/{chat}/approvals/{each['id']}", json={"decision": "approve"}
                    )
        return gateway.turns(chat)[-1]

    changes = [
        grow("plain.py"),
        grow("linked.py"),
        Answer(tool="write", arguments={"path": "plain.py", "content": NEW}),
        Answer(tool="write", arguments={"path": "new/deep/made.py", "content": NEW}),
    ]
    note = Answer(tool="write_file", arguments={"path": "plan.md", "content": NEW})
    for free_bytes in (FREE_BYTES, 0):
        fill(disk, but_for=free_bytes)
        turn = await approve_all(*changes, note)
        assert all_under(project) == before
        assert [(each["decision"], each["failure"]) for each in turn["approvals"]] == [
            ("approved", "The disk is full.")
        ] * len(changes)
        assert turn["reply"].split("\n\n") == [
            *(
                f"The change to `{name}` was not made, because the disk is full."
                for name in ("plain.py", "linked.py", "plain.py", "made.py")
            ),
            "The note was not saved, because the disk is full.",
            "It is done.",
        ]
        assert "disk is full" in model.prompts[-1].tool_result

    (disk / "filler").unlink()
    turn = await approve_all(grow("linked.py"))
    assert (turn["reply"], turn["approvals"][0]["failure"]) == ("It is done.", "")
    assert (project / "twin.py").read_text() == OLD.replace("FIRST = 1\n", NEW)
