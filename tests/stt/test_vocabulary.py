import os
import subprocess

import pytest

from gateway.stt import vocabulary
from gateway.stt.vocabulary import Vocabulary, listed_words, project_names
from tests.harness.repos import make_repo

NAMES = Vocabulary(
    [
        "Orderwire",
        "Siobhan",
        "pyproject.toml",
        "get_user_by_id",
        "close_connection",
        "retry_loop",
        "hang_up",
        "watch",
    ]
)


@pytest.mark.parametrize(
    ("heard", "meant"),
    [
        ("Open pie project dot Tommel, please.", "Open pyproject.toml, please."),
        ("Who calls get user by ID?", "Who calls get_user_by_id?"),
        ("Is order wire running?", "Is Orderwire running?"),
        ("Ask Shivawn about it.", "Ask Siobhan about it."),
    ],
)
def test_a_name_is_written_as_the_project_writes_it(whisper, heard, meant):
    assert NAMES.correct(heard, whisper.is_common) == meant


@pytest.mark.parametrize(
    "text",
    [
        "Where do we close the connection?",
        "Stop the retry loop.",
        "List the retry loops.",
        "Hang up.",
        "Get user by ID from the cache.",
        "Does it match?",
        "",
    ],
)
def test_ordinary_speech_stays(whisper, text):
    assert NAMES.correct(text, whisper.is_common) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_users_list_is_read_as_people_write_it(tmp_path, encoding, end):
    lines = ["# Mine", "- Zoë", "", " kubectl,  Grafana ; C# # tools", "2. “Acme  Corp”", "Node.js"]
    (tmp_path / "words.txt").write_bytes(end.join(lines).encode(encoding))
    assert listed_words(tmp_path / "words.txt") == ["Zoë", "kubectl", "Grafana", "C#", "Acme Corp", "Node.js"]


def test_a_new_word_counts_at_once(tmp_path, whisper):
    def corrected():
        return Vocabulary.of(tmp_path, tmp_path / "words.txt").correct(
            "Restart cube cuttle.", whisper.is_common
        )

    assert corrected() == "Restart cube cuttle."
    (tmp_path / "words.txt").write_text("kubecuttle")
    assert corrected() == "Restart kubecuttle."


def test_files_branches_and_symbols_are_found_and_nothing_is_run_or_followed(tmp_path):
    make_repo(repo := tmp_path / "billing")
    (repo / "ledger.py").write_text("MAX_TRIES = 3\nclass LedgerEntry:\n    def settle_up(self): ...\n")
    (tmp_path / "outside.py").write_text("def far_away(): ...")
    (repo / "link.py").symlink_to(tmp_path / "outside.py")
    os.mkfifo(repo / "pipe.py")
    (repo / "node_modules").mkdir()
    (repo / "node_modules/theirs.js").touch()
    for command in (
        "branch feature/packed-away",
        "pack-refs --all",
        "worktree add -q -b fix/loose-end ../tree",
        "config core.fsmonitor ./hook",
    ):
        subprocess.run(["git", *command.split()], cwd=repo, check=True)
    (repo / "hook").write_text("#!/bin/sh\ntouch ran")
    (repo / "hook").chmod(0o755)
    names = set(project_names(repo))
    assert {"ledger.py", "MAX_TRIES", "LedgerEntry", "settle_up", "packed-away", "loose-end"} <= names
    assert not {"far_away", "theirs.js"} & names and not (repo / "ran").exists()
    assert "packed-away" in project_names(tmp_path / "tree")


def test_only_so_much_of_a_large_project_is_looked_at(tmp_path, monkeypatch):
    monkeypatch.setattr(vocabulary, "_MAX_ENTRIES", 20)
    monkeypatch.setattr(vocabulary, "_MAX_SOURCES", 5)
    for number in range(50):
        (tmp_path / f"file{number}.py").write_text(f"def symbol{number}(): ...")
    names = set(project_names(tmp_path))
    assert [sum(name.startswith(kind) for name in names) for kind in ("file", "symbol")] == [20, 5]


@pytest.mark.parametrize("text", ["Start fewer gateways.", "Show a replayed call.", "Is it rendered yet?"])
def test_another_form_of_a_word_that_is_a_name_stays(text):
    names = Vocabulary(["gateway", "replay", "render"])
    assert names.correct(text, lambda word: len(word) < 6) == text


@pytest.mark.parametrize(
    ("name", "heard"), [("Postgres", "Postgress"), ("Kubernetes", "Kubernetess"), ("Stacey", "Stacy")]
)
def test_a_misspelt_ending_is_not_taken_for_another_form_of_the_word(whisper, name, heard):
    assert Vocabulary([name]).correct(f"Is {heard} up?", whisper.is_common) == f"Is {name} up?"
