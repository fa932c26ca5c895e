"""What each release stored opens whole. `record.py` made the folders beside this file."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

from gateway.chats.schema import MIGRATIONS
from tests.harness.gateway import Gateway
from tests.released.record import HOME

RELEASES = {int(folder.name[7:]): folder for folder in Path(__file__).parent.glob("version*")}
# They describe the project's folder or the gateway as they are now, and are not stored.
NOT_STORED = {"can_commit", "can_push", "why_not_commit", "why_not_push", "on_call"}


def restore(release, home):
    for file in filter(Path.is_file, release.rglob("*")):
        (copy := home / file.relative_to(release)).parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(file.read_text().replace(HOME, str(home)))
    with contextlib.closing(sqlite3.connect(home / "state/orderwire.db")) as db:
        db.executescript("PRAGMA journal_mode=WAL;" + (home / "orderwire.sql").read_text())
        return json.loads((home / "shown.json").read_text()), list(db.iterdump())


def cut_to(now, then):
    """What is shown now, less the fields that have been added since."""
    if isinstance(then, dict):
        return {name: then[name] if name in NOT_STORED else cut_to(now[name], then[name]) for name in then}
    if isinstance(then, list):
        return [cut_to(*pair) for pair in zip(now, then, strict=True)]
    # A turn's id was a number in the first release.
    return int(now) if type(then) is int and isinstance(now, str) else now


def test_every_version_of_the_database_is_here():
    assert set(RELEASES) == set(range(1, len(MIGRATIONS) + 1))


@pytest.mark.parametrize("version", sorted(RELEASES))
def test_a_released_state_folder_opens_whole(version, home, model):
    shown, dump = restore(RELEASES[version], home)
    gateway = Gateway(home, **model.claude_environment(home / "claude"))
    del gateway.environment["VOICE_AUTH_TOKEN"]
    with gateway:
        gateway.http.headers["Authorization"] = f"Bearer {shown['phone']}"
        chats = gateway.http.get("/api/chats").raise_for_status().json()["chats"]
        now = [{"chat": chat, "turns": gateway.turns(chat["id"])} for chat in chats]
        assert cut_to(now, shown["chats"]) == shown["chats"]

        for chat, turns in (each.values() for each in shown["chats"]):
            question = {"chat_id": chat["id"], "text": "And now?", "audio_response": "false"}
            reply = gateway.http.post("/api/talk", data=question).json()
            assert reply["reply"] == "This is the scripted answer."
            assert int(reply["id"]) > max(int(turn["id"]) for each in now for turn in each["turns"])
            context = model.prompts[-1]
            in_the_terminal = [chat["title"]] if chat.get("resumed") else []
            assert context.texts("user") == [*in_the_terminal, *(t["transcript"] for t in turns), "And now?"]
            said = " ".join(context.texts("assistant"))
            for turn in turns:
                last = turn["reply"].split("\n\n")[-1]
                assert turn["failed"] or (turn["heard"] or last) in said
                assert not turn["heard"] or last not in said

        if version < len(MIGRATIONS):
            backup = home / f"state/orderwire.db.v{version}.backup"
            with contextlib.closing(sqlite3.connect(backup)) as copy:
                assert list(copy.iterdump()) == dump
            assert b"Which branch" in backup.read_bytes()
        for chat in chats:
            gateway.http.delete(f"/api/chats/{chat['id']}").raise_for_status()
        files = filter(Path.is_file, (home / "state").rglob("*"))
        assert [file for file in files if b"Which branch" in file.read_bytes()] == []
