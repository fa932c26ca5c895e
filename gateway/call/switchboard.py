"""The calls in progress."""

import asyncio
import contextlib
import gc
import logging
from collections.abc import AsyncIterator, Callable

from gateway.base.machine import give_back_free_memory
from gateway.call.call import Call, Phase
from gateway.chats.chat import Chat
from gateway.language.en.calls import SHUTTING_DOWN
from signaling.line import Line

log = logging.getLogger(__name__)

_TIDY_AFTER_S = 1


class Switchboard:
    def __init__(self, new_call: Callable[[Line, Chat], Call], max_calls: int) -> None:
        self._new_call, self._max_calls = new_call, max_calls
        # Each call, with the id of the signed-in device that placed it, if one did.
        self._calls: dict[Call, str | None] = {}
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
            for call in self._calls:
                call.end(SHUTTING_DOWN, "shutdown")

    def has_room(self, chat: Chat | None) -> bool:
        # A redial is let in although its dead call still holds a line, but only so many times.
        calls = [call for call in self._calls if call.phase is not Phase.OVER]
        redial = any(call.chats.focus is chat for call in calls)
        return not self.closed and len(calls) < self._max_calls * (2 if redial else 1)

    def connect(self, line: Line, chat: Chat, device_id: str | None = None) -> str | None:
        """The call's id, or None when every line is taken. It takes the chat over from any older call."""
        if not self.has_room(chat):
            return None
        call = self._new_call(line, chat)
        self._calls[call] = device_id
        self._tasks.create_task(self._run(call))
        return call.id

    async def hang_up(self, call_id: str) -> bool:
        """Ends a call. False when there is no such call."""
        if call := next((call for call in self._calls if call.id == call_id), None):
            await call.line.hang_up()
        return bool(call)

    async def hang_up_device(self, device_id: str) -> None:
        placed = [call.id for call, placed_by in self._calls.items() if placed_by == device_id]
        await asyncio.gather(*map(self.hang_up, placed))

    async def _run(self, call: Call) -> None:
        log.info("A call began (%d open)", len(self._calls))
        try:
            await call.run()
        except Exception:
            log.exception("A call hit a fault")
        finally:
            del self._calls[call]
            log.info("A call ended (%d open)", len(self._calls))
            asyncio.get_running_loop().call_later(_TIDY_AFTER_S, self._tidy)

    def _tidy(self) -> None:
        """Frees ended calls' audio, which is held in cycles that an idle gateway would never collect.

        It would stall a call, so it waits until there is none.
        """
        if not self._calls:
            gc.collect()
            give_back_free_memory()
