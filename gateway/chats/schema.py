"""Opens the database, and brings an older one up to date after saving a copy of it."""

import contextlib
import glob
import logging
import sqlite3
from pathlib import Path

from gateway.base.errors import StartError

log = logging.getLogger(__name__)

_DELETE_THOROUGHLY = "PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON"

# The schema's version is the number of these that have run. Add to the list; never edit it.
MIGRATIONS = [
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
    """,
    """
    ALTER TABLE chats ADD settings TEXT NOT NULL DEFAULT '{}';
    ALTER TABLE chats ADD origin TEXT NOT NULL DEFAULT 'null';
    ALTER TABLE chats ADD context_from INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE chats ADD ring_until REAL NOT NULL DEFAULT 0;
    ALTER TABLE chats ADD news TEXT NOT NULL DEFAULT '';
    ALTER TABLE turns ADD client_id TEXT NOT NULL DEFAULT '';
    ALTER TABLE turns ADD overrides TEXT NOT NULL DEFAULT '{}';
    ALTER TABLE turns ADD tools TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE turns ADD approvals TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE turns ADD notice TEXT NOT NULL DEFAULT '';
    ALTER TABLE turns ADD audio_degraded INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE turns ADD owed_until REAL NOT NULL DEFAULT 0;
    ALTER TABLE turns ADD resume_at INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE turns ADD in_context INTEGER NOT NULL DEFAULT 0;
    UPDATE turns SET in_context = state IN ('running', 'done', 'failed');
    CREATE UNIQUE INDEX turns_by_client ON turns (chat_id, client_id) WHERE client_id != '';
    CREATE INDEX owed_turns ON turns (chat_id, owed_until) WHERE owed_until > 0;
    DROP INDEX open_turns;
    CREATE INDEX open_turns ON turns (id) WHERE draft OR state IN ('transcribing', 'waiting', 'running');
    CREATE TABLE calls (
        id INTEGER PRIMARY KEY,
        ended_at REAL NOT NULL,
        length_ms INTEGER NOT NULL,
        lost_ms INTEGER NOT NULL,
        echoes INTEGER NOT NULL
    );
    """,
    """
    CREATE TABLE notes (
        id TEXT PRIMARY KEY,
        chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
        path TEXT NOT NULL
    );
    CREATE INDEX notes_by_chat ON notes (chat_id);
    ALTER TABLE turns ADD message_ends TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE turns ADD aloud INTEGER NOT NULL DEFAULT 0;
    UPDATE turns SET aloud = 1 WHERE owed_until > 0;
    UPDATE turns SET message_ends = json_array(length(reply) - length(notice))
        WHERE notice != '' AND length(reply) > length(notice);
    """,
]


def connect(path: Path) -> sqlite3.Connection:
    try:
        db = sqlite3.connect(path, isolation_level=None)
        db.row_factory = sqlite3.Row
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            raise StartError(f"{path} is from a newer Orderwire. Upgrade, or set another VOICE_STATE_DIR.")
        if 0 < version < len(MIGRATIONS):
            _back_up(db, Path(f"{path}.v{version}.backup"))
        db.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; {_DELETE_THOROUGHLY}")
        for number, migration in enumerate(MIGRATIONS[version:], version + 1):
            db.executescript(f"BEGIN; {migration}; PRAGMA user_version={number}; COMMIT")
    except (sqlite3.Error, OSError) as error:
        raise StartError(f"Could not open {path}: {error}.") from error
    return db


def delete_from_backups(path: Path, chat_id: str) -> None:
    """A deleted chat's words must not live on in the copies that were made before migrations. It blocks."""
    for backup in path.parent.glob(f"{glob.escape(path.name)}.v*.backup"):
        try:
            with contextlib.closing(sqlite3.connect(backup, isolation_level=None)) as copy:
                copy.executescript(_DELETE_THOROUGHLY)
                copy.execute("DELETE FROM chats WHERE id = ?", [chat_id])
        except sqlite3.Error as error:
            log.error("A deleted chat is still in %s: %s", backup, error)


def _back_up(db: sqlite3.Connection, file: Path) -> None:
    file.touch(mode=0o600)
    with contextlib.closing(sqlite3.connect(file)) as copy:
        db.backup(copy)
