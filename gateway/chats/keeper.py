"""What a chat's settings ask to be done with its notes after each turn: stubs, a commit and a push."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from gateway.chats import notes
from gateway.chats.options import ChatSettings
from gateway.errors import SpokenError


def has_chores(settings: ChatSettings) -> bool:
    return (
        settings.auto_commit or settings.auto_push or settings.create_agents_md or settings.create_claude_md
    )


class Keeper:
    def __init__(
        self, project: Path, tasks: asyncio.TaskGroup, report: Callable[[SpokenError], None]
    ) -> None:
        """`report` is told of a push that failed, since no reply waits for one."""
        self._project, self._tasks, self._report = project, tasks, report
        self._pushing = asyncio.Lock()
        # The branches whose push has yet to begin. It will take any later commit along.
        self._waiting: set[str] = set()
        self.pushes: set[asyncio.Task[None]] = set()

    async def keep(self, settings: ChatSettings) -> None:
        """Raises SpokenError."""
        folder, branch = settings.save_path, settings.auto_commit_branch
        if settings.create_agents_md or settings.create_claude_md:
            stubs = settings.create_agents_md, settings.create_claude_md
            await asyncio.to_thread(notes.put_stubs, self._project, folder, *stubs)
        if settings.auto_commit or settings.auto_push:
            await notes.commit(self._project, folder, branch)
        if settings.auto_push and branch not in self._waiting:
            self._waiting.add(branch)
            self.pushes.add(push := self._tasks.create_task(self._push(branch)))
            push.add_done_callback(self.pushes.discard)

    async def _push(self, branch: str) -> None:
        try:
            async with self._pushing:
                self._waiting.remove(branch)
                await notes.push(self._project, branch)
        except Exception as error:
            self._report(SpokenError.of(error))
