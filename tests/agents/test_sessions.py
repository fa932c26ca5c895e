"""Odd and damaged files, and searching. test_contract.py lists the files that the real programs write."""

import json
import os
import pty
import random
import subprocess
import time
import uuid

import pytest

from gateway.agents.claude.session import CALL_TITLE
from gateway.agents.sessions import Sessions, last_reply
from tests.harness.gateway import ORDERWIRE, TOKEN, Gateway


def said(role, text, **more):
    return {"type": role, "message": {"role": role, "content": [{"type": "text", "text": text}], **more}}


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path / "pi"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))

    def save(agent, *entries, folder="/work/billing", age_s=0):
        key = str(uuid.uuid4())
        entries = [said("user", entry) if isinstance(entry, str) else entry for entry in entries]
        if agent == "pi":
            file = tmp_path / f"pi/sessions/any/2027_{key}.jsonl"
            entries.insert(0, {"type": "session", "version": 3, "id": key, "cwd": str(folder)})
        else:
            file = tmp_path / f"claude/projects/any/{key}.jsonl"
            entries = [entry | {"cwd": str(folder)} for entry in entries]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries))
        os.utime(file, (time.time() - age_s,) * 2)
        return file

    return save


def titles(sessions):
    return [session.title for session in sessions]


def test_both_agents_are_listed_newest_first_and_can_be_searched(save):
    save("pi", "Fix the retry loop", age_s=30)
    save("claude", "Retry the Café import", folder="/work/shop", age_s=20)
    save("pi", "Add a login page", folder="/work/shop", age_s=10)
    sessions = Sessions()
    assert titles(sessions.recent(limit=2)) == ["Add a login page", "Retry the Café import"]
    assert (
        titles(sessions.recent("RETRY shop")) == titles(sessions.recent("café")) == ["Retry the Café import"]
    )
    oldest = sessions.recent()[-1]
    assert sessions.find(oldest.id[:8]) == oldest
    assert [sessions.find(text) for text in ("", "2027", "../any", "*")] == [None] * 4


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("the one about retries", ["Why does it retry twice?", "Fix the RetryPolicy"]),
        ("the one about the parsler", ["Rewrite the parser"]),
        ("the billing session", ["Fix the RetryPolicy"]),
        ("retries in order wire", ["Why does it retry twice?"]),
        ("the Claude one about parsing", ["Rewrite the parser"]),
        ("the last one", ["Why does it retry twice?", "Rewrite the parser", "Fix the RetryPolicy"]),
        ("the one about invoices", []),
        ("the one", []),
    ],
)
def test_spoken_words_find_a_session(save, words, found):
    save("pi", "Fix the RetryPolicy", age_s=30)
    save("claude", "Rewrite the parser", folder="/work/building", age_s=20)
    save("pi", "Why does it retry twice?", folder="/work/orderwire", age_s=10)
    assert titles(Sessions().best_match(words)) == found


@pytest.mark.parametrize(
    ("agent", "entries", "title"),
    [
        ("pi", ["Hi", said("assistant", "x" * 10**6), {"type": "session_info", "name": "Named"}], "Named"),
        ("claude", ["Hi", {"customTitle": "Named"}, {"aiTitle": "Guessed"}], "Named"),
        ("claude", ["<command-name>/clear</command-name>", "Typed"], "Typed"),
        ("pi", [said("system", "x" * 10**5), 'Say "customTitle":"No"'], 'Say "customTitle":"No"'),
        ("claude", ["A long paste " + "x" * 10**6], "A long paste " + "x" * 107),
        ("claude", ["Caveat: The messages below were generated", "Typed"], "Typed"),
        ("pi", ["Caveat: this is rough"], "Caveat: this is rough"),
        ("pi", ["Hi", {"type": "session_info", "name": CALL_TITLE}], CALL_TITLE),
        ("pi", ["\x1b]0;x\x07One\ntwo\u202e \ud83d\x9b"], "]0;x One two"),
    ],
    ids=range(9),
)
def test_the_title_is_the_name_or_the_first_thing_typed(save, agent, entries, title):
    save(agent, *entries)
    assert titles(Sessions().recent()) == [title]


def test_a_session_is_running_while_it_is_in_mid_turn_and_fresh(save):
    save("pi", "Working", said("assistant", "", stopReason="toolUse"), age_s=1)
    save("claude", "Done", said("assistant", "Yes.", stop_reason="end_turn"), age_s=2)
    save("claude", "Killed", age_s=3600)
    assert [session.running for session in Sessions().recent()] == [True, False, False]


def test_a_session_that_a_stop_hook_has_sent_back_to_work_is_running(save):
    answer = said("assistant", "Yes.", stop_reason="end_turn")
    feedback = said("user", "Stop hook feedback: run the tests") | {"isMeta": True}
    summary = {"type": "system", "subtype": "stop_hook_summary", "stopReason": ""}
    save("claude", "Sent back", answer, feedback, summary, age_s=1)
    save("claude", "Done", answer, summary, age_s=2)
    assert [session.running for session in Sessions().recent()] == [True, False]


def test_a_change_is_seen_and_the_last_reply_is_the_agents_own(save):
    file, sessions = save("claude", "Hi", said("assistant", "Old.")), Sessions()
    assert titles(sessions.recent()) == ["Hi"]
    more = [
        said("assistant", "New."),
        said("assistant", "Aside.") | {"isSidechain": True},
        {"aiTitle": "Later"},
    ]
    with file.open("a") as lines:
        lines.write("\n".join(map(json.dumps, more)) + '\n{"type":"assistant","mess')
    (session,) = sessions.recent()
    assert (session.title, last_reply(session)) == ("Later", "New.")
    file.unlink()
    assert (sessions.recent(), last_reply(session)) == ([], "")


def test_no_damage_breaks_the_list(save):
    chance = random.Random(1)
    for _ in range(300):
        file = save(chance.choice(["pi", "claude"]), "Café \\ 😀", said("assistant", "Yes."), age_s=9)
        data, at = file.read_bytes(), chance.randrange(200)
        file.write_bytes(
            data[:at] + chance.choice([b"", chance.randbytes(9) + data[at:], b"[" * 5000 + data])
        )
    os.mkfifo(file.with_name("pipe.jsonl"))
    file.with_name("folder.jsonl").mkdir()
    file.with_name("loop.jsonl").symlink_to("loop.jsonl")
    save("pi", "Whole")
    found = Sessions().recent(limit=1000)
    assert found[0].title == "Whole"
    assert all(f"{session.id}{session.folder}{session.title}".isprintable() for session in found)
    assert "Yes." in map(last_reply, found)


def test_the_command_lists_searches_and_opens_a_session(save, home):
    save("pi", "[bold]Fix\x1b[2J the retry loop", folder=home / "projects/billing", age_s=7200)
    save("claude", "Add a login page", age_s=900)
    browser = home / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {home}/opened\n')
    browser.chmod(0o700)
    with Gateway(home, BROWSER=str(browser), COLUMNS="100") as gateway:

        def run(*words, **streams):
            command = [ORDERWIRE, "sessions", *words]
            return subprocess.run(command, env=gateway.environment, text=True, timeout=60, **streams)

        rows = [line.split("\t") for line in run(capture_output=True).stdout.splitlines()]
        assert [row[1:4] for row in rows] == [["claude", "billing", "15 min"], ["pi", "billing", "2 h"]]
        assert "/work/billing, is gone" in run(rows[0][0], capture_output=True).stderr

        keyboard, terminal = pty.openpty()
        os.write(keyboard, b"retry\n1\n")
        run(stdin=terminal, stdout=terminal, check=True)
        screen = os.read(keyboard, 2**16).decode()
        os.close(keyboard)
        os.close(terminal)
        assert "[bold]Fix [2J the retry loop" in screen
        (chat,) = [chat for chat in gateway.http.get("/api/chats").json()["chats"] if chat["resumed"]]
        opened = (home / "opened").read_text()
        assert opened.startswith(f"{gateway.url}/#chat={chat['id']}&pair=")
        assert TOKEN not in opened
        assert run(rows[1][0][:8], capture_output=True).stdout == f"Open {gateway.url}/#chat={chat['id']}\n"
