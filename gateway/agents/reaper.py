"""Ends an agent, and whatever it has started, when the gateway is done with it or dies.

This file also runs as a helper process, with only the standard library. That process waits for the end of
its input, which is the mark: a variable that all the agent's descendants inherit. It then ends every process
that has the mark. Only the gateway holds the other end of that pipe, so it closes however the gateway dies.
A process group would not do: pi starts each command in a new one.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio.subprocess import Process

_GRACE_S = 1
_GIVE_UP_S = 5


class ProcessReaper:
    """One for each agent process. Until it is started, it does nothing."""

    def __init__(self) -> None:
        self._name = f"ORDERWIRE_AGENT_{os.urandom(16).hex()}"
        # For the agent's environment.
        self.mark = {self._name: "1"}
        self._helper: Process | None = None

    async def start(self) -> None:
        # Imported here, since it would nearly double the helper's memory.
        import asyncio

        self._helper = await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", "-S", __file__),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env={},
            cwd="/",
            start_new_session=True,
        )
        assert self._helper.stdin
        self._helper.stdin.write(f"{self._name}=1".encode())

    def reap_soon(self) -> None:
        if self._helper and self._helper.stdin:
            self._helper.stdin.close()

    async def reap(self) -> None:
        self.reap_soon()
        if self._helper:
            await self._helper.wait()


def _marked(mark: bytes) -> list[int]:
    if sys.platform != "linux":
        table = subprocess.run(["ps", "-AEww", "-o", "pid=,command="], capture_output=True).stdout
        return [int(row.split()[0]) for row in table.split(b"\n") if mark in row and row.split()[0].isdigit()]
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark in (process / "environ").read_bytes():
                found.append(int(process.name))
    return found


def _end(mark: bytes) -> None:
    start, signalled = time.monotonic(), set[int]()
    while (marked := _marked(mark)) and time.monotonic() - start < _GIVE_UP_S:
        in_grace = time.monotonic() - start < _GRACE_S
        for pid in set(marked) - signalled if in_grace else marked:
            with contextlib.suppress(OSError):
                # A leader's group can hold processes that have dropped their environment.
                send = os.killpg if os.getpgid(pid) == pid else os.kill
                send(pid, signal.SIGTERM if in_grace else signal.SIGKILL)
        signalled.update(marked)
        time.sleep(0.02)


if __name__ == "__main__":
    given = sys.stdin.buffer.read()
    # Anything less than a whole mark could be found in other processes too.
    if given.endswith(b"=1"):
        _end(given)
