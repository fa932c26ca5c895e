"""Which notes are a chat's, and what its settings ask to be done with them: stubs, a commit and a push."""

import asyncio
import itertools

from gateway.chats.record import Record
from gateway.chats.settings import ChatSettings
from gateway.chats.store import Turn
from gateway.language.errors import SpokenError
from gateway.workspace import notes


def has_chores(settings: ChatSettings) -> bool:
    return settings.auto_commit or settings.create_agents_md or settings.create_claude_md


class NoteSync:
    """It reads the settings afresh at each step, so that switching one off holds at once."""

    def __init__(self, chat: Record, tasks: asyncio.TaskGroup) -> None:
        self._chat, self._tasks = chat, tasks
        self._pushing = asyncio.Lock()
        # By branch, the push that has yet to begin. It will take any later commit along.
        self._waiting: dict[str, asyncio.Task[None]] = {}
        self.pushes: set[asyncio.Task[None]] = set()

    def take(self, turn: Turn, path: str) -> None:
        """A new note. One that is written while auto-commit is off is never recorded."""
        chat = self._chat
        # The name may have been that of a note which was deleted.
        chat.store.forget_note(chat.folder / path)
        if chat.settings_for(turn).auto_commit and not chat.deleted:
            chat.store.add_note(chat.id, path)

    async def save_note(self, dictated: Turn, unfinished: bool) -> str:
        """Gives its path in the project. Raises SpokenError."""
        place = self._chat.folder, self._chat.settings.save_path
        path = await asyncio.to_thread(notes.save_note, *place, dictated.transcript, unfinished)
        self.take(dictated, path)
        return path

    async def keep(self, turn: Turn) -> None:
        """Raises SpokenError. No reply waits for a push, so its failure becomes the chat's news."""
        chat = self._chat
        settings = chat.settings_for(turn)
        wanted = settings.create_agents_md, settings.create_claude_md
        for name in itertools.compress(["AGENTS.md", "CLAUDE.md"], wanted):
            if stub := await asyncio.to_thread(notes.put_stub, chat.folder, settings.save_path, name):
                self.take(turn, stub)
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

        def stop_if_unwanted(*_: object) -> None:
            if task and not self._may_push(turn, branch):
                task.cancel()

        stop_if_unwanted()
        try:
            with chat.watching(stop_if_unwanted):
                async with self._pushing:
                    del self._waiting[branch]
                    await notes.push(chat.folder, branch, chat.id)
        except Exception as error:
            chat.keep_news(SpokenError.of(error))
