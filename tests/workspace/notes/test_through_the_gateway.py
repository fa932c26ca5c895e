import psutil
import pytest

from gateway.chats.settings import ChatSettings
from tests.agents.asking import is_gone
from tests.harness.gateway import Gateway
from tests.harness.repos import git, make_repo
from tests.harness.scripted_model import Answer, ScriptedModel
from tests.harness.waiting import until
from tests.workspace.notes.branches import BRANCH, on_branch, write


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")

    def script(prompt):
        if prompt.tool_result:
            return "Saved."
        if "Write" not in prompt.question:
            return "Fine."
        return Answer(
            tool="write_file", arguments={"path": "todo.md", "content": prompt.question.split()[-1]}
        )

    with ScriptedModel() as model:
        model.configure_pi(home / "pi")
        model.script = script
        no_config = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
        with Gateway(home, PI_CODING_AGENT_DIR=str(home / "pi"), **no_config) as running:
            yield running


def project(gateway, name):
    repo, remote = make_repo(gateway.home / "projects" / name), gateway.home / f"{name}.git"
    git(gateway.home, "init", "--bare", str(remote))
    git(repo, "remote", "add", "origin", str(remote))
    return repo, remote, gateway.open_chat(name)


def configure(gateway, chat, **changes):
    return gateway.http.patch(f"/api/chats/{chat}/settings", json=changes)


def switches(response):
    settings = response.raise_for_status().json()["settings"]
    return settings["auto_commit"], settings["auto_push"]


def talk(gateway, chat, text, **fields):
    form = {"chat_id": chat, "text": text, "audio_response": "false", **fields}
    return gateway.http.post("/api/talk", data=form).raise_for_status().json()


async def test_the_fields_of_talk_hold_for_one_turn(gateway):
    repo, remote, chat = project(gateway, "fields")
    fields = {"save_path": "ideas", "auto_commit_branch": "voice", "auto_commit": "true", "auto_push": "true"}
    assert not talk(gateway, chat, "Write milk", create_agents_md="true", **fields)["failed"]
    await until(lambda: git(remote, "for-each-ref"))
    assert git(remote, "for-each-ref", "--format=%(refname)") == "refs/heads/voice\n"
    assert list(on_branch(remote, "voice")) == ["ideas/AGENTS.md", "ideas/todo.md"]
    talk(gateway, chat, "Write eggs")
    talk(gateway, chat, "Write bread")
    assert sorted(note.read_text() for note in (repo / "docs/notes").iterdir()) == ["bread", "eggs"]
    assert not git(repo, "branch", "--list", BRANCH)


async def test_a_slow_push_delays_no_reply_and_its_failure_is_told(gateway):
    repo, remote, chat = project(gateway, "slow")
    write(
        remote, "hooks/pre-receive", "#!/bin/sh\ntouch began; until [ -e go ]; do sleep 0.05; done; exit 1\n"
    )
    (remote / "hooks/pre-receive").chmod(0o755)
    settings = {"auto_commit": True, "auto_push": True}
    gateway.http.patch(f"/api/chats/{chat}/settings", json=settings).raise_for_status()
    assert talk(gateway, chat, "Write milk")["reply"] == "Saved."
    assert on_branch(repo) == {"docs/notes/todo.md": "milk"}
    await until((remote / "began").exists)
    assert talk(gateway, chat, "And now?")["reply"] == "Fine."
    (remote / "go").touch()
    await until(lambda: "couldn't push the notes" in talk(gateway, chat, "And now?")["reply"])


def test_only_notes_that_the_chat_saved_while_it_was_on_are_recorded_with_their_edits(gateway):
    repo, _, chat = project(gateway, "chosen")
    write(repo, ".gitignore", "docs/notes\n")
    write(repo, "docs/notes/diary.md", "Older")
    talk(gateway, chat, "Write before")
    configure(gateway, chat, auto_commit=True)
    talk(gateway, chat, "Write during")
    talk(gateway, chat, "Write private", auto_commit="false")
    write(repo, "docs/notes/by-hand.md", "Mine")
    write(repo, "docs/notes/todo-2.md", "Edited")
    talk(gateway, chat, "And now?")
    assert len(list(repo.glob("docs/notes/*"))) == 5
    assert on_branch(repo) == {"docs/notes/todo-2.md": "Edited"}


def test_a_file_that_takes_the_name_of_a_deleted_note_is_not_recorded(gateway):
    repo, _, chat = project(gateway, "reused")
    configure(gateway, chat, auto_commit=True)
    talk(gateway, chat, "Write milk")
    talk(gateway, chat, "Write eggs")
    (repo / "docs/notes/todo.md").unlink()
    talk(gateway, chat, "Write private", auto_commit="false")
    (repo / "docs/notes/todo-2.md").unlink()
    talk(gateway, chat, "And now?")
    write(repo, "docs/notes/todo-2.md", "Mine")
    talk(gateway, chat, "And now?")
    assert (repo / "docs/notes/todo.md").read_text() == "private"
    assert on_branch(repo) == {"docs/notes/todo.md": "milk", "docs/notes/todo-2.md": "eggs"}


def test_another_chats_notes_in_the_same_folder_are_not_recorded(gateway):
    repo, _, chat = project(gateway, "shared")
    configure(gateway, chat, auto_commit=True)
    talk(gateway, chat, "Write first")
    gateway.http.delete(f"/api/chats/{chat}").raise_for_status()
    write(repo, "docs/notes/todo.md", "Edited")
    later = gateway.open_chat("shared")
    talk(gateway, later, "Write second", auto_commit="true")
    assert on_branch(repo) == {"docs/notes/todo.md": "first", "docs/notes/todo-2.md": "second"}


async def test_switching_auto_commit_off_stops_both_and_the_pushes_under_way(gateway):
    repo, remote, chat = project(gateway, "off")
    write(remote, "hooks/pre-receive", "#!/bin/sh\necho $$ > new; mv new pid; exec sleep 600\n")
    (remote / "hooks/pre-receive").chmod(0o755)
    assert switches(configure(gateway, chat, auto_push=True)) == (True, True)
    talk(gateway, chat, "Write milk")
    await until((remote / "pid").exists)
    receiving = psutil.Process(int((remote / "pid").read_text()))
    (remote / "hooks/pre-receive").unlink()
    # Its push waits for the first.
    talk(gateway, chat, "Write eggs")

    assert switches(configure(gateway, chat, auto_commit=False)) == (False, False)
    await until(lambda: is_gone(receiving))
    talk(gateway, chat, "Write bread")
    talk(gateway, chat, "Write jam", auto_commit="false", auto_push="true")
    assert switches(configure(gateway, chat, auto_commit=True)) == (True, False)
    assert talk(gateway, chat, "And now?")["reply"] == "Fine."
    assert sorted(on_branch(repo).values()) == ["eggs", "milk"]
    assert not git(remote, "for-each-ref")

    configure(gateway, chat, auto_push=True)
    talk(gateway, chat, "And now?")
    await until(lambda: git(remote, "for-each-ref"))
    assert on_branch(remote) == on_branch(repo)


def test_stored_settings_that_are_no_longer_allowed_publish_nothing_and_block_nothing():
    stored = ChatSettings.stored({"auto_push": True, "save_path": "~/notes"})
    assert (stored.auto_commit, stored.auto_push) == (False, False)
    assert stored.changed({"auto_commit": True}).model_dump(exclude_defaults=True) == {
        "auto_commit": True,
        "save_path": "~/notes",
    }


def test_a_save_path_or_a_branch_that_cannot_be_used_is_refused_when_it_is_set(gateway):
    repo, _, chat = project(gateway, "refused")
    (repo / "away").symlink_to(gateway.home)
    for branch in ("feature", "team/plan", BRANCH):
        git(repo, "branch", branch)
    refused = [
        ("save_path", "~/notes", "no ~"),
        ("save_path", "retry.py", "a link or a file"),
        ("save_path", "retry.py/notes", "a link or a file"),
        ("save_path", "away/notes", "a link or a file"),
        ("auto_commit_branch", git(repo, "branch", "--show-current").strip(), "checked out"),
        ("auto_commit_branch", "feature", "one of your own"),
        ("auto_commit_branch", "feature/notes", "beside feature"),
        ("auto_commit_branch", "team", "beside team/plan"),
    ]
    for field, value, cause in refused:
        refusal = configure(gateway, chat, **{field: value})
        assert refusal.status_code == 422, value
        assert refusal.json()["detail"].startswith(f"{field}: ")
        assert cause in refusal.json()["detail"]
    for switch in ("auto_commit", "auto_push"):
        refusal = configure(gateway, chat, **{switch: True})
        assert (refusal.status_code, "one of your own" in refusal.json()["detail"]) == (409, True)
    defaults = ChatSettings().model_dump() | {"tts_provider": "say"}
    assert gateway.http.get(f"/api/chats/{chat}").json()["settings"] == defaults
    assert switches(configure(gateway, chat, auto_commit=True, auto_commit_branch="team/notes")) == (
        True,
        False,
    )


def test_what_cannot_be_committed_is_said(gateway):
    (gateway.home / "projects/plain").mkdir()
    chat = gateway.open_chat("plain")
    shown = gateway.http.get(f"/api/chats/{chat}").json()
    assert (shown["can_commit"], shown["can_push"]) == (False, False)
    assert "isn't in a git repository" in talk(gateway, chat, "Write milk", auto_commit="true")["reply"]
    assert (gateway.home / "projects/plain/docs/notes/todo.md").read_text() == "milk"
    for bad in ({"save_path": "../out"}, {"auto_commit_branch": "--force"}):
        assert gateway.http.patch(f"/api/chats/{chat}/settings", json=bad).status_code == 422
        assert gateway.http.post("/api/talk", data={"chat_id": chat, "text": "Hi", **bad}).is_client_error
