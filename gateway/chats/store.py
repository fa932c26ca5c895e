"""Chats and their turns, in SQLite."""

import json
import sqlite3
import time
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, Self

from gateway.agents.agent import ToolUsed
from gateway.agents.sessions import Session
from gateway.chats.schema import connect
from gateway.errors import SpokenError

_KEPT_CALLS = 1000


class State(StrEnum):
    # A recording that holds its place in the queue.
    TRANSCRIBING = "transcribing"
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    # Stopped on request while it ran.
    CANCELLED = "cancelled"
    # Words that were cut off or taken back. They are never run.
    UNFINISHED = "unfinished"

    @property
    def open(self) -> bool:
        return self in (State.TRANSCRIBING, State.WAITING, State.RUNNING)


@dataclass(frozen=True)
class Origin:
    """The terminal session that a chat is a fork of."""

    id: str
    path: str
    title: str
    # When it had last changed as it was forked.
    modified_at: float

    @classmethod
    def of(cls, session: Session) -> Self:
        return cls(session.id, str(session.path), session.title, session.modified_at)


@dataclass(frozen=True)
class ChatRow:
    name: str
    folder: str
    agent: str = "pi"
    origin: Origin | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    session_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    created_at: float = field(default_factory=time.time)
    last_active: float = field(default_factory=time.time)
    # Those that differ from the defaults.
    settings: dict[str, Any] = field(default_factory=dict)
    # The last turn that the agent has forgotten.
    context_from: int = 0
    # Until then, the owner wants a call when the work is done.
    ring_until: float = 0
    # What went wrong while nobody was listening. The next call or reply says it.
    news: str = ""


@dataclass(eq=False)
class Approval:
    id: str
    kind: str
    subject: str
    # None where it cannot be said truthfully, so that only the page can approve it.
    sentence: str | None
    diff: str
    # Whether it is of the kind that "approve edits for this task" covers.
    ordinary: bool
    decision: Literal["approved", "refused", "lapsed"] | None = None
    by: Literal["voice", "key", "page", "task", "list"] | None = None
    # Why the change was not made, although it was approved.
    failure: str = ""


@dataclass(eq=False)
class Turn:
    chat_id: str
    transcript: str
    state: State = State.WAITING
    draft: bool = False
    reply: str = ""
    # The part of the reply that the caller heard, where that was not all of it.
    heard: str | None = None
    # Why it failed: as it was spoken, and in the provider's or the program's own words.
    notice: str = ""
    detail: str = ""
    stages_ms: dict[str, int] = field(default_factory=dict)
    created_at: float = field(default_factory=time.time)
    id: int = 0
    # The sender's own name for it, so that it runs once however often it is sent.
    client_id: str = ""
    # Settings for this turn alone.
    overrides: dict[str, Any] = field(default_factory=dict)
    tools: list[ToolUsed] = field(default_factory=list)
    approvals: list[Approval] = field(default_factory=list)
    audio_degraded: bool = False
    # Until then, the next call opens with its reply, from that offset on.
    owed_until: float = 0
    resume_at: int = 0
    # The agent was given it, and is to remember it.
    in_context: bool = False

    def owe(self, for_s: float = 7 * 24 * 3600) -> None:
        self.owed_until = time.time() + for_s


@dataclass(frozen=True)
class CallRow:
    length_ms: int
    # Of the caller's audio.
    lost_ms: int
    # How often a transcript proved to be our own voice.
    echoes: int
    ended_at: float = field(default_factory=time.time)


class Store:
    """Used from the event loop alone. In WAL mode a write takes about 0.1 ms, and survives `kill -9`."""

    def __init__(self, path: Path | str) -> None:
        self._db = connect(path)

    def close(self) -> None:
        self._db.close()

    def chats(self, latest: int = -1) -> list[ChatRow]:
        rows = self._execute("SELECT * FROM chats ORDER BY last_active DESC LIMIT ?", [latest])
        return [_chat(row) for row in rows]

    def chat(self, chat_id: str) -> ChatRow | None:
        return self._chat_where("id = ?", chat_id)

    def default_chat(self, name: str, folder: Path) -> ChatRow:
        found = self._chat_where("folder = ? AND origin = 'null'", str(folder))
        return found or self.save_chat(ChatRow(name, str(folder)))

    def fork_of(self, session_id: str) -> ChatRow | None:
        return self._chat_where("json_extract(origin, '$.id') = ?", session_id)

    def save_chat(self, chat: ChatRow) -> ChatRow:
        self._put("chats", asdict(chat), ("origin", "settings"))
        return chat

    def delete_chat(self, chat_id: str) -> None:
        self._execute("DELETE FROM chats WHERE id = ?", [chat_id])

    def turns(self, chat_id: str, latest: int = -1, before: int | None = None) -> list[Turn]:
        """Oldest first."""
        before = 2**63 - 1 if before is None else before
        return self._turns("chat_id = ? AND id < ? ORDER BY id DESC LIMIT ?", chat_id, before, latest)[::-1]

    def recent_turns(self, latest: int = 200) -> list[Turn]:
        """Of all chats, the latest first."""
        return self._turns("1 ORDER BY id DESC LIMIT ?", latest)

    def open_turns(self) -> list[Turn]:
        return self._turns("draft OR state IN ('transcribing', 'waiting', 'running') ORDER BY id")

    def owed_turns(self, chat_id: str) -> list[Turn]:
        owed = self._turns("chat_id = ? AND owed_until > 0 AND owed_until > ?", chat_id, time.time())
        return sorted(owed, key=lambda turn: turn.id)

    def sent_as(self, chat_id: str, client_id: str) -> Turn | None:
        found = self._turns("chat_id = ? AND client_id != '' AND client_id = ?", chat_id, client_id)
        return next(iter(found), None)

    def in_context(self, chat_id: str, latest: int) -> list[Turn]:
        """The latest first."""
        return self._turns("chat_id = ? AND in_context ORDER BY id DESC LIMIT ?", chat_id, latest)

    def save(self, turn: Turn) -> None:
        """Gives a new turn its id."""
        row = asdict(turn) | {"id": turn.id or None}
        made = self._put("turns", row, ("stages_ms", "overrides", "tools", "approvals"))
        turn.id = turn.id or made

    def delete(self, turn: Turn) -> None:
        self._execute("DELETE FROM turns WHERE id = ?", [turn.id])

    def add_note(self, chat_id: str, path: str) -> None:
        self._execute("INSERT OR IGNORE INTO notes VALUES (?, ?)", [chat_id, path])

    def notes(self, chat_id: str) -> list[str]:
        """The notes that were written for the chat, relative to its project."""
        return [row["path"] for row in self._execute("SELECT path FROM notes WHERE chat_id = ?", [chat_id])]

    def add_call(self, call: CallRow) -> None:
        number = self._put("calls", asdict(call))
        self._execute("DELETE FROM calls WHERE id <= ?", [number - _KEPT_CALLS])

    def recent_calls(self, latest: int = 50) -> list[CallRow]:
        query = "SELECT length_ms, lost_ms, echoes, ended_at FROM calls ORDER BY id DESC LIMIT ?"
        return [CallRow(**row) for row in self._execute(query, [latest])]

    def _chat_where(self, condition: str, value: str) -> ChatRow | None:
        rows = self._execute(f"SELECT * FROM chats WHERE {condition} ORDER BY created_at", [value])
        return next(map(_chat, rows), None)

    def _turns(self, condition: str, *values: object) -> list[Turn]:
        return [_turn(row) for row in self._execute(f"SELECT * FROM turns WHERE {condition}", values)]

    def _put(self, table: str, row: dict[str, Any], as_json: Sequence[str] = ()) -> int:
        """Not REPLACE, which would delete a chat's turns with its old row."""
        names, marks = ", ".join(row), ", ".join("?" * len(row))
        changes = ", ".join(f"{name} = excluded.{name}" for name in row if name != "id")
        values = [json.dumps(value) if name in as_json else value for name, value in row.items()]
        query = f"INSERT INTO {table} ({names}) VALUES ({marks}) ON CONFLICT (id) DO UPDATE SET {changes}"
        return self._execute(query, values).lastrowid or 0

    def _execute(self, query: str, values: Sequence[object] = ()) -> sqlite3.Cursor:
        try:
            return self._db.execute(query, values)
        except (sqlite3.Error, UnicodeError) as error:
            # With no room to grow the log's index, SQLite reports an I/O error instead.
            full = getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
            sentence = (
                "The disk is full, so I could not save that." if full else "I could not use my database."
            )
            raise SpokenError(sentence, str(error)) from error


def _chat(row: sqlite3.Row) -> ChatRow:
    origin = json.loads(row["origin"])
    return ChatRow(**{**row, "origin": origin and Origin(**origin), "settings": json.loads(row["settings"])})


def _turn(row: sqlite3.Row) -> Turn:
    typed = {
        "state": State(row["state"]),
        **{name: bool(row[name]) for name in ("draft", "audio_degraded", "in_context")},
        **{name: json.loads(row[name]) for name in ("stages_ms", "overrides")},
        "tools": [ToolUsed(**tool) for tool in json.loads(row["tools"])],
        "approvals": [Approval(**approval) for approval in json.loads(row["approvals"])],
    }
    return Turn(**{**row, **typed})
