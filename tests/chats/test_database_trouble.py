"""A full disk, a lock and a kill lose nothing that was shown, and run nothing that was reported as failed."""

import asyncio
import contextlib
import shutil
import sqlite3
import subprocess
import threading

import pytest

from gateway.agents.pi.agent import Pi
from gateway.agents.pi.install import pi_command
from gateway.agents.pi.setup import PiSetup
from gateway.agents.registry import AgentRegistry
from gateway.chats import database
from gateway.chats.chats import Chats, Projects
from gateway.chats.store import Store
from gateway.chats.turn import State, Turn
from gateway.language.errors import SpokenError
from tests.harness.scripted_model import Answer
from tests.harness.waiting import until


@contextlib.asynccontextmanager
async def started(home, folder="state"):
    """The chats of the database in `folder`, and the project's own."""
    (home / folder).mkdir(exist_ok=True)
    setup = PiSetup(pi_command())
    agents = AgentRegistry.of(
        lambda spec: Pi(setup, spec.project, home / folder / spec.folder.name, spec.session_id)
    )
    with contextlib.closing(Store(home / folder / "db")) as store:
        chats = Chats(store, agents, Projects([home / "projects"]))
        async with chats.running():
            yield chats, chats.for_project("billing")


def kill(home):
    """What `kill -9` would leave at this moment."""
    shutil.copytree(home / "state", home / "killed")


def on_disk(home):
    with contextlib.closing(sqlite3.connect(home / "state/db")) as db:
        return db.execute("SELECT transcript, state, reply FROM turns").fetchall()


def shown(chat):
    return [(turn.transcript, turn.state, turn.reply) for turn in chat.store.turns(chat.id)]


@contextlib.contextmanager
def locked(home):
    with contextlib.closing(sqlite3.connect(home / "state/db")) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


async def test_a_lock_holds_up_only_the_turn_and_nothing_runs_before_it_is_stored(home, model):
    async with started(home) as (_, chat):
        await chat.runner.warm()
        with locked(home):
            # A store that waited for the lock would fail here, since this thread is the one that has it.
            turn = chat.submit("Hello")
            chat.configure({"speaking_rate": 1.5})
            await asyncio.sleep(0.3)
            assert shown(chat) == [("Hello", State.RUNNING, "")]
            assert (model.prompts, on_disk(home)) == ([], [])
        await chat.ended(turn)
        assert on_disk(home) == [("Hello", "done", "This is the scripted answer.")]
    async with started(home) as (_, chat):
        assert chat.settings.speaking_rate == 1.5


async def test_what_could_not_be_saved_is_shown_at_once_and_saved_later(home, model, monkeypatch):
    monkeypatch.setattr(database, "LOCKED_S", 0.1)
    model.answers(Answer("It is two.", resume=(go_on := threading.Event())))
    async with started(home) as (_, chat):
        answered, failed, cancelled = (chat.submit(text, aloud=True, client_id=text) for text in "abc")
        await until(lambda: answered.reply)
        with locked(home):
            chat.cancel(cancelled)
            go_on.set()
            await chat.ended(failed)
            told = shown(chat)
            assert told == [
                ("a", State.DONE, "It is two."),
                ("b", State.FAILED, "Another program has locked my database, so I could not save that."),
                ("c", State.UNFINISHED, ""),
            ]
            assert [turn.transcript for turn in chat.store.owed_turns(chat.id)] == ["a", "b"]
            assert chat.sent_before("a").reply == "It is two."
            assert [state for _, state, _ in on_disk(home)] == ["running", "waiting", "waiting"]
            kill(home)
        await until(lambda: on_disk(home) == told)
        await until(lambda: not list(home.glob("state/db-unsaved/*")))

    async with started(home, "killed") as (_, chat):
        assert not chat.queue
        assert [state for _, state, _ in shown(chat)] == [State.FAILED] * 3
        assert shown(chat)[0][2].startswith("It is two.")
    assert [prompt.question for prompt in model.prompts] == ["a"]
    assert not list(home.glob("killed/db-unsaved/*"))


async def test_a_kill_keeps_the_words_shown_and_the_tools_run(home, model):
    never = threading.Event()
    model.answers(
        Answer("Let me look. ✓", "read_file", {"path": "retry.py"}), Answer("Größer than that", resume=never)
    )
    async with started(home) as (_, chat):
        turn = chat.submit("Look")
        await until(lambda: turn.reply.endswith("Größer"))
        kill(home)
        never.set()
    async with started(home, "killed") as (_, chat):
        (turn,) = chat.store.turns(chat.id)
    assert [message.strip() for message in turn.messages()][:3] == [
        "Let me look. ✓",
        "Größer",
        "I was shut down before I could finish.",
    ]
    assert [(tool.name, tool.subject) for tool in turn.tools] == [("read_file", "retry.py")]


def test_a_turn_that_is_held_gets_an_id_of_its_own(home):
    (home / "state").mkdir()
    with contextlib.closing(Store(home / "state/db")) as store:
        chat = store.default_chat("billing", home)
        store.save(Turn(chat.id, "deleted"))
        store.delete(store.turns(chat.id)[0])
        with locked(home):
            for text in ("withdrawn", "kept"):
                store.save(Turn(chat.id, text))
            store.delete(store.turns(chat.id)[0])
            store.save(Turn(chat.id, "last"))
            held = [(turn.id, turn.transcript) for turn in store.turns(chat.id)]
        store.retry()
        assert (
            held
            == [(turn.id, turn.transcript) for turn in store.turns(chat.id)]
            == [(3, "kept"), (4, "last")]
        )


@pytest.mark.parametrize("reader", [False, True])
async def test_a_deleted_chats_words_are_in_no_file(home, model, reader):
    model.answers("The reply is about marmalade.")

    def traces():
        files = (file for file in (home / "state").rglob("*") if file.is_file())
        # Another process reads them, since closing a file here would drop this one's SQLite locks.
        found = subprocess.run(["grep", "-lsa", "marmalade", *files], capture_output=True, text=True)
        return found.stdout.split()

    async with started(home) as (chats, chat):
        await chat.ended(chat.submit("About marmalade"))
        assert str(home / "state/db-wal") in traces()
        with contextlib.closing(sqlite3.connect(home / "state/db")) as other:
            if reader:
                other.execute("BEGIN")
                other.execute("SELECT * FROM turns").fetchall()
            await chats.delete(chat)
        shutil.rmtree(home / "state" / chat.id)
        await until(lambda: not traces())
        with pytest.raises(SpokenError, match="deleted"):
            chat.submit("More marmalade")
