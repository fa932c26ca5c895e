"""The calls in progress. A chat has one at a time, so that it has one voice."""

import asyncio
import contextlib
import logging
import secrets
from collections.abc import AsyncIterator, Callable

from gateway.call.call import Call
from gateway.chats.chat import Chat
from signaling.line import Line

log = logging.getLogger(__name__)


class Switchboard:
    def __init__(self, new_call: Callable[[Line, Chat], Call], max_calls: int) -> None:
        self._new_call, self._max_calls = new_call, max_calls
        self._calls: dict[str, Call] = {}
        self._tasks = asyncio.TaskGroup()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._tasks:
            yield
            self._max_calls = 0
            for call in self._calls.values():
                call.end("Orderwire is shutting down.")

    def connect(self, line: Line, chat: Chat) -> str | None:
        """The call's id, or None when every line is taken."""
        older = [call for call in self._calls.values() if call.chat is chat]
        # A redial is let in although its dead call still holds a line, but only so many times.
        if len(self._calls) >= self._max_calls * (2 if older else 1):
            return None
        for call in older:
            call.end("Another call has taken over this chat.")
        call_id = secrets.token_urlsafe(12)
        self._calls[call_id] = self._new_call(line, chat)
        self._tasks.create_task(self._run(call_id))
        return call_id

    async def hang_up(self, call_id: str) -> bool:
        """False when there is no such call."""
        if call := self._calls.get(call_id):
            await call.line.hang_up()
        return bool(call)

    async def _run(self, call_id: str) -> None:
        log.info("A call began (%d open)", len(self._calls))
        try:
            await self._calls[call_id].run()
        except Exception:
            log.exception("A call hit a fault")
        finally:
            del self._calls[call_id]
            log.info("A call ended (%d open)", len(self._calls))
