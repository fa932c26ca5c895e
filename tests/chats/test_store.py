import contextlib
import sqlite3

import pytest

from gateway.base.errors import StartError
from gateway.chats.schema import MIGRATIONS
from gateway.chats.store import Store
from gateway.chats.turn import State


def test_a_first_version_database_is_backed_up_and_opens_whole(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as old:
        old.executescript(f"""PRAGMA journal_mode=WAL; {MIGRATIONS[0]}; PRAGMA user_version=1;
            INSERT INTO chats VALUES ('c', 'billing', '/billing', 'pi', 's', 1, 2);
            INSERT INTO turns VALUES (1, 'c', 'Why?', 'done', 0, 'A. B.', 'A.', '', '{{"model": 9}}', 3);
            INSERT INTO turns VALUES (2, 'c', 'And', 'unfinished', 0, '', NULL, '', '{{}}', 4);
            INSERT INTO turns VALUES (3, 'c', 'Next?', 'waiting', 0, '', NULL, '', '{{}}', 5);""")
        dump = list(old.iterdump())
    with contextlib.closing(Store(tmp_path / "db")) as store:
        (chat,), (first, second, third) = store.chats(), store.turns("c")
        assert (chat.id, chat.session_id, chat.settings, chat.origin) == ("c", "s", {}, None)
        assert store.default_chat("billing", "/billing") == chat
        assert (first.reply, first.heard, first.stages_ms) == ("A. B.", "A.", {"model": 9})
        assert (second.state, third.transcript) == (State.UNFINISHED, "Next?")
        assert [[turn.id for turn in turns] for turns in (store.in_context("c", 9), store.open_turns())] == [
            [1],
            [3],
        ]
    backup = tmp_path / "db.v1.backup"
    with contextlib.closing(sqlite3.connect(backup)) as copy:
        assert list(copy.iterdump()) == dump
    assert backup.stat().st_mode & 0o077 == 0


def test_a_failure_that_the_second_version_stored_is_a_message_of_its_own(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as old:
        old.executescript(f"""{MIGRATIONS[0]};
            INSERT INTO chats VALUES ('c', 'billing', '/billing', 'pi', 's', 1, 2);
            INSERT INTO turns VALUES (1, 'c', 'Why?', 'failed', 0, '```é 🎉 It died.', NULL, '', '{{}}', 3);
            {MIGRATIONS[1]}; UPDATE turns SET notice = 'It died.'; PRAGMA user_version=2""")
    with contextlib.closing(Store(tmp_path / "db")) as store:
        assert store.turns("c")[0].messages() == ["```é 🎉 ", "It died."]


def test_a_newer_or_damaged_database_is_refused_untouched(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "newer")) as newer:
        newer.execute("PRAGMA user_version = 99")
    (tmp_path / "damaged").write_text("not a database " * 100)
    for name, cause in [("newer", "from a newer Orderwire"), ("damaged", "not a database")]:
        before = (tmp_path / name).read_bytes()
        with pytest.raises(StartError, match=cause):
            Store(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
