"""Which notes are a chat's, and what its settings ask to be done with them: stubs, a commit and a push."""

import asyncio
import itertools
from typing import TYPE_CHECKING

from gateway.chats.events import ChatEvent, ChatUpdated
from gateway.chats.turn import Turn
from gateway.language.errors import SpokenError
from gateway.workspace import notes

if TYPE_CHECKING:
    from gateway.chats.chat import Chat


class NoteSync:
    """Commits and pushes notes. It reads the settings at each step, so switching one off holds at once."""

    def __init__(self, chat: "Chat", tasks: asyncio.TaskGroup) -> None:
        self._chat, self._tasks = chat, tasks
        self._pushing = asyncio.Lock()
        # By branch, the push that has yet to begin. It will take any later commit along.
        self._waiting: dict[str, asyncio.Task[None]] = {}
        self.pushes: set[asyncio.Task[None]] = set()

    def has_chores(self, turn: Turn) -> bool:
        settings = self._chat.settings_for(turn)
        return settings.auto_commit or settings.create_agents_md or settings.create_claude_md

    def track(self, turn: Turn, path: str) -> None:
        """Marks a new note for committing. One that is written while auto-commit is off never is."""
        chat = self._chat
        # The name may have been that of a note which was deleted.
        chat.store.forget_note(chat.folder / path)
        if chat.settings_for(turn).auto_commit and not chat.deleted:
            chat.store.add_note(chat.id, path)

    async def save_note(self, dictated: Turn, unfinished: bool) -> str:
        """Writes a dictated note to a file, and gives its path in the project. Raises SpokenError."""
        place = self._chat.folder, self._chat.settings.save_path
        path = await asyncio.to_thread(notes.save_note, *place, dictated.transcript, unfinished)
        self.track(dictated, path)
        return path

    async def sync(self, turn: Turn) -> None:
        """Does the chores. Raises SpokenError, but no reply waits for a push, whose failure is a notice."""
        chat = self._chat
        settings = chat.settings_for(turn)
        wanted = settings.create_agents_md, settings.create_claude_md
        for name in itertools.compress(["AGENTS.md", "CLAUDE.md"], wanted):
            if stub := await asyncio.to_thread(notes.put_stub, chat.folder, settings.save_path, name):
                self.track(turn, stub)
        branch = settings.auto_commit_branch
        if chat.settings_for(turn).auto_commit:
            await self._commit(branch)
        waiting = self._waiting.get(branch)
        if self._may_push(turn, branch) and (not waiting or waiting.cancelling()):
            self._waiting[branch] = push = self._tasks.create_task(self._push(turn, branch))
            self.pushes.add(push)
            push.add_done_callback(self.pushes.discard)

    async def _commit(self, branch: str) -> None:
        chat = self._chat
        if not (paths := chat.store.notes(chat.id)):
            return
        found = await asyncio.to_thread(notes.read_notes, chat.folder, paths)
        # A file that takes such a name later is not ours.
        for gone in set(paths) - found.keys():
            chat.store.forget_note(chat.folder / gone)
        await notes.commit(chat.folder, found, branch, chat.id)

    def _may_push(self, turn: Turn, branch: str) -> bool:
        settings = self._chat.settings_for(turn)
        return settings.auto_push and settings.auto_commit_branch == branch

    async def _push(self, turn: Turn, branch: str) -> None:
        chat, task = self._chat, asyncio.current_task()

        def stop_if_unwanted(event: ChatEvent) -> None:
            if task and isinstance(event, ChatUpdated) and not self._may_push(turn, branch):
                task.cancel()

        stop_if_unwanted(ChatUpdated(chat.id))
        try:
            with chat.bus.subscribe(stop_if_unwanted, chat.id):
                async with self._pushing:
                    del self._waiting[branch]
                    await notes.push(chat.folder, branch, chat.id)
        except Exception as error:
            chat.add_notice(SpokenError.of(error))
