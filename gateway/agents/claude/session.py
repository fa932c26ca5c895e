"""Claude Code's session files: those of the user's terminals, and a chat's own. Everything here blocks.

Their format is not documented. tests/agents/test_private_parts.py checks what is relied on here.
"""

import contextlib
import os
import re
import shutil
import uuid
from datetime import UTC, datetime
from pathlib import Path

from gateway.agents import session_files
from gateway.agents.agent import SessionSpec
from gateway.agents.session_files import Entry, SessionFormat, last_value, string_field
from gateway.language.en import agents as sentences
from gateway.language.errors import SpokenError

# The name of our chats' sessions. A fork in a terminal inherits it.
CALL_TITLE = "Orderwire call"
_TURN_ENDS = (rb'"stop_reason": ?"(?!tool)', rb"\[Request interrupted", rb"<local-command-stdout>")
_ENTRYPOINT = string_field("entrypoint")
# An empty file in the chat's folder, named after a session that is still in Claude Code's home.
_TRACE = ".claude-session"
# Such a session, once it has been moved here and until it is first opened.
_MOVED = ".moved.jsonl"
# Claude Code's log of its requests. It repeats the messages, and a session is resumed without it.
_REQUEST_LOG = ("api-request", "api-request-blob", "api-request-shape")
_ROUTE = re.compile(rb'\{"type":"api-request-route","provider":"(\w+)"')
# Older versions record no route, but a cloud puts its own name into the id of each message.
_CLOUD_MESSAGE_IDS = {b'"id":"msg_bdrk_': "bedrock", b'"id":"msg_vrtx_': "vertex"}


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def _identify(stem: str, name: str, head: bytes, tail: bytes) -> tuple[str, str] | None:
    if name != CALL_TITLE:
        return stem, name
    # A chat's session is the user's only once a terminal has gone on with it.
    return None if last_value(tail, b'"entrypoint"', _ENTRYPOINT) in ("sdk-py", "") else (stem, "")


FORMAT = SessionFormat(
    claude_home,
    "projects",
    names={b'"customTitle"': string_field("customTitle"), b'"aiTitle"': string_field("aiTitle")},
    identify=_identify,
    id_field="uuid",
    parent_field="parentUuid",
    turn_ends=tuple(map(re.compile, _TURN_ENDS)),
    # Command output, reminders and notices.
    untyped_text=re.compile(r"<[a-z_-]+>|\[Request interrupted|Caveat: |This session is being continued"),
    untyped_marks=(b'"tool_result"', b'"isMeta":true'),
    subagent_flag="isSidechain",
    error_flag="isApiErrorMessage",
    # Older versions keep their subagents' transcripts beside the sessions.
    ignored_prefixes=("agent-",),
)


class ClaudeSession(SessionSpec):
    """It is kept in the chat's folder, since Claude Code clears its own after 30 days."""

    def file(self) -> Path | None:
        """Where its messages are now. None if it has none."""
        files = (self.path(), self.path(_MOVED), _in_claude_home(self.session_id), self.fork_of)
        return next((file for file in files if file and _has_messages(file)), None)

    def prepare(self) -> None:
        """Brings in its history, masked, unless that is done. Raises SpokenError or OSError."""
        file, moved = self.path(), self.path(_MOVED)
        if file.exists():
            return
        move_sessions_here(self.folder)
        if _has_messages(moved):
            entries, _ = FORMAT.read(moved)
        elif self.fork_of:
            entries = FORMAT.read_original(self.fork_of, _has_user_entry, "it has no messages")
        else:
            entries = []
        entries = [
            entry | {"sessionId": self.session_id} if "sessionId" in entry else entry
            for entry in entries
            if entry.get("type") not in _REQUEST_LOG
        ]
        session_files.write(file, entries or [self._first_entry()], mask=bool(entries))
        moved.unlink(missing_ok=True)

    def mend(self) -> Path:
        """Mends the prepared file if it is torn, and returns it. Raises OSError."""
        entries, torn = FORMAT.read(file := self.path())
        if torn:
            session_files.write(file, entries)
        return file

    def require_whole(self, has_earlier_turns: bool) -> None:
        """Raises SpokenError, once, if Claude Code had deleted it before it was moved here."""
        if (trace := self.path(_TRACE)).exists():
            trace.unlink()
            if has_earlier_turns:
                cause = "Claude Code deleted the chat's session, as it does after 30 days."
                raise SpokenError(sentences.CONTEXT_LOST, cause)

    def path(self, suffix: str = ".jsonl") -> Path:
        return self.folder.absolute() / f"{self.session_id}{suffix}"

    def _first_entry(self) -> Entry:
        """Claude Code resumes no empty file, and would keep a new session in its home. No model sees this."""
        return {
            "parentUuid": None,
            "isSidechain": False,
            "type": "system",
            "subtype": "informational",
            "level": "info",
            "content": CALL_TITLE,
            "uuid": str(uuid.uuid4()),
            "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "cwd": str(self.project),
            "sessionId": self.session_id,
        }


def move_sessions_here(folder: Path) -> None:
    """Moves a chat's sessions out of Claude Code's home. One that a terminal has gone on with is copied."""
    for trace in folder.glob(f"*{_TRACE}"):
        if file := _in_claude_home(trace.stem):
            shutil.copyfile(file, trace.with_suffix(_MOVED))
            trace.unlink(missing_ok=True)
            _delete_if_ours(file)


def delete_sessions(folder: Path) -> None:
    """Deletes a chat's sessions that are still in Claude Code's home."""
    for trace in folder.glob(f"*{_TRACE}"):
        if file := _in_claude_home(trace.stem):
            _delete_if_ours(file)


def _delete_if_ours(file: Path) -> None:
    if not FORMAT.summarize(str(file), file.stat().st_size, False):
        file.unlink()


def _in_claude_home(session_id: str) -> Path | None:
    return next(claude_home().glob(f"projects/*/{session_id}.jsonl"), None)


def _has_user_entry(entries: list[Entry]) -> bool:
    return any(session_files.messages(entries, "user"))


def _has_messages(file: Path) -> bool:
    with contextlib.suppress(OSError), file.open("rb") as lines:
        return any(b'"user"' in line for line in lines)
    return False


def route_of(file: Path) -> str | None:
    """The route of the session's last request, if the file records it."""
    with contextlib.suppress(OSError):
        data = file.read_bytes()
        if named := _ROUTE.findall(data):
            return str(named[-1].decode())
        return next((name for sign, name in _CLOUD_MESSAGE_IDS.items() if sign in data), None)
    return None
