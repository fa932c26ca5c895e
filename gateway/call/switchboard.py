"""The calls in progress."""

import asyncio
import contextlib
import gc
import logging
from collections.abc import AsyncIterator, Callable

from gateway.base.memory import give_back_free_memory
from gateway.call.call import Call
from gateway.chats.chat import Chat
from signaling.line import Line

log = logging.getLogger(__name__)

SHUTTING_DOWN = "Orderwire is shutting down."
_TIDY_AFTER_S = 1


class Switchboard:
    def __init__(self, new_call: Callable[[Line, Chat], Call], max_calls: int) -> None:
        self._new_call, self._max_calls = new_call, max_calls
        self._calls: dict[str, Call] = {}
        # For each call, the id of the signed-in device that placed it, if one did.
        self._device_ids: dict[str, str | None] = {}
        self._tasks = asyncio.TaskGroup()
        self.closed = False

    @property
    def in_use(self) -> bool:
        return bool(self._calls)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._tasks:
            yield
            self.closed = True
            for call in self._calls.values():
                call.end(SHUTTING_DOWN, "shutdown")

    def has_room(self, chat: Chat | None) -> bool:
        # A redial is let in although its dead call still holds a line, but only so many times.
        calls = [call for call in self._calls.values() if not call.over]
        redial = any(call.chat is chat for call in calls)
        return not self.closed and len(calls) < self._max_calls * (2 if redial else 1)

    def connect(self, line: Line, chat: Chat, device_id: str | None = None) -> str | None:
        """The call's id, or None when every line is taken. It takes the chat over from any older call."""
        if not self.has_room(chat):
            return None
        call = self._new_call(line, chat)
        self._calls[call.id], self._device_ids[call.id] = call, device_id
        self._tasks.create_task(self._run(call))
        return call.id

    async def hang_up(self, call_id: str) -> bool:
        """False when there is no such call."""
        if call := self._calls.get(call_id):
            await call.line.hang_up()
        return bool(call)

    async def hang_up_device(self, device_id: str) -> None:
        placed = [call_id for call_id, placed_by in self._device_ids.items() if placed_by == device_id]
        await asyncio.gather(*map(self.hang_up, placed))

    async def _run(self, call: Call) -> None:
        log.info("A call began (%d open)", len(self._calls))
        try:
            await call.run()
        except Exception:
            log.exception("A call hit a fault")
        finally:
            del self._calls[call.id], self._device_ids[call.id]
            log.info("A call ended (%d open)", len(self._calls))
            asyncio.get_running_loop().call_later(_TIDY_AFTER_S, self._tidy)

    def _tidy(self) -> None:
        """A call's audio is held in cycles, which an idle gateway never collects. This would stall a call."""
        if not self._calls:
            gc.collect()
            give_back_free_memory()
