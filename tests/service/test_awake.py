import asyncio
import logging

import pytest

from gateway import awake
from tests.harness.waiting import until


@pytest.fixture
def holder(tmp_path, monkeypatch):
    """Stands in for the system's program. The file `held` is there for as long as its command runs."""
    monkeypatch.setattr(awake, "CHECK_EVERY_S", 0.01)
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")

    def install(first=""):
        for name in ("systemd-inhibit", "caffeinate"):
            (tmp_path / name).write_text(
                f"#!/bin/sh\n{first}\nfor last; do :; done\ncd {tmp_path}; touch held; $last; rm held\n"
            )
            (tmp_path / name).chmod(0o755)
        return tmp_path / "held"

    return install


@pytest.mark.parametrize("refusal", ["", 'case "$*" in *idle:sleep*) exit 1;; esac'])
async def test_sleep_is_held_off_only_while_there_is_work(holder, refusal):
    held, work = holder(refusal), []
    task = asyncio.create_task(awake.keep_awake(lambda: bool(work)))
    work.append("a call")
    await until(held.exists)
    work.clear()
    await until(lambda: not held.exists())
    work.append("a task")
    await until(held.exists)
    # A holder that is cancelled while it starts is killed, and the stand-in then cannot remove its file.
    await asyncio.sleep(0.3)
    task.cancel()
    await asyncio.wait([task])
    assert not held.exists()


async def test_a_machine_that_refuses_is_told_of_once(holder, caplog):
    holder("exit 1")
    caplog.set_level(logging.INFO, "gateway")
    task = asyncio.create_task(awake.keep_awake(lambda: True))
    await until(lambda: "may sleep" in caplog.text)
    await asyncio.sleep(0.2)
    assert (caplog.text.count("may sleep"), task.done()) == (1, False)
    task.cancel()
