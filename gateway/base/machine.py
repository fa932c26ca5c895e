"""What the gateway asks of the machine: to take back freed memory, and not to sleep during work."""

import asyncio
import contextlib
import ctypes
import logging
import sys
from collections.abc import Callable, Sequence
from subprocess import DEVNULL, PIPE

log = logging.getLogger(__name__)

CHECK_EVERY_S, RETRY_AFTER_S = 2.0, 60.0
_INHIBIT = ("systemd-inhibit", "--who=Orderwire", "--why=A call or a task is running")
# Each command holds its lock while `cat` runs, which is until its input closes, so even kill -9 releases it.
# A desktop heeds only the lock on sleep. A user with no login session may be refused that one.
_INHIBITORS = (
    [("caffeinate", "-i", "cat")]
    if sys.platform == "darwin"
    else [(*_INHIBIT, "--what=idle:sleep", "cat"), (*_INHIBIT, "--what=idle", "cat")]
)


def give_back_free_memory() -> None:
    """Returns freed memory to the system. glibc would keep it, and no other C library has this call."""
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)


async def keep_awake(busy: Callable[[], bool]) -> None:
    """Inhibits sleep whenever `busy()`. Runs until it is cancelled."""
    logged = False
    while True:
        for command in _INHIBITORS:
            if not busy() or await _inhibit(command, busy):
                break
        else:
            if not logged:
                log.info("%s is missing or was refused, so the machine may sleep.", _INHIBITORS[0][0])
            logged = True
            # A refusal can pass: logind gives no lock while the machine is going to sleep or waking.
            await asyncio.sleep(RETRY_AFTER_S)
        await asyncio.sleep(CHECK_EVERY_S)


async def _inhibit(command: Sequence[str], busy: Callable[[], bool]) -> bool:
    """Runs the command until the work is over. False if it could not start, or ended before that."""
    try:
        inhibitor = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
        )
    except OSError:
        return False
    assert inhibitor.stdin
    try:
        while inhibitor.returncode is None and busy():
            await asyncio.sleep(CHECK_EVERY_S)
        return inhibitor.returncode is None
    finally:
        inhibitor.stdin.close()
        await inhibitor.wait()
