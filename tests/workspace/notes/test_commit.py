import asyncio
import os
import subprocess

import pytest

from gateway.language.errors import SpokenError
from gateway.workspace import notes
from tests.harness.repos import git
from tests.workspace.notes.branches import BRANCH, commit, on_branch, write


async def test_only_the_save_path_is_recorded_and_the_users_work_is_untouched(repo):
    write(repo, "staged.md")
    git(repo, "add", "staged.md")
    write(repo, "retry.py", "DELAY_S = 9\n")
    write(repo, "docs/notes/a.md")

    def users_side():
        files = [(repo / ".git" / name).read_bytes() for name in ("index", "HEAD", "logs/HEAD", "config")]
        return files, git(repo, "--no-optional-locks", "status", "--porcelain=2", "--branch")

    before = users_side()
    assert await commit(repo)
    assert on_branch(repo) == {"docs/notes/a.md": "Buy milk."}
    assert users_side() == before
    assert subprocess.run(["git", "merge-base", "HEAD", BRANCH], cwd=repo).returncode == 1
    assert not await commit(repo)
    assert git(repo, "rev-list", "--count", BRANCH) == "1\n"
    git(repo, "fsck", "--strict")


async def test_no_notes_make_no_branch(repo):
    assert not await commit(repo)
    assert not git(repo, "branch", "--list", BRANCH)


async def test_an_edit_is_recorded_and_an_earlier_save_path_is_kept(repo):
    write(repo, "docs/notes/a.md")
    await commit(repo)
    write(repo, "docs/notes/a.md", "Buy oat milk.")
    await commit(repo)
    (repo / "docs/notes/a.md").unlink()
    write(repo, 'my [notes]/deep/"é"\n.txt', "Call Friday.")
    await commit(repo, "my [notes]")
    assert on_branch(repo) == {
        "docs/notes/a.md": "Buy oat milk.",
        'my [notes]/deep/"é"\n.txt': "Call Friday.",
    }


async def test_the_author_is_the_user_once_git_knows_one(repo, users_config):
    write(repo, "docs/notes/a.md")
    await commit(repo)
    users_config.write_text("[user]\nname = Test\nemail = test@example.com\n[commit]\ngpgSign = true\n")
    write(repo, "docs/notes/b.md")
    await commit(repo)
    assert git(repo, "log", "--format=%an", BRANCH).split() == ["Test", "Orderwire"]


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
async def test_an_ignored_save_path_in_a_subfolder_of_a_repo_with_no_commits(tmp_path, algorithm):
    git(tmp_path, "init", f"--object-format={algorithm}", "mono")
    write(tmp_path, "mono/.gitignore", "docs\n")
    write(tmp_path, "mono/apps/billing/docs/notes/a.md")
    assert await commit(tmp_path / "mono/apps/billing")
    assert on_branch(tmp_path / "mono") == {"apps/billing/docs/notes/a.md": "Buy milk."}
    assert git(tmp_path / "mono", "for-each-ref", "--format=%(refname:short)") == f"{BRANCH}\n"


async def test_worktrees_share_the_branch_and_keep_both_notes_of_one_name(tmp_path, repo):
    git(repo, "worktree", "add", "../other")
    write(repo, "docs/notes/a.md", "One")
    write(tmp_path, "other/docs/notes/a.md", "Two")
    assert await asyncio.gather(commit(repo), commit(tmp_path / "other")) == [True, True]
    assert sorted(on_branch(repo).values()) == ["One", "Two"]
    assert await asyncio.gather(commit(repo), commit(tmp_path / "other")) == [False, False]


async def test_what_has_taken_a_notes_place_is_left_out(tmp_path, repo):
    write(tmp_path, "outside/private.md", "hunter2")
    write(repo, "docs/notes/huge.md", "x" * (2**20 + 1))
    (repo / "docs/notes/file.md").symlink_to(tmp_path / "outside/private.md")
    (repo / "docs/notes/folder").symlink_to(tmp_path / "outside")
    os.mkfifo(repo / "docs/notes/pipe.md")
    write(repo, "docs/notes/a.md")
    await commit(repo)
    assert on_branch(repo) == {"docs/notes/a.md": "Buy milk."}
    assert notes.read_notes(repo, ["docs/notes/folder/private.md", "gone/a.md"]) == {}


async def test_the_users_own_branches_are_refused(repo):
    write(repo, "docs/notes/a.md")
    git(repo, "branch", "feature")
    git(repo, "update-ref", "refs/remotes/origin/release", "HEAD")
    git(repo, "symbolic-ref", "refs/heads/alias", "refs/heads/unborn")
    before = git(repo, "for-each-ref")
    for branch in ("feature", "release", "alias"):
        with pytest.raises(SpokenError, match="one of your own"):
            await commit(repo, branch=branch)
    with pytest.raises(SpokenError, match="can't write to the notes branch"):
        await commit(repo, branch="feature/notes")
    assert git(repo, "for-each-ref") == before


async def test_a_branch_that_is_checked_out_anywhere_is_refused(tmp_path, repo):
    write(repo, "docs/notes/a.md")
    await commit(repo)
    git(repo, "worktree", "add", "../reading", BRANCH)
    with pytest.raises(SpokenError, match="checked out"):
        await commit(repo)
    git(tmp_path, "init", "--initial-branch=main", "new")
    write(tmp_path, "new/docs/notes/a.md")
    with pytest.raises(SpokenError, match="checked out"):
        await commit(tmp_path / "new", branch="main")


async def test_git_variables_of_the_gateway_do_not_redirect_it(tmp_path, repo, monkeypatch):
    git(tmp_path, "init", "other")
    write(repo, "docs/notes/a.md")
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DIR", str(tmp_path / "other/.git"))
        await commit(repo)
    assert list(on_branch(repo)) == ["docs/notes/a.md"]


async def test_abilities_follow_the_repo(tmp_path):
    project = tmp_path / "plain"
    assert "gone" in notes.abilities(project).why_not_commit
    project.mkdir()
    assert "isn't in a git repository" in notes.abilities(project).why_not_push
    with pytest.raises(SpokenError, match="isn't in a git repository"):
        await commit(project)
    git(project, "init")
    assert notes.abilities(project) == notes.Abilities(None, "The repository has no remote.")
    git(project, "remote", "add", "fork", "../fork.git")
    assert notes.abilities(project) == notes.Abilities(None, None)
    git(project, "remote", "add", "upstream", "../upstream.git")
    assert "several remotes" in notes.abilities(project).why_not_push
    git(project, "config", "remote.pushDefault", "fork")
    assert notes.abilities(project) == notes.Abilities(None, None)
    (project / ".git/config").write_text("[broken")
    assert "damaged" in notes.abilities(project).why_not_commit


def test_an_ordinary_clone_is_judged_without_starting_git(tmp_path, repo, monkeypatch):
    git(tmp_path, "clone", str(repo), "clone")
    with monkeypatch.context() as patch:
        patch.delattr(subprocess, "Popen")
        assert notes.abilities(tmp_path / "clone") == notes.Abilities(None, None)
        assert "no remote" in notes.abilities(repo).why_not_push
    git(tmp_path / "clone", "config", "remote.origin.pushurl", "helper://x")
    assert "helper program" in notes.abilities(tmp_path / "clone").why_not_push
    write(tmp_path, "more", '[remote "origin"]\nurl = ../remote.git\n')
    git(repo, "config", "include.path", str(tmp_path / "more"))
    assert notes.abilities(repo) == notes.Abilities(None, None)
