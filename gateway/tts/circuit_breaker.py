"""Voices that have failed. They are tried again in the background, so that no caller waits to find out."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

# After the last of these, the voice is left for the next phrase that wants it to try.
_RETRIES_AFTER_S = (5, 10, 20, 40, 80, 160, 300)


class CircuitBreaker:
    def __init__(self) -> None:
        self._checks: dict[str, asyncio.Task[None]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._checks

    def add(self, name: str, check: Callable[[], Awaitable[object]]) -> None:
        """`check` raises for as long as the voice is failing."""
        if name not in self._checks:
            self._checks[name] = asyncio.create_task(_until_well(check))
            self._checks[name].add_done_callback(lambda _: self._checks.pop(name))

    async def close(self) -> None:
        for task in self._checks.values():
            task.cancel()
        await asyncio.gather(*self._checks.values(), return_exceptions=True)


async def _until_well(check: Callable[[], Awaitable[object]]) -> None:
    for wait_s in _RETRIES_AFTER_S:
        await asyncio.sleep(wait_s)
        with contextlib.suppress(Exception):
            await check()
            return
