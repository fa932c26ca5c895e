"""Chats and their turns, in SQLite."""

import contextlib
import json
import sqlite3
import time
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO, Self

from gateway.agents.agent import ToolUsed
from gateway.agents.registry import DEFAULT_KIND
from gateway.agents.sessions import Session
from gateway.chats.database import Database, Row
from gateway.chats.schema import delete_from_backups
from gateway.chats.turn import Approval, State, Turn

_KEPT_CALLS = 1000
_CHAT_JSON = ("origin", "settings")
_TURN_JSON = ("stages_ms", "overrides", "message_ends", "tools", "approvals")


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
    agent: str = DEFAULT_KIND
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
    # Notices of what went wrong while nobody was listening. The next call or reply says them.
    news: str = ""


@dataclass(frozen=True)
class CallRow:
    length_ms: int
    # Of the caller's audio.
    lost_ms: int
    # How often a transcript proved to be our own voice.
    echoes: int
    ended_at: float = field(default_factory=time.time)


class Store:
    """The queries. Reads see every change at once, also those that `Database` is still holding."""

    def __init__(self, path: Path) -> None:
        self._db = Database(path)
        self._path = path
        self._unsaved = Unsaved(Path(f"{path}-unsaved"))
        # Turns that have ended, but whose last write is held.
        self._ended: set[int] = set()

    def close(self) -> None:
        self._db.close()
        self._tidy()
        self._unsaved.close()

    def retry(self) -> None:
        """Tries again to write what could not be written."""
        self._db.retry()
        self._tidy()

    async def written(self) -> None:
        """Returns once every change is on disk. Raises SpokenError."""
        await self._db.written()

    def chats(self, latest: int = -1) -> list[ChatRow]:
        return [_chat(row) for row in self._db.read("chats", "ORDER BY last_active DESC LIMIT ?", [latest])]

    def chat(self, chat_id: str) -> ChatRow | None:
        return self._chat_where("id = ?", chat_id)

    def default_chat(self, name: str, folder: Path) -> ChatRow:
        found = self._chat_where("folder = ? AND origin = 'null'", str(folder))
        return found or self.save_chat(ChatRow(name, str(folder)))

    def fork_of(self, session_id: str) -> ChatRow | None:
        return self._chat_where("json_extract(origin, '$.id') = ?", session_id)

    def save_chat(self, chat: ChatRow, hold: bool = False) -> ChatRow:
        self._db.write("chats", chat.id, _row(chat, _CHAT_JSON), hold=hold)
        return chat

    def delete_chat(self, chat_id: str) -> None:
        self._db.write("chats", chat_id, None, hold=False)
        self._db.purge()

    def delete_from_backups(self, chat_id: str) -> None:
        """Removes a chat from the copies made before migrations. Blocks, and may run in any thread."""
        delete_from_backups(self._path, chat_id)

    def turns(self, chat_id: str, latest: int = -1, before: int | None = None) -> list[Turn]:
        """Oldest first."""
        before = 2**63 - 1 if before is None else before
        return self._turns("chat_id = ? AND id < ? ORDER BY id DESC LIMIT ?", chat_id, before, latest)[::-1]

    def recent_turns(self, latest: int = 200) -> list[Turn]:
        """The turns of all chats, the latest first."""
        return self._turns("1 ORDER BY id DESC LIMIT ?", latest)

    def open_turns(self) -> list[Turn]:
        """Those that the last run left, each with as much of its reply as had been written."""
        turns = self._turns("draft OR state IN ('transcribing', 'waiting', 'running') ORDER BY id")
        unsaved = self._unsaved
        for gone in unsaved.turns - {turn.id for turn in turns}:
            unsaved.remove(gone)
        return [replace(turn, reply=max(turn.reply, unsaved.reply(turn.id), key=len)) for turn in turns]

    def ended_unsaved(self, turn: Turn) -> bool:
        """Whether the last run ended this turn, but could not write that down."""
        return self._unsaved.has_ended(turn.id)

    def owed_turns(self, chat_id: str | None = None) -> list[Turn]:
        """The turns whose reply is still owed, of one chat or of all. Oldest first."""
        due = "owed_until > 0 AND owed_until > ? AND chat_id = coalesce(?, chat_id)"
        return sorted(self._turns(due, time.time(), chat_id), key=lambda turn: turn.id)

    def sent_as(self, chat_id: str, client_id: str) -> Turn | None:
        found = self._turns("chat_id = ? AND client_id != '' AND client_id = ?", chat_id, client_id)
        return next(iter(found), None)

    def in_context(self, chat_id: str, latest: int) -> list[Turn]:
        """The turns that the agent is to remember, the latest first."""
        return self._turns("chat_id = ? AND in_context ORDER BY id DESC LIMIT ?", chat_id, latest)

    def save(self, turn: Turn, hold: bool = False) -> int:
        """Gives the turn's id, a fresh one if it is new. With `hold`, a failed write is retried later."""
        number = turn.id or self._db.next_id("turns")
        self._db.write("turns", number, _row(turn, _TURN_JSON) | {"id": number}, hold=hold)
        if not turn.state.open:
            self._end(number)
        return number

    def add_to_reply(self, turn: Turn, delta: str) -> None:
        """Keeps a running turn's latest words for a restart, without writing its row."""
        self._unsaved.append(turn.id, delta)

    def delete(self, turn: Turn) -> None:
        self._db.write("turns", turn.id, None, hold=True)
        self._end(turn.id)

    def add_note(self, chat_id: str, path: str) -> None:
        key = f"{chat_id}/{path}"
        self._db.write("notes", key, {"id": key, "chat_id": chat_id, "path": path}, hold=True)

    def forget_note(self, file: Path) -> None:
        """Stops tracking a note, for every chat that it was written for."""
        at_file = "WHERE (SELECT folder FROM chats WHERE chats.id = chat_id) || '/' || path = ?"
        for row in self._db.read("notes", at_file, [str(file)]):
            self._db.write("notes", row["id"], None, hold=True)

    def notes(self, chat_id: str) -> list[str]:
        """The notes that were written for the chat, relative to its project."""
        return [row["path"] for row in self._db.read("notes", "WHERE chat_id = ?", [chat_id])]

    def add_call(self, call: CallRow) -> None:
        number = max((row["id"] for row in self._db.read("calls", "ORDER BY id DESC LIMIT 1")), default=0) + 1
        self._db.write("calls", number, _row(call) | {"id": number}, hold=True)
        self._db.write("calls", number - _KEPT_CALLS, None, hold=True)

    def recent_calls(self, latest: int = 50) -> list[CallRow]:
        rows = self._db.read("calls", "ORDER BY id DESC LIMIT ?", [latest])
        return [CallRow(row["length_ms"], row["lost_ms"], row["echoes"], row["ended_at"]) for row in rows]

    def _end(self, turn_id: int) -> None:
        self._ended.add(turn_id)
        if self._db.behind:
            self._unsaved.mark_ended(turn_id)
        self._tidy()

    def _tidy(self) -> None:
        """Removes the plain files of ended turns, once their rows are on disk."""
        while self._ended and not self._db.behind:
            self._unsaved.remove(self._ended.pop())

    def _chat_where(self, condition: str, value: str) -> ChatRow | None:
        rows = self._db.read("chats", f"WHERE {condition} ORDER BY created_at", [value])
        return next(map(_chat, rows), None)

    def _turns(self, condition: str, *values: object) -> list[Turn]:
        return [_turn(row) for row in self._db.read("turns", f"WHERE {condition}", values)]


def _row(record: ChatRow | Turn | CallRow, as_json: Sequence[str] = ()) -> Row:
    return {name: json.dumps(value) if name in as_json else value for name, value in asdict(record).items()}


def _chat(row: sqlite3.Row) -> ChatRow:
    origin = json.loads(row["origin"])
    return ChatRow(**{**row, "origin": origin and Origin(**origin), "settings": json.loads(row["settings"])})


def _turn(row: sqlite3.Row) -> Turn:
    typed = {
        "state": State(row["state"]),
        **{name: bool(row[name]) for name in ("draft", "audio_degraded", "in_context", "aloud")},
        **{name: json.loads(row[name]) for name in ("stages_ms", "overrides", "message_ends")},
        "tools": [ToolUsed(**tool) for tool in json.loads(row["tools"])],
        "approvals": [Approval(**approval) for approval in json.loads(row["approvals"])],
    }
    return Turn(**{**row, **typed})


class Unsaved:
    """What a restart must know of a turn while its row in the database is behind. It is kept in plain files.

    `ID.reply` has a running turn's text so far: an append costs far less than a row for each word.

    `ID.ended` says that the turn is over, so it must not run at a restart. It is empty, and so can be made
    on a full disk.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self._folder = folder
        # The turns that have a file here.
        self.turns = {int(file.stem) for file in folder.iterdir() if file.stem.isdecimal()}
        self._replies: dict[int, BinaryIO] = {}

    def append(self, turn: int, delta: str) -> None:
        """After one write has failed, no more is kept, since the text would have a hole."""
        data, reply = delta.encode(), self._replies.get(turn)
        if turn not in self.turns:
            self.turns.add(turn)
            with contextlib.suppress(OSError):
                reply = self._replies[turn] = self._file(turn, "reply").open("wb", buffering=0)
        with contextlib.suppress(OSError):
            if not reply or reply.write(data) == len(data):
                return
        self._stop_writing(turn)

    def mark_ended(self, turn: int) -> None:
        self.turns.add(turn)
        with contextlib.suppress(OSError):
            self._file(turn, "ended").touch()

    def reply(self, turn: int) -> str:
        file = self._file(turn, "reply")
        return file.read_bytes().decode(errors="ignore") if file.exists() else ""

    def has_ended(self, turn: int) -> bool:
        return self._file(turn, "ended").exists()

    def remove(self, turn: int) -> None:
        if turn in self.turns:
            self.turns.remove(turn)
            self._stop_writing(turn)
            with contextlib.suppress(OSError):
                for kind in ("reply", "ended"):
                    self._file(turn, kind).unlink(missing_ok=True)

    def close(self) -> None:
        for turn in list(self._replies):
            self._stop_writing(turn)

    def _stop_writing(self, turn: int) -> None:
        if reply := self._replies.pop(turn, None):
            reply.close()

    def _file(self, turn: int, kind: str) -> Path:
        return self._folder / f"{turn}.{kind}"
