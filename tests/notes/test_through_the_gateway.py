import pytest

from tests.harness.gateway import Gateway
from tests.harness.repos import git, make_repo
from tests.harness.scripted_model import Answer, ScriptedModel
from tests.harness.waiting import until
from tests.notes.branches import BRANCH, on_branch, write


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
