"""Chats and their turns, in SQLite."""

import json
import sqlite3
import time
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, Self

from gateway.agents.agent import ToolUsed
from gateway.agents.sessions import Session
from gateway.chats.database import Database, Row
from gateway.chats.schema import delete_from_backups
from gateway.chats.unsaved import Unsaved

_KEPT_CALLS = 1000
_CHAT_JSON = ("origin", "settings")
_TURN_JSON = ("stages_ms", "overrides", "message_ends", "tools", "approvals")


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
    # It was said on a call, so its sender knows only as much of the reply as they have heard.
    aloud: bool = False
    # The offsets in the reply at which a message ended.
    message_ends: list[int] = field(default_factory=list)

    def messages(self) -> list[str]:
        """The reply, cut where a message ended. The last is the one still being written, and may be empty.

        Each is read aloud by itself, or a code block that one left open would swallow the rest.
        """
        return [self.reply[start:end] for start, end in pairwise([0, *self.message_ends, None])]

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
    """Reads see every change at once, also those that `Database` is still holding."""

    def __init__(self, path: Path | str) -> None:
        self._db = Database(path)
        self._path = None if path == ":memory:" else Path(path)
        self._unsaved = Unsaved(Path(f"{path}-unsaved")) if self._path else None
        # Turns that have ended, but whose last write is held.
        self._ended: set[int] = set()

    def close(self) -> None:
        self._db.close()
        self._tidy()
        if self._unsaved:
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
        """It blocks, and may be called from any thread."""
        if self._path:
            delete_from_backups(self._path, chat_id)

    def turns(self, chat_id: str, latest: int = -1, before: int | None = None) -> list[Turn]:
        """Oldest first."""
        before = 2**63 - 1 if before is None else before
        return self._turns("chat_id = ? AND id < ? ORDER BY id DESC LIMIT ?", chat_id, before, latest)[::-1]

    def recent_turns(self, latest: int = 200) -> list[Turn]:
        """Of all chats, the latest first."""
        return self._turns("1 ORDER BY id DESC LIMIT ?", latest)

    def open_turns(self) -> list[Turn]:
        """Those that the last run left, each with as much of its reply as had been written."""
        turns = self._turns("draft OR state IN ('transcribing', 'waiting', 'running') ORDER BY id")
        if self._unsaved:
            for gone in self._unsaved.turns - {turn.id for turn in turns}:
                self._unsaved.remove(gone)
            for turn in turns:
                turn.reply = max(turn.reply, self._unsaved.reply(turn.id), key=len)
        return turns

    def ended_unsaved(self, turn: Turn) -> bool:
        """Whether the last run ended this turn, but could not write that down."""
        return bool(self._unsaved and self._unsaved.has_ended(turn.id))

    def owed_turns(self, chat_id: str | None = None) -> list[Turn]:
        """Of one chat, or of all. Oldest first."""
        due = "owed_until > 0 AND owed_until > ? AND chat_id = coalesce(?, chat_id)"
        return sorted(self._turns(due, time.time(), chat_id), key=lambda turn: turn.id)

    def sent_as(self, chat_id: str, client_id: str) -> Turn | None:
        found = self._turns("chat_id = ? AND client_id != '' AND client_id = ?", chat_id, client_id)
        return next(iter(found), None)

    def in_context(self, chat_id: str, latest: int) -> list[Turn]:
        """The latest first."""
        return self._turns("chat_id = ? AND in_context ORDER BY id DESC LIMIT ?", chat_id, latest)

    def save(self, turn: Turn, hold: bool = False) -> None:
        """Gives a new turn its id. With `hold`, a write that fails is tried again instead of refused."""
        number = turn.id or self._db.next_id("turns")
        self._db.write("turns", number, _row(turn, _TURN_JSON) | {"id": number}, hold=hold)
        turn.id = number
        if not turn.state.open:
            self._end(turn)

    def add_to_reply(self, turn: Turn, delta: str) -> None:
        """Keeps a running turn's latest words for a restart, without writing its row."""
        if self._unsaved:
            self._unsaved.append(turn.id, delta)

    def delete(self, turn: Turn) -> None:
        self._db.write("turns", turn.id, None, hold=True)
        self._end(turn)

    def add_note(self, chat_id: str, path: str) -> None:
        key = f"{chat_id}/{path}"
        self._db.write("notes", key, {"id": key, "chat_id": chat_id, "path": path}, hold=True)

    def forget_note(self, file: Path) -> None:
        """Whichever chats it was written for."""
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

    def _end(self, turn: Turn) -> None:
        self._ended.add(turn.id)
        if self._unsaved and self._db.behind:
            self._unsaved.mark_ended(turn.id)
        self._tidy()

    def _tidy(self) -> None:
        while self._ended and not self._db.behind:
            ended = self._ended.pop()
            if self._unsaved:
                self._unsaved.remove(ended)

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
