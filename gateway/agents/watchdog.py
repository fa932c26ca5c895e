"""Notices a model that has gone quiet. Work that shows any progress has no time limit."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import TypeVar

from gateway.agents.agent import AgentEvent, Notice
from gateway.agents.failures import stalled

Event = TypeVar("Event")

# When a quiet model is reported, and when it is given up on. The agents themselves would wait five minutes.
SLOW_S = 8
STALL_S = 60
# Some providers send nothing while their model reasons.
_REASONING_FACTOR = 10


class Watchdog:
    """For one turn."""

    def __init__(self, slow_s: float, stall_s: float, emit: Callable[[AgentEvent], None]) -> None:
        self._slow_s, self._stall_s, self._emit = slow_s, stall_s, emit
        self._explained = False

    def emit(self, event: AgentEvent) -> None:
        self._explained |= isinstance(event, Notice)
        self._emit(event)

    async def next(self, events: asyncio.Queue[Event], busy: bool, reasoning: bool) -> Event:
        """While `busy` with a tool, an approval or a compaction, it waits for ever."""
        if busy:
            return await events.get()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._slow_s):
                return await events.get()
        if not self._explained:
            self.emit(Notice("The model is slow to answer. I'm still waiting."))
        try:
            async with asyncio.timeout(
                self._stall_s * (_REASONING_FACTOR if reasoning else 1) - self._slow_s
            ):
                return await events.get()
        except TimeoutError:
            raise stalled() from None
