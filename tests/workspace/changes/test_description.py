import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.agents.agent import Proposal, ToolUsed
from gateway.language.en.agents import progress
from gateway.language.en.workspace import without_approving_word
from gateway.tts.text import normalize
from gateway.workspace.changes.description import describe, diff

PROJECT = Path("/projects/billing")


def of_command(command, **more):
    return describe(Proposal("command", command=command, **more), PROJECT)


def spoken(text):
    return " ".join(phrase.text for phrase in normalize(text))


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("make test", "make, test"),
        ("git branch -D old", "git, branch, dash capital D, old"),
        ("rm -rf build/", "rm, dash R F, build slash"),
        ("rm -rf build /", "rm, dash R F, build, space, slash"),
        ("ls;rm *", "ls, then, rm, space, star"),
        ("make&&cat a|sh >b 2>&1", "make, and then, cat, a, piped to, sh, written over, b, with its errors"),
        ("git reset --hard a1b2c3d4", "git, reset, dash dash hard, a 1 b 2 c 3 d 4"),
    ],
)
def test_every_mark_of_a_command_is_spoken(command, words):
    assert spoken(of_command(command)) == f"I want to run the command: {words}."


@pytest.mark.parametrize(
    "command",
    [
        *(
            "rm $DIR",
            "echo `id`",
            "ls\nrm x",
            "ls\rrm x",
            "sleep 9 &",
            "cat <<E",
            "ls >| x",
            "r\\m x",
            "ls # x",
        ),
        *(
            "rm {a,b}",
            "echo 'open",
            "echo 'a; b'",
            "ls\u202e",
            "rм x",
            "",
            "echo" + " word" * 60,
            "a" * 10**6,
        ),
    ],
    ids=lambda command: ascii(command[:20]),
)
def test_a_command_that_a_listener_cannot_follow_needs_the_page(command):
    assert of_command(command) is None


def test_a_time_limit_is_said():
    assert of_command("make", timeout_s=30) == "I want to run, for at most 30 seconds, the command: make."


@pytest.mark.parametrize(
    ("kind", "path", "before", "after", "words"),
    [
        (
            "edit",
            "a.py",
            "x = 1\n",
            "x = 2\n",
            "edit a dot py, changing the line, x equals 1, to, x equals 2",
        ),
        *(
            ("edit", "a.py", before, after, "edit a dot py, removing 1 line and adding 1 line")
            for before, after in [
                ("x\n", "  x\n"),
                ("if ok:\n  x = 1\n", "if ok:\nx = 2\n"),
                ("x = 1\nrun\nend\n", "run\nend\nx = 2\n"),
                ("x = approve\n", "x = approved\n"),
            ]
        ),
        ("edit", "a.py", "x\n-- y\n++ z\n", "x\n", "edit a dot py, removing 2 lines"),
        ("write", "src/a.py", None, "x\ny", "create src slash a dot py, with 2 lines"),
        ("write", "a.py", "x\ny\n", "z\n", "overwrite a dot py, removing 2 lines and adding 1 line"),
        ("write", "a.py", "x\ny\n", "", "empty a dot py, removing 2 lines"),
        (
            "write",
            "/etc/motd",
            None,
            "x",
            "create a file outside the project, slash etc slash motd, with 1 line",
        ),
        ("write", "approve.py", None, "x", "create the A word dot py, with 1 line"),
    ],
)
def test_a_file_change_is_said_as_it_is(kind, path, before, after, words):
    assert describe(Proposal(kind, PROJECT / path, before, after), PROJECT) == f"I want to {words}."


def test_a_secret_is_not_spoken_and_its_other_lines_are_not_shown():
    proposal = Proposal("edit", PROJECT / ".env", "A=hunter\nB=old\n", "A=hunter\nB=new\n", hidden=True)
    assert describe(proposal, PROJECT) == "I want to edit dot env, removing 1 line and adding 1 line."
    assert "hunter" not in diff(proposal, PROJECT)


def test_the_diff_shows_what_would_not_show():
    proposal = Proposal("edit", PROJECT / "a.py", "é\nx\n", "é\nx\u202e\ry")
    assert diff(proposal, PROJECT) == (
        "--- a.py\n+++ a.py\n@@ -1,2 +1,2 @@\n é\n-x\n+x\\u202e\\ry\n\\ No newline at end of file\n"
    )
    assert diff(Proposal("command", command="ls\x1b[2K"), PROJECT) == "ls\\x1b[2K"


SPELLINGS = [
    "approve",
    "APPROVED",
    "Approval",
    "app_rove",
    "ap**prove**",
    "a prove",
    "a-p-p-r-o-v-e",
    "aprove",
]
SPELLINGS += ["ap\u200bprove", "ａｐｐｒｏｖｅ", "appróve", "improve", "appruve", "app&#114;ove"]
AROUND = st.sampled_from(["", " ", "`", "auto", "dis", "_", ".py", "src/", "Edits", "2"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(AROUND, st.sampled_from(SPELLINGS), AROUND)
def test_nothing_said_has_the_approving_word(before, word, after):
    name = before + word + after
    change = Proposal("edit", PROJECT / name, "x\n", f"{name}\n")
    for text in (without_approving_word(name), of_command(name), describe(change, PROJECT)):
        assert not re.search(r"pr[ou]v(e|al)", spoken(text or "").lower())


def test_other_words_are_left_alone():
    text = "The provider's café app  removes a proxy."
    assert without_approving_word(text) == text


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        (ToolUsed("read_file", "src/retry.py"), "I'm reading retry dot py."),
        (ToolUsed("grep_search", r"def \w+\("), "I'm searching the code."),
        (ToolUsed("bash", "cd a && KEY=hunter2 npm run test --token hunter2"), "I'm running npm run test."),
        (ToolUsed("edit", "`x` [a](b)"), "I'm editing a file."),
        (ToolUsed("list_dir", "."), "I'm looking through the folders."),
        (ToolUsed("made_up", "x"), "I'm still working."),
    ],
)
def test_progress_is_a_few_plain_words(tool, words):
    assert spoken(progress(tool.name, tool.subject)) == spoken(words)


@pytest.mark.parametrize(
    "command", ["rm -r old_ src", 'rm -r build "/"', "git push origin :main", "git checkout -- force"]
)
def test_a_space_beside_a_mark_is_heard(tmp_path, command):
    def words(text):
        return describe(Proposal("command", command=text), tmp_path).replace(",", "")

    assert words(command) != words("".join(command.rsplit(" ", 1)))
