import asyncio
import http.server
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from gateway.language.errors import SpokenError
from gateway.workspace import notes
from gateway.workspace.notes import pushing
from tests.harness.repos import git
from tests.harness.waiting import until
from tests.workspace.notes.branches import BRANCH, commit, on_branch, publish, push, write


def script(path, body):
    write(path.parent, path.name, f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def laptop(tmp_path, remote):
    """The same project on another machine."""
    git(tmp_path, "clone", "--no-local", str(remote), "laptop")
    return tmp_path / "laptop"


@pytest.fixture
def ssh(tmp_path, repo, remote, users_config):
    """Makes the remote one that is reached by the user's own ssh command, which runs `body`."""

    def set_up(body):
        git(repo, "remote", "set-url", "origin", f"git@127.0.0.1:{remote}")
        command = script(tmp_path / "ssh", body)
        write(tmp_path, "work-config", f"[core]\nsshCommand = {command}\n[ssh]\nvariant = simple\n")
        users_config.write_text(f'[includeIf "gitdir:{repo}/"]\npath = work-config\n')

    return set_up


async def test_only_the_notes_are_published(repo, remote):
    git(repo, "commit", "--allow-empty", "-m", "Not ready")
    git(repo, "tag", "-a", "v1", "-m", "Not ready")
    for key, value in {"push.followTags": "true", "remote.origin.mirror": "true"}.items():
        git(repo, "config", key, value)
    before = git(remote, "for-each-ref").splitlines()
    await publish(repo)
    git(repo, "tag", "-a", "on-notes", "-m", "Private", BRANCH)
    await publish(repo, "b.md", "Call Friday.")
    assert on_branch(remote) == {"docs/notes/a.md": "Buy milk.", "docs/notes/b.md": "Call Friday."}
    assert [line for line in git(remote, "for-each-ref").splitlines() if BRANCH not in line] == before
    assert git(repo, "rev-parse", "HEAD").strip() not in git(
        remote, "cat-file", "--batch-all-objects", "--batch-check"
    )


async def test_the_users_commits_on_the_notes_branch_are_not_published(repo, remote):
    await publish(repo)
    published = git(remote, "for-each-ref")
    by_hand = git(repo, "commit-tree", "HEAD^{tree}", "-p", BRANCH, "-m", "By hand").strip()
    git(repo, "branch", "--force", BRANCH, by_hand)
    with pytest.raises(SpokenError, match="commits of yours"):
        await publish(repo, "b.md")
    merge = git(repo, "commit-tree", "HEAD^{tree}", "-p", BRANCH, "-p", "HEAD", "-m", "Merge").strip()
    git(repo, "branch", "--force", BRANCH, merge)
    with pytest.raises(SpokenError, match="one of your own"):
        await push(repo)
    assert git(remote, "for-each-ref") == published


async def test_a_branch_of_the_users_that_only_the_remote_has_is_left_alone(repo, remote, laptop):
    git(laptop, "commit", "--allow-empty", "-m", "Work")
    git(laptop, "push", "origin", f"HEAD:{BRANCH}")
    before = git(remote, "for-each-ref")
    with pytest.raises(SpokenError, match="one of your own"):
        await publish(repo)
    assert git(remote, "for-each-ref") == before


async def test_two_machines_lose_no_note_even_of_one_name(repo, remote, laptop):
    git(remote, "config", "receive.denyNonFastForwards", "true")
    await publish(repo, "todo.md", "Desk")
    await publish(laptop, "todo.md", "Laptop")
    await publish(repo, "b.md", "Desk again")
    await publish(laptop, "c.md", "Laptop again")
    assert sorted(on_branch(remote).values()) == ["Desk", "Desk again", "Laptop", "Laptop again"]
    assert [await commit(repo), await commit(laptop)] == [False, False]
    git(laptop, "fsck", "--strict")


async def test_chats_share_a_branch_and_each_publishes_only_its_own_notes(tmp_path, repo, remote, laptop):
    async def save(chat, folder, name, text):
        write(folder, f"docs/notes/{name}", text)
        await notes.commit(folder, notes.read_notes(folder, [f"docs/notes/{name}"]), BRANCH, chat)

    def ever_published():
        return git(remote, "log", "--patch", "-m", BRANCH)

    git(repo, "worktree", "add", "../other")
    await save("quiet", tmp_path / "other", "todo.md", "Private")
    await push(repo, "loud")
    assert not git(remote, "branch", "--list", BRANCH)
    await save("loud", repo, "todo.md", "Of the same name")
    await save("loud", repo, "plan.md", "First")
    await push(repo, "loud")
    await publish(laptop, "trip.md", "Laptop")
    await save("loud", repo, "plan.md", "Second")
    await push(repo, "loud")
    public = ["Laptop", "Of the same name", "Second"]
    assert sorted(on_branch(remote).values()) == public
    assert "Private" not in ever_published()
    assert sorted(on_branch(repo).values()) == sorted([*public, "Private"])

    before = git(repo, "for-each-ref"), git(remote, "for-each-ref")
    await push(repo, "loud")
    assert (git(repo, "for-each-ref"), git(remote, "for-each-ref")) == before
    assert "refs/orderwire" not in before[0]
    await push(tmp_path / "other", "quiet")
    assert on_branch(remote) == on_branch(repo)
    git(remote, "fsck", "--strict")


async def test_a_shallow_clone_carries_the_branch_on(tmp_path, repo, remote):
    await publish(repo, "a.md", "One")
    await publish(repo, "b.md", "Two")
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", remote.as_uri(), "shallow")
    await publish(repo, "c.md", "Three")
    await publish(tmp_path / "shallow", "a.md", "Four")
    assert sorted(on_branch(remote).values()) == ["Four", "One", "Three", "Two"]


async def test_a_push_that_loses_a_race_is_tried_again(repo, remote, laptop, ssh):
    write(laptop, "docs/notes/b.md", "Laptop")
    await commit(laptop)
    ssh(f'case "$2" in git-receive*) env -i git -C {laptop} push -q origin {BRANCH};; esac; exec sh -c "$2"')
    await publish(repo, "a.md", "Desk")
    assert sorted(on_branch(remote).values()) == ["Desk", "Laptop"]


async def test_a_refusal_is_spoken_and_the_next_push_makes_up_for_it(repo, remote):
    script(remote / "hooks/pre-receive", "echo Not today; exit 1")
    with pytest.raises(SpokenError, match="the remote refused them") as failure:
        await publish(repo)
    assert "Not today" in failure.value.detail
    (remote / "hooks/pre-receive").unlink()
    await push(repo)
    assert list(on_branch(remote)) == ["docs/notes/a.md"]
    # With nothing new, a remote that is out of reach is no failure.
    remote.rename(remote.with_name("moved"))
    await push(repo)
    with pytest.raises(SpokenError, match="wasn't found"):
        await publish(repo, "b.md")


async def test_nobody_is_asked_for_a_password(tmp_path, repo, monkeypatch):
    class WantsPassword(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    ran = script(tmp_path / "ask", f"touch {tmp_path}/ran")
    for name in ("GIT_ASKPASS", "SSH_ASKPASS"):
        monkeypatch.setenv(name, ran)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    git(repo, "config", "credential.helper", ran)
    with http.server.HTTPServer(("127.0.0.1", 0), WantsPassword) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        git(repo, "remote", "add", "origin", f"http://s3cret@127.0.0.1:{server.server_port}/billing")
        try:
            with pytest.raises(SpokenError, match="wants a sign-in") as failure:
                await publish(repo)
        finally:
            server.shutdown()
    assert not (tmp_path / "ran").exists()
    assert "s3cret" not in failure.value.detail


@pytest.mark.parametrize("ended_by", ["deadline", "cancelling"])
async def test_a_push_that_hangs_holds_nothing_up_and_leaves_no_process(
    tmp_path, repo, ssh, monkeypatch, ended_by
):
    ssh(f"echo $$ > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/pid; exec sleep 600")
    monkeypatch.setattr(pushing, "_TIMEOUT_S", 3 if ended_by == "deadline" else 600)
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    publishing = asyncio.create_task(publish(repo))
    await until((tmp_path / "pid").exists)
    hanging = psutil.Process(int((tmp_path / "pid").read_text()))
    if ended_by == "deadline":
        with pytest.raises(SpokenError, match="took too long"):
            await publishing
    else:
        write(repo, "docs/notes/b.md")
        assert await commit(repo)
        await asyncio.wait_for(asyncio.to_thread(repo.stat), 30)
        publishing.cancel()
    await until(
        lambda: (
            hanging.pid
            not in [p.pid for p in psutil.process_iter(["status"]) if p.info["status"] != "zombie"]
        )
    )


async def test_a_repos_hooks_filters_and_config_run_nothing(tmp_path, repo, remote, laptop, ssh):
    await publish(laptop, "b.md")
    ssh('exec sh -c "$2"')
    program = script(tmp_path / "program", f"echo $0 $@ >> {tmp_path}/ran")
    for hook in ["pre-push", "pre-commit", "post-commit", "reference-transaction", "post-index-change"]:
        (repo / ".git/hooks" / hook).symlink_to(program)
    write(repo, ".gitattributes", "* filter=x diff=x merge=x\n")
    programs = """core.fsmonitor core.sshCommand core.askPass core.gitProxy core.alternateRefsCommand
        filter.x.clean filter.x.process diff.x.textconv merge.x.driver gpg.program credential.helper
        remote.origin.receivepack remote.origin.uploadpack hook.x.command""".split()  # noqa: SIM905
    switches = {"commit.gpgSign": "true", "push.gpgSign": "true", "hook.x.event": "reference-transaction"}
    for key, value in (dict.fromkeys(programs, program) | switches).items():
        git(repo, "config", key, value)
    assert notes.abilities(repo) == notes.Abilities(None, None)
    await publish(repo)
    assert list(on_branch(remote)) == ["docs/notes/a.md", "docs/notes/b.md"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "url", ["ext::{ran}", "helper://x", "inner.git", "./inner", "file://{repo}/%69nner.git"]
)
async def test_a_repo_cannot_name_a_remote_that_is_its_own_program(tmp_path, repo, url):
    git(repo, "init", "--bare", "inner.git")
    ran = script(repo / "inner.git/hooks/pre-receive", f"touch {tmp_path}/ran")
    git(repo, "config", "protocol.allow", "always")
    git(repo, "config", f"url.{url.format(ran=ran, repo=repo)}.insteadOf", "../harmless.git")
    git(repo, "remote", "add", "origin", "../harmless.git")
    assert notes.abilities(repo).why_not_push
    with pytest.raises(SpokenError, match=r"helper program|inside the repository"):
        await publish(repo)
    assert not (tmp_path / "ran").exists()
