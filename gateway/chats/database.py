"""The SQLite connection. It never waits for a lock, and a write that fails is held and tried again."""

import asyncio
import json
import logging
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gateway.chats.schema import connect
from gateway.language.en import chats as sentences
from gateway.language.errors import SpokenError

log = logging.getLogger(__name__)

Row = dict[str, Any]

# How long another program, such as a backup, may hold the lock before a turn fails for it.
LOCKED_S = 5
_LOCK_POLL_S = 0.02


class Database:
    """Used from the event loop alone. In WAL mode a write takes about 0.1 ms, and survives `kill -9`."""

    def __init__(self, path: Path) -> None:
        self._db = connect(path)
        self._db.execute("PRAGMA busy_timeout=0")
        # The rows that are still to be written, by table and id, oldest first. None deletes one.
        self._held: dict[tuple[str, int | str], Row | None] = {}
        # The last run may have been killed between a deletion and its purge.
        self._purge_due = True
        self.retry()

    @property
    def behind(self) -> bool:
        return bool(self._held)

    def close(self) -> None:
        self._db.execute(f"PRAGMA busy_timeout={LOCKED_S * 1000 * self.behind}")
        if error := self.retry():
            log.error("%d changes could not be saved: %s", len(self._held), error)
        self._db.close()

    def read(self, table: str, clauses: str, values: Sequence[object] = ()) -> list[sqlite3.Row]:
        """The rows of `table` that `clauses` pick, as they will be once all that is held has been written."""
        held = {key: row for (of, key), row in self._held.items() if of == table}
        try:
            if held:
                columns = [column["name"] for column in self._db.execute(f"PRAGMA table_info({table})")]
                fields = ", ".join(f"json_extract(value, '$.{column}')" for column in columns)
                table = f"""(SELECT * FROM {table} WHERE id NOT IN (SELECT value FROM json_each(?))
                    UNION ALL SELECT {fields} FROM json_each(?))"""
                values = [json.dumps(list(held)), json.dumps([row for row in held.values() if row]), *values]
            return self._db.execute(f"SELECT * FROM {table} {clauses}", values).fetchall()
        except (sqlite3.Error, UnicodeError) as error:
            raise _spoken(error) from error

    def next_id(self, table: str) -> int:
        """One that no row of this AUTOINCREMENT table has had, whether written or held."""
        used = [row["seq"] for row in self.read("sqlite_sequence", "WHERE name = ?", [table])]
        return max([*used, *(int(key) for of, key in self._held if of == table)], default=0) + 1

    def write(self, table: str, key: int | str, row: Row | None, *, hold: bool) -> None:
        """Stores the row with this id, or deletes it for None.

        While another program has the lock, it is held. On any other fault, such as a full disk, it is held
        if `hold` is set, and otherwise refused with a SpokenError.
        """
        try:
            self._flush()
            self._apply(table, key, row)
        except (sqlite3.Error, UnicodeError) as error:
            if not (_locked(error) or (hold and isinstance(error, sqlite3.OperationalError))):
                raise _spoken(error) from error
            if not self._held:
                log.warning("The database cannot be written (%s). Changes are held until it can.", error)
            self._held[table, key] = row

    def purge(self) -> None:
        """Empties the write-ahead log, which still has the text of deleted rows, as soon as it can."""
        self._purge_due = True
        self.retry()

    def retry(self) -> sqlite3.Error | None:
        """Writes what is held. Gives the fault that still keeps it from that."""
        try:
            self._flush()
            if self._purge_due:
                self._purge_due = bool(self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()["busy"])
        except sqlite3.Error as error:
            return error if self._held else None
        return None

    async def written(self) -> None:
        """Returns once nothing is held. Raises SpokenError, but first waits a while for a lock."""
        clock = asyncio.get_running_loop().time
        until_s = clock() + LOCKED_S
        while self._held and (error := self.retry()):
            if not _locked(error) or clock() >= until_s:
                raise _spoken(error)
            await asyncio.sleep(_LOCK_POLL_S)

    def _flush(self) -> None:
        while self._held:
            (table, key), row = next(iter(self._held.items()))
            try:
                self._apply(table, key, row)
            except (sqlite3.IntegrityError, UnicodeError) as error:
                # It can never be written, as with a turn whose chat has been deleted.
                log.debug("A row of %s was dropped: %s", table, error)
            del self._held[table, key]

    def _apply(self, table: str, key: int | str, row: Row | None) -> None:
        if row is None:
            self._db.execute(f"DELETE FROM {table} WHERE id = ?", [key])
            return
        # Not REPLACE, which would delete a chat's turns with its old row.
        names, marks = ", ".join(row), ", ".join("?" * len(row))
        changes = ", ".join(f"{name} = excluded.{name}" for name in row if name != "id")
        query = f"INSERT INTO {table} ({names}) VALUES ({marks}) ON CONFLICT (id) DO UPDATE SET {changes}"
        self._db.execute(query, list(row.values()))


def _locked(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _spoken(error: Exception) -> SpokenError:
    if _locked(error):
        return SpokenError(sentences.DATABASE_LOCKED, str(error))
    # With no room to grow the log's index, SQLite reports an I/O error instead.
    full = getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
    return SpokenError(sentences.DISK_FULL if full else sentences.DATABASE_FAILED, str(error))
