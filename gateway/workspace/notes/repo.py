"""The repository that a project lies in."""

import os
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from gateway.workspace.git import Deadline, Git, GitError, Setting

_LOCKS: dict[Path, threading.Lock] = {}


@dataclass(frozen=True)
class Repo:
    top: Path
    # A linked worktree has a folder of its own, and shares the common one.
    git_dir: Path
    common_dir: Path

    @classmethod
    def around(cls, folder: Path) -> "Repo":
        """Found without starting git, since a list of chats asks this of every one."""
        if not folder.is_dir():
            raise GitError("the project's folder is gone", str(folder))
        top = folder.resolve()
        while not (entry := top / ".git").exists():
            if top == top.parent:
                raise GitError("the project isn't in a git repository", str(folder))
            top = top.parent
        git_dir = _follow(entry, "gitdir: ") or entry
        return cls(top, git_dir, _follow(git_dir / "commondir") or git_dir)

    @property
    def moving(self) -> threading.Lock:
        """Held to read and move a branch, as chats can share a repository. Never held over the network."""
        return _LOCKS.setdefault(self.common_dir, threading.Lock())

    def reader(self, deadline: Deadline) -> Git:
        # These outrank core.worktree, and hold git to this repository.
        variables = {"GIT_WORK_TREE": str(self.top), "GIT_CEILING_DIRECTORIES": str(self.top.parent)}
        return Git(self.top, deadline, variables)

    def writer(self, deadline: Deadline) -> Git:
        """A hook that is named in the config, not kept in a folder, has to be turned off by name."""
        git = self.reader(deadline)
        keys = git("config", "--list", "--name-only", "-z").split("\0")
        hooks = {key.rpartition(".")[0] for key in keys if key.startswith("hook.") and key.count(".") > 1}
        return replace(git, settings=[(f"{hook}.enabled", "false") for hook in hooks])

    def users_settings(self, deadline: Deadline) -> list[Setting]:
        """All that holds here but the repository's own, with the user's conditional includes resolved."""
        listed = self.reader(deadline)("config", "--list", "--show-scope", "-z").split("\0")
        return [
            (key, value if has_value else "true")
            for scope, entry in zip(listed[::2], listed[1::2], strict=False)
            for key, has_value, value in [entry.partition("\n")]
            if scope not in ("local", "worktree", "command") and not key.startswith("include")
        ]


def _follow(pointer: Path, prefix: str = "") -> Path | None:
    if not pointer.is_file():
        return None
    with pointer.open("rb") as file:
        target = os.fsdecode(file.read(4096)).partition("\0")[0].removeprefix(prefix).rstrip("\r\n")
    return Path(os.path.realpath(pointer.parent / target))
