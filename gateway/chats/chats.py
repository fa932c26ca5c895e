"""All the chats: opens them, takes up their work after a restart, and frees idle agents."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

from gateway.agents.sessions import Session, Sessions
from gateway.chats.chat import Chat
from gateway.chats.events import Audience, ChatEvent, Deleted, News
from gateway.chats.projects import Projects
from gateway.chats.seat import Agency
from gateway.chats.store import ChatRow, Origin, State, Store, Turn
from gateway.language.errors import SpokenError

# A pi process holds about 130 MiB, and a new one is ready before the greeting ends.
_MAX_IDLE_AGENTS = 3
_IDLE_LIMIT_S = 15 * 60
_REAP_EVERY_S = 5
_RETRY_EVERY_S = 0.5


class Chats:
    def __init__(self, store: Store, agency: Agency, projects: Projects) -> None:
        self.store, self.agency, self.projects = store, agency, projects
        self.listening: Audience[Turn, ChatEvent] = Audience()
        self.watching: Audience[str, News] = Audience()
        self._open: dict[str, Chat] = {}
        self._tasks = asyncio.TaskGroup()
        self._closing = False

    def get(self, chat_id: str) -> Chat | None:
        row = None if chat_id in self._open else self.store.chat(chat_id)
        return self._of(row) if row else self._open.get(chat_id)

    def opened(self) -> Iterable[Chat]:
        """Any other chat is idle."""
        return list(self._open.values())

    def for_project(self, name: str) -> Chat | None:
        folders = self.projects.by_name()
        alike = (known for known in folders if known.casefold() == name.casefold())
        found = name if name in folders else next(alike, None)
        return self._of(self.store.default_chat(found, folders[found])) if found else None

    def most_recent(self) -> Chat | None:
        if rows := self.store.chats(1):
            return self._of(rows[0])
        folders = self.projects.by_name()
        return self.for_project(max(folders, key=lambda name: folders[name].stat().st_mtime, default=""))

    def resume(self, session: Session) -> Chat:
        """The session's fork, made if need be."""
        folder = Path(session.folder)
        if not folder.is_dir():
            raise SpokenError("That session's folder is gone.", f"{folder} is not a folder.")
        new = ChatRow(folder.name, str(folder.resolve()), session.agent, Origin.of(session))
        chat = self._of(self.store.fork_of(session.id) or self.store.save_chat(new))
        chat.touch()
        return chat

    async def moved_on(self, chat: Chat, sessions: Sessions | None) -> Session | None:
        """The session that the chat is a fork of, if that has changed since."""
        origin = chat.row.origin
        session = await asyncio.to_thread(sessions.find, origin.id) if origin and sessions else None
        return session if origin and session and session.modified_at > origin.modified_at else None

    async def delete(self, chat: Chat) -> None:
        """Raises SpokenError where the store refuses, and the chat then goes on as it was."""
        self.store.delete_chat(chat.id)
        chat.closing = chat.deleted = True
        self._open.pop(chat.id, None)
        for turn in list(chat.queue):
            chat.fail(turn, SpokenError("That chat was deleted."))
        chat.announce(Deleted())
        await chat.stop()
        await asyncio.to_thread(self.store.delete_from_backups, chat.id)
        await asyncio.to_thread(self.agency.forget, chat.row)

    def transcribing(self) -> list[tuple[Chat, Turn]]:
        queued = ((chat, turn) for chat in self._open.values() for turn in chat.queue)
        return [(chat, turn) for chat, turn in queued if turn.state is State.TRANSCRIBING]

    def at_work(self) -> list[Chat]:
        """Those with work under way that can end without the user."""
        chats = self._open.values()
        return [chat for chat in chats if (chat.running and not chat.consent.pending) or chat.keeper.pushes]

    def begin_no_more(self) -> None:
        self._closing = True
        for chat in self._open.values():
            chat.closing = True

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with self._tasks:
                self._recover()
                reaper = self._tasks.create_task(self._reap_for_ever())
                retrying = self._tasks.create_task(self._retry_for_ever())
                yield
                reaper.cancel()
                retrying.cancel()
                await asyncio.gather(*(chat.stop() for chat in self._open.values()))
        finally:
            await asyncio.gather(*(chat.agent.close() for chat in self._open.values()))

    async def reap(self) -> None:
        chats = sorted(self._open.values(), key=lambda chat: -chat.used_at)
        # Lazy, since a chat can come into use while another's agent is closing.
        for rank, chat in enumerate(chat for chat in chats if not chat.calls and not chat.queue):
            if rank >= _MAX_IDLE_AGENTS or time.monotonic() - chat.used_at > _IDLE_LIMIT_S:
                await chat.agent.close()

    def _of(self, row: ChatRow) -> Chat:
        if row.id not in self._open:
            chat = Chat(row, self.store, self.agency, self._tasks, (self.listening, self.watching))
            chat.closing, self._open[row.id] = self._closing, chat
        return self._open[row.id]

    async def _reap_for_ever(self) -> None:
        while True:
            await asyncio.sleep(_REAP_EVERY_S)
            await self.reap()

    async def _retry_for_ever(self) -> None:
        while True:
            await asyncio.sleep(_RETRY_EVERY_S)
            self.store.retry()

    def _recover(self) -> None:
        for turn in self.store.open_turns():
            chat = self.get(turn.chat_id)
            assert chat
            if turn.draft:
                chat.withdraw(turn)
            elif turn.state is State.RUNNING:
                for approval in turn.approvals:
                    approval.decision = approval.decision or "lapsed"
                chat.fail(
                    turn, SpokenError("I was shut down before I could finish.", "Interrupted by a restart.")
                )
            elif self.store.ended_unsaved(turn):
                chat.fail(turn, SpokenError("That request had ended, but I could not save how."))
            else:
                chat.enqueue(turn)
