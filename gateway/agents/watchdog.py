"""Notices a model that has gone quiet. Work that shows any progress has no time limit."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import TypeVar

from gateway.agents.agent import AgentEvent, Notice
from gateway.agents.failures import stalled
from gateway.agents.pi.rpc import Record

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


class Patience:
    """Tells from pi's events for one turn whether a silence may be a model that reasons without a word."""

    def __init__(self, stall_s: float, reasons: bool, asked_for: bool) -> None:
        self._stall_s, self._reasons, self._asked_for = stall_s, reasons, asked_for
        self._just_opened = False
        self._progress_at = time.monotonic()

    @property
    def long(self) -> bool:
        # pi tries a dead connection again, and each try must not be given the long wait anew.
        fresh = time.monotonic() - self._progress_at < self._stall_s
        return self._reasons and fresh and (self._asked_for or self._just_opened)

    def read(self, event: Record) -> None:
        self._just_opened = event["type"] == "message_start" and event["message"]["role"] == "assistant"
        if event["type"] in ("message_update", "tool_execution_end", "compaction_end"):
            self._progress_at = time.monotonic()
