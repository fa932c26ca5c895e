"""Chats and their turns, in SQLite."""

import json
import sqlite3
import time
import uuid
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from gateway.errors import SpokenError, StartError

# The schema's version is the number of these that have run. Add to the list; never edit it.
_MIGRATIONS = [
    """
    CREATE TABLE chats (
        id TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        folder TEXT NOT NULL,
        agent TEXT NOT NULL,
        session_id TEXT NOT NULL,
        created_at REAL NOT NULL,
        last_active REAL NOT NULL
    );
    CREATE TABLE turns (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
        transcript TEXT NOT NULL,
        state TEXT NOT NULL,
        draft INTEGER NOT NULL,
        reply TEXT NOT NULL,
        heard TEXT,
        detail TEXT NOT NULL,
        stages_ms TEXT NOT NULL,
        created_at REAL NOT NULL
    );
    CREATE INDEX turns_by_chat ON turns (chat_id, id);
    CREATE INDEX open_turns ON turns (id) WHERE draft OR state IN ('waiting', 'running');
    """
]


class State(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    # Words that were cut off or taken back. They are never run.
    UNFINISHED = "unfinished"


@dataclass(frozen=True)
class ChatRow:
    id: str
    name: str
    folder: str
    agent: str
    session_id: str
    created_at: float
    last_active: float


@dataclass(eq=False)
class Turn:
    chat_id: str
    transcript: str
    state: State = State.WAITING
    draft: bool = False
    reply: str = ""
    # The part of the reply that the caller heard, where that was not all of it.
    heard: str | None = None
    # Why it failed.
    detail: str = ""
    stages_ms: dict[str, int] = field(default_factory=dict)
    created_at: float = field(default_factory=time.time)
    id: int = 0


class Store:
    """Used from the event loop alone. In WAL mode a write takes about 0.1 ms, and survives `kill -9`."""

    def __init__(self, path: Path | str) -> None:
        try:
            self._db = sqlite3.connect(path, isolation_level=None)
            self._db.row_factory = sqlite3.Row
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > len(_MIGRATIONS):
                raise StartError(
                    f"{path} is from a newer Orderwire. Upgrade, or set another VOICE_STATE_DIR."
                )
            self._db.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON"
            )
            for number, migration in enumerate(_MIGRATIONS[version:], version + 1):
                self._db.executescript(f"BEGIN; {migration}; PRAGMA user_version={number}; COMMIT")
        except sqlite3.Error as error:
            raise StartError(f"Could not open {path}: {error}.") from error

    def close(self) -> None:
        self._db.close()

    def chats(self) -> list[ChatRow]:
        return [ChatRow(**row) for row in self._execute("SELECT * FROM chats ORDER BY last_active DESC")]

    def chat(self, chat_id: str) -> ChatRow | None:
        row = self._execute("SELECT * FROM chats WHERE id = ?", [chat_id]).fetchone()
        return ChatRow(**row) if row else None

    def default_chat(self, name: str, folder: Path) -> ChatRow:
        row = self._execute(
            "SELECT * FROM chats WHERE folder = ? ORDER BY created_at", [str(folder)]
        ).fetchone()
        if row:
            return ChatRow(**row)
        chat = ChatRow(uuid.uuid4().hex, name, str(folder), "pi", str(uuid.uuid4()), time.time(), time.time())
        self._put("chats", asdict(chat))
        return chat

    def touch(self, chat_id: str) -> None:
        self._execute("UPDATE chats SET last_active = ? WHERE id = ?", [time.time(), chat_id])

    def turns(self, chat_id: str, latest: int = -1) -> list[Turn]:
        """Oldest first."""
        rows = self._execute(
            "SELECT * FROM turns WHERE chat_id = ? ORDER BY id DESC LIMIT ?", [chat_id, latest]
        )
        return [_turn(row) for row in rows][::-1]

    def open_turns(self) -> list[Turn]:
        rows = self._execute("SELECT * FROM turns WHERE draft OR state IN ('waiting', 'running') ORDER BY id")
        return [_turn(row) for row in rows]

    def answered_before(self, turn: Turn, latest: int) -> list[Turn]:
        """The latest first."""
        query = "SELECT * FROM turns WHERE chat_id = ? AND id < ? AND state != ? ORDER BY id DESC LIMIT ?"
        return [_turn(row) for row in self._execute(query, [turn.chat_id, turn.id, State.UNFINISHED, latest])]

    def save(self, turn: Turn) -> None:
        """Gives a new turn its id."""
        turn.id = self._put(
            "turns", asdict(turn) | {"id": turn.id or None, "stages_ms": json.dumps(turn.stages_ms)}
        )

    def delete(self, turn: Turn) -> None:
        self._execute("DELETE FROM turns WHERE id = ?", [turn.id])

    def _put(self, table: str, row: dict[str, Any]) -> int:
        query = f"REPLACE INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return self._execute(query, list(row.values())).lastrowid or 0

    def _execute(self, query: str, values: list[Any] | None = None) -> sqlite3.Cursor:
        try:
            return self._db.execute(query, values or [])
        except (sqlite3.Error, UnicodeError) as error:
            full = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            sentence = (
                "The disk is full, so I could not save that." if full else "I could not use my database."
            )
            raise SpokenError(sentence, str(error)) from error


def _turn(row: sqlite3.Row) -> Turn:
    typed = {
        "state": State(row["state"]),
        "draft": bool(row["draft"]),
        "stages_ms": json.loads(row["stages_ms"]),
    }
    return Turn(**{**row, **typed})
