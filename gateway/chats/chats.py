"""All the chats: opens them, takes up their work after a restart, and frees idle agents."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable

from gateway.agents.agent import Agent
from gateway.chats.chat import Chat
from gateway.chats.store import ChatRow, State, Store
from gateway.errors import SpokenError

# A pi process holds about 130 MiB, and a new one is ready before the greeting ends.
_MAX_IDLE_AGENTS = 3
_IDLE_LIMIT_S = 15 * 60
_REAP_EVERY_S = 5


class Chats:
    def __init__(self, store: Store, new_agent: Callable[[ChatRow], Agent]) -> None:
        self.store = store
        self._new_agent = new_agent
        self._open: dict[str, Chat] = {}
        self._tasks = asyncio.TaskGroup()

    def get(self, chat_id: str) -> Chat | None:
        if chat_id not in self._open and (row := self.store.chat(chat_id)):
            self._open[chat_id] = Chat(row, self.store, self._new_agent(row), self._tasks)
        return self._open.get(chat_id)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with self._tasks:
                self._recover()
                reaper = self._tasks.create_task(self._reap_for_ever())
                yield
                reaper.cancel()
                for chat in self._open.values():
                    chat.stop()
        finally:
            await asyncio.gather(*(chat.agent.close() for chat in self._open.values()))

    async def reap(self) -> None:
        chats = sorted(self._open.values(), key=lambda chat: -chat.used_at)
        # Lazy, since a chat can come into use while another's agent is closing.
        for rank, chat in enumerate(chat for chat in chats if not chat.calls and not chat.queue):
            if rank >= _MAX_IDLE_AGENTS or time.monotonic() - chat.used_at > _IDLE_LIMIT_S:
                await chat.agent.close()

    async def _reap_for_ever(self) -> None:
        while True:
            await asyncio.sleep(_REAP_EVERY_S)
            await self.reap()

    def _recover(self) -> None:
        for turn in self.store.open_turns():
            chat = self.get(turn.chat_id)
            assert chat
            if turn.draft:
                chat.withdraw(turn)
            elif turn.state is State.RUNNING:
                chat.fail(
                    turn, SpokenError("I was shut down before I could finish.", "Interrupted by a restart.")
                )
            else:
                chat.enqueue(turn)
