"""Runs git so that a repository's settings start no program, and nothing waits for a person."""

import contextlib
import hashlib
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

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
    r"No space left|Disk quota": "the disk is full",
    r"dubious ownership": "the repository belongs to another user",
    r"Host key verification": "the remote's host key isn't trusted yet",
    r"could not read (Username|Password)|unable to get password|Authentication failed|Permission denied \("
    r"|error: 40[13]": "the remote wants a sign-in that I don't have",
    r"Could not resolve|Connection (refused|timed out)|Failed to connect|unreachable": (
        "the remote can't be reached"
    ),
    r"does not appear to be a git repo|[Rr]epository.* not found": "the remote repository wasn't found",
    r"\[(remote )?rejected\]": "the remote refused them",
    r"cannot lock ref": "git can't write to the notes branch",
    r"not a git repository|bad config": "the repository is damaged",
}
_URL_SIGN_IN = re.compile(r"(?<=://)[^/\s]*@")


class GitError(Exception):
    """`cause` completes the sentence "I couldn't, because"."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(cause)
        self.cause, self.detail = cause, detail


@dataclass
class Deadline:
    at: float

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(time.monotonic() + seconds)

    def check(self) -> None:
        if time.monotonic() >= self.at:
            raise GitError("git took too long")


@dataclass(frozen=True)
class Git:
    folder: Path
    deadline: Deadline
    variables: Mapping[str, str] = field(default_factory=dict)
    settings: Sequence[Setting] = ()

    def __call__(self, *arguments: str, given: bytes = b"") -> str:
        return os.fsdecode(self.output(*arguments, given=given)).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """For a command whose exit status of 1 means no."""
        done = self._run(arguments, b"")
        return None if done.returncode == 1 else os.fsdecode(_checked(done)).removesuffix("\n")

    def output(self, *arguments: str, given: bytes = b"") -> bytes:
        return _checked(self._run(arguments, given))

    def _run(self, arguments: Sequence[str], given: bytes) -> subprocess.CompletedProcess[bytes]:
        self.deadline.check()
        # Files, since a pipe stays open for as long as an ssh master or a credential cache lives.
        with (
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
        ):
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
                raise GitError("git isn't installed", str(error)) from error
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
            # The first lets git remove its lock files.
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


def _checked(done: subprocess.CompletedProcess[bytes]) -> bytes:
    if not done.returncode:
        return done.stdout
    said = _URL_SIGN_IN.sub("", done.stderr.decode(errors="replace")).strip()
    causes = (cause for signs, cause in _CAUSES.items() if re.search(signs, said))
    raise GitError(next(causes, "git reported an error"), f"git {done.args[0]}: {said[-2000:]}")


def blob_id(algorithm: str, content: bytes) -> str:
    """`algorithm` is what `rev-parse --show-object-format` gives."""
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content)).hexdigest()
