"""Keeps the machine from idling into sleep during a call or a task."""

import asyncio
import logging
import sys
from collections.abc import Callable, Sequence
from subprocess import DEVNULL, PIPE

log = logging.getLogger(__name__)

CHECK_EVERY_S, RETRY_AFTER_S = 2.0, 60.0
_INHIBIT = ("systemd-inhibit", "--who=Orderwire", "--why=A call or a task is running")
# Each holds for as long as `cat` runs, which is until its input closes: even kill -9 lets go.
# A desktop heeds only the lock on sleep, which a user with no login session may be refused.
_HOLDERS = (
    [("caffeinate", "-i", "cat")]
    if sys.platform == "darwin"
    else [(*_INHIBIT, "--what=idle:sleep", "cat"), (*_INHIBIT, "--what=idle", "cat")]
)


async def keep_awake(busy: Callable[[], bool]) -> None:
    """Runs until it is cancelled."""
    told = False
    while True:
        if busy() and not await _hold_somehow(busy):
            if not told:
                log.info("%s is missing or was refused, so the machine may sleep.", _HOLDERS[0][0])
            told = True
            # A refusal can pass: logind gives no lock while the machine is going to sleep or waking.
            await asyncio.sleep(RETRY_AFTER_S)
        await asyncio.sleep(CHECK_EVERY_S)


async def _hold_somehow(busy: Callable[[], bool]) -> bool:
    for command in _HOLDERS:
        if await _hold(command, busy):
            return True
    return False


async def _hold(command: Sequence[str], busy: Callable[[], bool]) -> bool:
    """Returns when the work is over, or with False when the command gave up before that."""
    try:
        holder = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
        )
    except OSError:
        return False
    assert holder.stdin
    try:
        while holder.returncode is None and busy():
            await asyncio.sleep(CHECK_EVERY_S)
        return holder.returncode is None
    finally:
        holder.stdin.close()
        await holder.wait()
