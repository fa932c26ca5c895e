"""Finds a repository, and runs git so that its settings start no program and nothing waits for a person."""

import asyncio
import contextlib
import hashlib
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import TypeVar

from gateway.language.en import workspace as sentences
from gateway.language.errors import SpokenError

T = TypeVar("T")
Setting = tuple[str, str]

# Any other GIT_ variable could point git at another repository.
_INHERITED = re.compile(r"(?!GIT_).*|GIT_(EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|SSH.*|SSL_.*)")
_VARIABLES = {
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": f"{os.devnull}/none",
    # A partial clone fetches missing objects through a program of its choice. An older git knows
    # only the second.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "LC_ALL": "C",
}
_SETTINGS = [
    ("core.fsmonitor", "false"),
    ("core.hooksPath", os.devnull),
    ("core.alternateRefsCommand", "true"),
    ("credential.interactive", "false"),
    ("log.showSignature", "false"),
    ("i18n.logOutputEncoding", "UTF-8"),
    ("maintenance.auto", "false"),
    ("gc.auto", "0"),
]
# By what git, ssh or the system printed. The first that fits is said.
_CAUSES = {
    r"No space left|Disk quota": sentences.DISK_FULL,
    r"dubious ownership": sentences.OTHER_OWNER,
    r"Host key verification": sentences.UNKNOWN_HOST_KEY,
    r"could not read (Username|Password)|unable to get password|Authentication failed|Permission denied \("
    r"|error: 40[13]": sentences.NEEDS_SIGN_IN,
    r"Could not resolve|Connection (refused|timed out)|Failed to connect|unreachable": sentences.UNREACHABLE,
    r"does not appear to be a git repo|[Rr]epository.* not found": sentences.REMOTE_NOT_FOUND,
    r"\[(remote )?rejected\]": sentences.REJECTED,
    r"cannot lock ref": sentences.BRANCH_LOCKED,
    r"not a git repository|bad config": sentences.DAMAGED,
}
_BRANCH_LOCKS: dict[Path, threading.Lock] = {}
_URL_SIGN_IN = re.compile(r"(?<=://)[^/\s]*@")


class GitError(Exception):
    """`cause` is spoken, as part of a sentence. `detail` is only recorded."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(cause)
        self.cause, self.detail = cause, detail


class Deadline:
    def __init__(self, timeout_s: float) -> None:
        self.at = time.monotonic() + timeout_s

    def check(self) -> None:
        if time.monotonic() >= self.at:
            raise GitError(sentences.GIT_TIMED_OUT)


@dataclass(frozen=True)
class Git:
    folder: Path
    deadline: Deadline
    variables: Mapping[str, str] = field(default_factory=dict)
    settings: Sequence[Setting] = ()

    def __call__(self, *arguments: str, given: bytes = b"") -> str:
        return os.fsdecode(self.output(*arguments, given=given)).removesuffix("\n")

    def query(self, *arguments: str) -> str | None:
        """Runs a command whose exit status of 1 means no, and gives None for that."""
        done = self._run(arguments, b"")
        return None if done.returncode == 1 else os.fsdecode(_checked(done)).removesuffix("\n")

    def output(self, *arguments: str, given: bytes = b"") -> bytes:
        return _checked(self._run(arguments, given))

    def _run(self, arguments: Sequence[str], given: bytes) -> subprocess.CompletedProcess[bytes]:
        self.deadline.check()
        # Not pipes, since one stays open for as long as an ssh master or a credential cache lives.
        with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
            stdin.write(given)
            stdin.seek(0)
            try:
                # In a session of its own there is no terminal, so ssh cannot ask for anything.
                process = subprocess.Popen(
                    ["git", *arguments],
                    cwd=self.folder,
                    env=self._environment(),
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except FileNotFoundError as error:
                raise GitError(sentences.NO_GIT, str(error)) from error
            status = self._wait(process)
            stdout.seek(0)
            stderr.seek(0)
            return subprocess.CompletedProcess(arguments, status, stdout.read(), stderr.read())

    def _wait(self, process: subprocess.Popen[bytes]) -> int:
        try:
            while process.poll() is None:
                self.deadline.check()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.1)
            return process.returncode
        except GitError:
            # SIGTERM comes first, to let git remove its lock files.
            for number in (signal.SIGTERM, signal.SIGKILL):
                with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, number)
                    process.wait(1)
            raise

    def _environment(self) -> dict[str, str]:
        settings = [*self.settings, *_SETTINGS]
        return {
            **{name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)},
            **_VARIABLES,
            **self.variables,
            # Unlike `-c`, these can set a key that holds "=".
            "GIT_CONFIG_COUNT": str(len(settings)),
            **{f"GIT_CONFIG_KEY_{n}": key for n, (key, _) in enumerate(settings)},
            **{f"GIT_CONFIG_VALUE_{n}": value for n, (_, value) in enumerate(settings)},
        }


@dataclass(frozen=True)
class Repo:
    top: Path
    # A linked worktree has a folder of its own, and shares the common one.
    git_dir: Path
    common_dir: Path

    @classmethod
    def around(cls, folder: Path) -> "Repo":
        """The repository that a project lies in. No git is started, as a list of chats asks it for each."""
        if not folder.is_dir():
            raise GitError(sentences.FOLDER_GONE, str(folder))
        if not (top := repository_top(folder.resolve())):
            raise GitError(sentences.NO_REPOSITORY, str(folder))
        git_dir = _follow(top / ".git", "gitdir: ") or top / ".git"
        return cls(top, git_dir, _follow(git_dir / "commondir") or git_dir)

    @property
    def branch_lock(self) -> threading.Lock:
        """Held to read and move a branch, as chats can share a repository. Never held over the network."""
        return _BRANCH_LOCKS.setdefault(self.common_dir, threading.Lock())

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
        """The git settings here, but for the repository's own. Conditional includes are resolved."""
        listed = self.reader(deadline)("config", "--list", "--show-scope", "-z").split("\0")
        return [
            (key, value if has_value else "true")
            for scope, entry in zip(listed[::2], listed[1::2], strict=False)
            for key, has_value, value in [entry.partition("\n")]
            if scope not in ("local", "worktree", "command") and not key.startswith("include")
        ]


async def run_in_thread(task: str, timeout_s: float, work: Callable[[Deadline], T]) -> T:
    """Runs git work beside the event loop. Cancelling it ends git too, and a failure is a SpokenError."""
    deadline = Deadline(timeout_s)
    # A thread of its own: a few pushes to a dead remote would fill the pool that all else shares.
    thread = ThreadPoolExecutor(1)
    try:
        return await asyncio.wrap_future(thread.submit(work, deadline))
    except GitError as error:
        raise SpokenError(sentences.FAILED.format(task=task, cause=error.cause), error.detail) from error
    except OSError as error:
        sentence = sentences.FAILED_IN_SYSTEM.format(task=task, message=error.strerror)
        raise SpokenError(sentence, str(error)) from error
    finally:
        deadline.at = 0
        thread.shutdown(wait=False)


def repository_top(folder: Path) -> Path | None:
    """The top folder of the repository that this one lies in, if it lies in any."""
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def _follow(pointer: Path, prefix: str = "") -> Path | None:
    if not pointer.is_file():
        return None
    with pointer.open("rb") as file:
        target = os.fsdecode(file.read(4096)).partition("\0")[0].removeprefix(prefix).rstrip("\r\n")
    return Path(os.path.realpath(pointer.parent / target))


def _checked(done: subprocess.CompletedProcess[bytes]) -> bytes:
    if not done.returncode:
        return done.stdout
    printed = _URL_SIGN_IN.sub("", done.stderr.decode(errors="replace")).strip()
    causes = (cause for signs, cause in _CAUSES.items() if re.search(signs, printed))
    raise GitError(next(causes, sentences.GIT_FAILED), f"git {done.args[0]}: {printed[-2000:]}")


def blob_id(algorithm: str, content: bytes) -> str:
    """`algorithm` is what `rev-parse --show-object-format` gives."""
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content)).hexdigest()
