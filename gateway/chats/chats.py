"""All the chats: opens them, takes up their work after a restart, frees idle agents, and calls back."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from pathlib import Path

from gateway.agents.registry import AgentRegistry
from gateway.agents.sessions import Session, Sessions
from gateway.chats.chat import Chat
from gateway.chats.events import ChatDeleted, EventBus
from gateway.chats.store import ChatRow, Origin, Store
from gateway.chats.turn import State, Turn
from gateway.language.en import chats as sentences
from gateway.language.errors import SpokenError

# A pi process holds about 130 MiB, and a new one is ready before the greeting ends.
_MAX_IDLE_AGENTS = 3
_IDLE_LIMIT_S = 15 * 60
_REAP_EVERY_S = 5
_RETRY_EVERY_S = 0.5
_CALL_BACK_CHECK_S = 1


NO_PROJECTS = "There are no projects. Set DEVELOPER_DIR to the folder that holds them, or start in a repo."


class Projects:
    """The folders that a caller may ask about."""

    def __init__(self, parents: Sequence[Path]) -> None:
        """With no `parents`: the folders in ~/Developer, or else just the repo that we run in."""
        developer = Path.home() / "Developer"
        self._parents = parents or ([developer] if developer.is_dir() else [])
        repos = (folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / ".git").exists())
        # A home folder can be a repo of dotfiles, but it is no project.
        self._repo = None if self._parents else next((repo for repo in repos if repo != Path.home()), None)

    def by_name(self) -> dict[str, Path]:
        found = {self._repo.name: self._repo} if self._repo else {}
        for parent in self._parents:
            for folder in sorted(parent.glob("[!.]*/")):
                name = folder.name
                if name in found:
                    name = f"{name} ({parent.name})"
                if name.isprintable():
                    found[name] = folder.resolve()
        return dict(sorted(found.items(), key=lambda item: item[0].casefold()))


class Chats:
    def __init__(
        self,
        store: Store,
        agents: AgentRegistry,
        projects: Projects,
        aliases: Mapping[str, str | None] | None = None,
    ) -> None:
        """`aliases` are lower-case names that stand for a model, or with None for the default one."""
        self.store, self.agents, self.projects = store, agents, projects
        self.model_aliases = aliases or {}
        self.bus = EventBus()
        self._open: dict[str, Chat] = {}
        self._tasks = asyncio.TaskGroup()
        self._closing = False

    def get(self, chat_id: str) -> Chat | None:
        row = None if chat_id in self._open else self.store.chat(chat_id)
        return self._of(row) if row else self._open.get(chat_id)

    def opened(self) -> Iterable[Chat]:
        """The chats that have been used since the start. Any other is idle."""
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
            raise SpokenError(sentences.SESSION_FOLDER_GONE, f"{folder} is not a folder.")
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
        """Deletes a chat and all its words. Raises SpokenError if the store refuses, and changes nothing."""
        self.store.delete_chat(chat.id)
        chat.closing = chat.deleted = True
        self._open.pop(chat.id, None)
        for turn in list(chat.queue):
            chat.fail(turn, SpokenError(sentences.DELETED))
        self.bus.publish(ChatDeleted(chat.id))
        await chat.stop()
        await asyncio.to_thread(self.store.delete_from_backups, chat.id)
        await asyncio.to_thread(self.agents.forget, chat.id)

    def transcribing(self) -> list[tuple[Chat, Turn]]:
        queued = ((chat, turn) for chat in self._open.values() for turn in chat.queue)
        return [(chat, turn) for chat, turn in queued if turn.state is State.TRANSCRIBING]

    def at_work(self) -> list[Chat]:
        """The chats with work under way that can end without the user."""
        chats = self._open.values()
        return [chat for chat in chats if (chat.running and not chat.approvals.pending) or chat.notes.pushes]

    def begin_no_more(self) -> None:
        self._closing = True
        for chat in self._open.values():
            chat.closing = True

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with self._tasks:
                for turn in self.store.open_turns():
                    chat = self.get(turn.chat_id)
                    assert chat
                    chat.recover(turn)
                reaper = self._tasks.create_task(self._reap_for_ever())
                retrying = self._tasks.create_task(self._retry_for_ever())
                yield
                reaper.cancel()
                retrying.cancel()
                await asyncio.gather(*(chat.stop() for chat in self._open.values()))
        finally:
            await asyncio.gather(*(chat.agent.close() for chat in self._open.values()))

    async def reap(self) -> None:
        """Closes the agents of idle chats, but for the few that were used last."""
        chats = sorted(self._open.values(), key=lambda chat: -chat.used_at)
        # Lazy, since a chat can come into use while another's agent is closing.
        for rank, chat in enumerate(chat for chat in chats if not chat.calls and not chat.queue):
            if rank >= _MAX_IDLE_AGENTS or time.monotonic() - chat.used_at > _IDLE_LIMIT_S:
                await chat.agent.close()

    def _of(self, row: ChatRow) -> Chat:
        if row.id not in self._open:
            chat = Chat(row, self, self._tasks)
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


async def call_back(chats: Chats, ring: Callable[[Chat], Awaitable[None]]) -> None:
    """Rings the owner once, when a chat's work ends or waits for a decision. Runs until it is cancelled."""
    for row in chats.store.chats():
        if row.ring_until:
            chats.get(row.id)
    while True:
        await asyncio.sleep(_CALL_BACK_CHECK_S)
        for chat in chats.opened():
            done, wanted_until = not chat.queue, chat.row.ring_until
            # A decision that is made on the line does not use the request up.
            if not wanted_until or not (done or (chat.approvals.pending and not chat.calls)):
                continue
            try:
                # Stored first, so that no restart can ring a second time.
                chat.update(ring_until=0)
                if not chat.calls and time.time() < wanted_until:
                    await ring(chat)
            except Exception as error:
                cause = SpokenError.of(error)
                sentence = sentences.CALL_BACK_FAILED.format(cause=cause.sentence)
                chat.add_notice(SpokenError(sentence, cause.detail))
