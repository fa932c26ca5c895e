"""Notices a job that never returns. A thread cannot be stopped, so all that can be done is not to wait."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")

# Far more than a piece of speech takes, so that a busy machine does not pass for a hang.
_LIMIT_S = 3
_LOOK_EVERY_S = 0.1


class Watchdog:
    """Only time on a worker counts. While one job hangs, all fail at once, so it claims no more workers."""

    def __init__(self) -> None:
        self._began_s: dict[object, float] = {}

    @property
    def hung(self) -> bool:
        return any(time.monotonic() - began_s > _LIMIT_S for began_s in self._began_s.copy().values())

    async def run(self, work: Callable[[Callable[[], T]], Awaitable[T]], job: Callable[[], T]) -> T:
        """`work` takes a job to a worker. Raises TimeoutError."""
        if self.hung:
            raise TimeoutError
        loop = asyncio.get_running_loop()
        looking: asyncio.TimerHandle

        def timed() -> T:
            self._began_s[timed] = time.monotonic()
            try:
                return job()
            finally:
                del self._began_s[timed]

        def look() -> None:
            nonlocal looking
            if self.hung:
                deadline.reschedule(loop.time())
            else:
                looking = loop.call_later(_LOOK_EVERY_S, look)

        async with asyncio.timeout(None) as deadline:
            looking = loop.call_later(_LOOK_EVERY_S, look)
            try:
                return await work(timed)
            finally:
                looking.cancel()
