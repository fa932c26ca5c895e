import asyncio
import logging

import pytest

from gateway.base import machine
from tests.harness.waiting import until


@pytest.fixture
def holder(tmp_path, monkeypatch):
    """Stands in for the system's program. The file `held` is there for as long as its command runs."""
    monkeypatch.setattr(machine, "CHECK_EVERY_S", 0.01)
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
    task = asyncio.create_task(machine.keep_awake(lambda: bool(work)))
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


async def test_a_refusal_is_logged_once_and_is_not_final(holder, caplog, monkeypatch):
    monkeypatch.setattr(machine, "RETRY_AFTER_S", 0.01)
    held, work = holder('test -e "${0%/*}/allowed" || { echo >> "${0%/*}/refused"; exit 1; }'), ["a call"]
    refused = held.with_name("refused")
    caplog.set_level(logging.INFO, "gateway")
    task = asyncio.create_task(machine.keep_awake(lambda: bool(work)))
    await until(lambda: refused.exists() and len(refused.read_text()) > 4)
    held.with_name("allowed").touch()
    await until(held.exists)
    assert caplog.text.count("may sleep") == 1
    work.clear()
    await until(lambda: not held.exists())
    task.cancel()
