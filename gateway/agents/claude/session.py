"""A chat's Claude Code session. It is kept in the chat's folder: Claude Code clears its own after 30 days.

Everything here that touches a file blocks.
"""

import contextlib
import re
import shutil
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gateway.agents import routes, transcript
from gateway.agents.failures import not_forked
from gateway.agents.homes import claude_home
from gateway.agents.session_files import CALL_TITLE, summarize
from gateway.agents.transcript import Entry
from gateway.language.errors import SpokenError

_LINKS = transcript.Links("uuid", "parentUuid")
# An empty file in the chat's folder, named after a session that lies among Claude Code's own.
_TRACE = ".claude-session"
# Such a session, once it has been moved here and until it is first opened.
_MOVED = ".moved.jsonl"
# Holds the model that the chat last named, and the route that it was on.
_CHOICE = ".choice"
# Claude Code's log of its requests. It repeats the messages, and a session is resumed without it.
_REQUEST_LOG = ("api-request", "api-request-blob", "api-request-shape")
_ROUTE = re.compile(rb'\{"type":"api-request-route","provider":"(\w+)"')
# Older versions record no route, but a cloud puts its own name into the id of each message.
_CLOUD_MESSAGE_IDS = {b'"id":"msg_bdrk_': "bedrock", b'"id":"msg_vrtx_': "vertex"}
_ROUTE_NAMES = {routes.PUBLIC: "Anthropic's own service", routes.CUSTOM: "a server of your own choice"}


@dataclass(frozen=True)
class ClaudeSession:
    project: Path
    folder: Path
    id: str
    fork_of: Path | None

    def file(self) -> Path | None:
        """Where its messages are now. None if it has none."""
        files = (self._path(".jsonl"), self._path(_MOVED), _among_claudes_own(self.id), self.fork_of)
        return next((file for file in files if file and _has_messages(file)), None)

    def prepare(self) -> None:
        """Brings in its history, masked, unless that is done. Raises SpokenError or OSError."""
        file, moved = self._path(".jsonl"), self._path(_MOVED)
        if file.exists():
            return
        move_sessions_here(self.folder)
        if _has_messages(moved):
            entries, _ = transcript.read(moved, _LINKS)
        else:
            entries = _fork(self.fork_of) if self.fork_of else []
        entries = [
            entry | {"sessionId": self.id} if "sessionId" in entry else entry
            for entry in entries
            if entry.get("type") not in _REQUEST_LOG
        ]
        transcript.write(file, entries or [self._first_entry()], mask=bool(entries))
        moved.unlink(missing_ok=True)

    def options(self) -> dict[str, Any]:
        """How the SDK is to open it, once it is prepared. Raises OSError."""
        file = self._path(".jsonl")
        entries, torn = transcript.read(file, _LINKS)
        if torn:
            transcript.write(file, entries)
        # Given a path, Claude Code goes on writing there.
        return {"resume": str(file)}

    def require_whole(self, has_earlier_turns: bool) -> None:
        """Raises SpokenError, once, if Claude Code had deleted it before it was moved here."""
        if (trace := self._path(_TRACE)).exists():
            trace.unlink()
            if has_earlier_turns:
                raise SpokenError(
                    "I no longer have our earlier conversation, so please ask again with the background.",
                    "Claude Code deleted the chat's session, as it does after 30 days.",
                )

    def wrong_route(self) -> SpokenError | None:
        """What to say if the next request would take its text to another provider."""
        variables = routes.in_the_gateway()
        ours = routes.route(variables)
        if self.fork_of:
            terminal = routes.in_a_terminal(self.project)
            configured = None if routes.route(terminal) == routes.PUBLIC else routes.route(terminal)
            own = _route_of(self.fork_of) or configured or _route_of(self._path(".jsonl")) or ours
            # One custom address is told from another only where a settings file names it.
            theirs = routes.address(terminal)
            strays = own != ours or (own == routes.CUSTOM and theirs not in ("", routes.address(variables)))
        else:
            # To set a provider's variables is a choice. To start the gateway without them need not be.
            own = _route_of(self._path(".jsonl")) or ours
            strays = own != ours == routes.PUBLIC
        return _belongs_with(own) if strays else None

    def require_chosen_route(self, model: str) -> None:
        """Raises SpokenError if the gateway has lost the provider that this model was chosen on.

        A model's name tells no provider, so to choose one is to choose the route that is in force just then.
        """
        file, ours = self._path(_CHOICE), routes.route(routes.in_the_gateway())
        own, _, chosen = (file.read_text() if file.exists() else "").partition(" ")
        if chosen == model and own != ours == routes.PUBLIC:
            raise _belongs_with(own)
        if (own, chosen) != (ours, model):
            file.write_text(f"{ours} {model}")

    def _path(self, suffix: str) -> Path:
        return self.folder.absolute() / f"{self.id}{suffix}"

    def _first_entry(self) -> Entry:
        """Claude Code resumes no empty file, and would keep a new session among its own. No model sees it."""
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
            "sessionId": self.id,
        }


def _belongs_with(route: str) -> SpokenError:
    advice = "Give the gateway the variables that the session had, such as ANTHROPIC_BASE_URL."
    return routes.not_available(_ROUTE_NAMES.get(route, route), advice)


def move_sessions_here(folder: Path) -> None:
    """Those of this chat that lie among Claude Code's own. One that a terminal has gone on with is copied."""
    for trace in folder.glob(f"*{_TRACE}"):
        if file := _among_claudes_own(trace.stem):
            shutil.copyfile(file, trace.with_suffix(_MOVED))
            trace.unlink(missing_ok=True)
            _delete_if_ours(file)


def delete_sessions(folder: Path) -> None:
    """Those of this chat that still lie among Claude Code's own."""
    for trace in folder.glob(f"*{_TRACE}"):
        if file := _among_claudes_own(trace.stem):
            _delete_if_ours(file)


def _delete_if_ours(file: Path) -> None:
    if not summarize("claude", str(file), file.stat().st_size, False):
        file.unlink()


def _among_claudes_own(session_id: str) -> Path | None:
    return next(claude_home().glob(f"projects/*/{session_id}.jsonl"), None)


def _fork(original: Path) -> list[Entry]:
    try:
        entries, _ = transcript.read(original, _LINKS)
    except OSError as error:
        raise not_forked(original, error) from error
    if not any(transcript.messages(entries, "user")):
        raise not_forked(original, "it has no messages")
    return entries


def _has_messages(file: Path) -> bool:
    with contextlib.suppress(OSError), file.open("rb") as lines:
        return any(b'"user"' in line for line in lines)
    return False


def _route_of(file: Path) -> str | None:
    """That of its last request, if it tells."""
    with contextlib.suppress(OSError):
        data = file.read_bytes()
        if named := _ROUTE.findall(data):
            return str(named[-1].decode())
        return next((name for sign, name in _CLOUD_MESSAGE_IDS.items() if sign in data), None)
    return None
