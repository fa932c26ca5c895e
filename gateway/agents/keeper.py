"""A program that waits for the end of its input, then ends every process that carries a mark.

The mark is a variable's name, and is the whole input. Only the gateway holds the other end of that pipe, so
it closes however the gateway dies. A process group would not do: pi starts each command in a new one.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

_GRACE_S = 1
_GIVE_UP_S = 5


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
    start, asked = time.monotonic(), set[int]()
    while (marked := _marked(mark)) and time.monotonic() - start < _GIVE_UP_S:
        patient = time.monotonic() - start < _GRACE_S
        for pid in set(marked) - asked if patient else marked:
            with contextlib.suppress(OSError):
                # A leader's group can hold processes that have dropped their environment.
                send = os.killpg if os.getpgid(pid) == pid else os.kill
                send(pid, signal.SIGTERM if patient else signal.SIGKILL)
        asked.update(marked)
        time.sleep(0.02)


if __name__ == "__main__":
    given = sys.stdin.buffer.read()
    # Anything less than a whole mark could be found in other processes too.
    if given.endswith(b"=1"):
        _end(given)
