"""A repo's own config runs no program and widens no read. Plain git shows that each trap works."""

import pytest

from tests.tools.project import SECRET


class Trap:
    """A program that leaves a mark when it is run."""

    def __init__(self, folder):
        self.program, self._mark = str(folder / "trap"), folder / "mark"
        (folder / "trap").write_text(f"#!/bin/sh\ntouch '{self._mark}'\nexit 1\n")
        (folder / "trap").chmod(0o755)

    def sprang(self) -> bool:
        ran = self._mark.exists()
        self._mark.unlink(missing_ok=True)
        return ran


@pytest.fixture
def use_tool(use_hosted_tool):
    return use_hosted_tool


@pytest.fixture
def trap(tmp_path):
    return Trap(tmp_path)


async def check_every_tool(repo):
    assert {"-two", "+three"} <= set(await repo.lines("git_diff"))
    assert {"-one", "+two"} <= set(await repo.lines("git_show", ref="HEAD"))
    assert await repo.use("git_show_file", ref="HEAD", path="a.txt") == "two"
    assert await repo.use("git_blame", path="a.txt") == "1 (uncommitted) three"
    assert (await repo.use("git_blame", path="b.txt")).endswith("Test) same")
    assert "Test: Second" in await repo.use("git_log")
    assert "On branch main." in await repo.use("git_branch")
    assert await repo.use("grep_search", pattern="three|marker") == "a.txt:1: three"


@pytest.fixture
def edited(repo):
    repo.commit("First", {"a.txt": "one\n", "b.txt": "same\n"})
    repo.commit("Second", {"a.txt": "two\n"})
    repo.write({"a.txt": "three\n"})
    return repo


async def test_no_configured_program_runs(edited, trap):
    head = edited.git("cat-file", "commit", "HEAD")
    signed = head.replace(
        "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n"
    )
    edited.git("update-ref", "HEAD", edited.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=signed))
    edited.write({".git/info/attributes": "*.txt diff=own filter=a=b.c\n"})
    edited.git("config", "log.showSignature", "true")
    edited.git("config", "include.path", "included")
    (edited.path / ".git/hooks").mkdir(exist_ok=True)
    edited.link(".git/hooks/post-index-change", trap.program)
    commands = {
        "diff.external": ["diff", "HEAD~1", "HEAD"],
        "diff.own.command": ["diff", "HEAD~1", "HEAD"],
        "diff.own.textconv": ["show"],
        "filter.a=b.c.clean": ["diff"],
        "filter.a=b.c.smudge": ["cat-file", "--filters", "HEAD:a.txt"],
        "filter.a=b.c.process": ["diff"],
        "core.fsmonitor": ["ls-files", "--others"],
        "gpg.program": ["log"],
    }
    for key, command in commands.items():
        edited.git("config", "--file", ".git/included", key, trap.program)
        edited.git(*command, check=False)
        assert trap.sprang(), key
        (edited.path / ".git/included").unlink()

    edited.git("config", "filter.a=b.c.required", "true")
    for key in [*commands, "core.pager"]:
        edited.git("config", "--file", ".git/included", key, trap.program)
    await check_every_tool(edited)
    assert not trap.sprang()

    # A name that is not UTF-8 cannot be handed back to git to turn the filter off.
    edited.write({".git/included": b'[filter "\xff"]\nclean = ' + trap.program.encode()})
    edited.write({".git/info/attributes": b"*.txt filter=\xff\n"})
    assert "cannot be turned off" in await edited.use("git_diff")
    assert not trap.sprang()


async def test_no_setting_widens_reads(edited, monkeypatch):
    outside = edited.at("../outside")
    outside.write({"a.txt": f"{SECRET}\n", "mailmap": f"{SECRET} <test@example.com>\n"})
    edited.git("config", "mailmap.file", str(outside.path / "mailmap"))
    assert SECRET in edited.git("blame", "b.txt")
    edited.git("config", "blame.ignoreRevsFile", str(outside.path / "private.txt"))
    edited.git("config", "core.worktree", str(outside.path))
    assert SECRET in edited.git("diff")
    outside.git("init")
    outside.commit(SECRET)
    monkeypatch.setenv("GIT_DIR", str(outside.path / ".git"))
    await check_every_tool(edited)


async def test_a_broken_git_folder_does_not_open_the_repo_above(repo):
    repo.commit("Start", {"a.txt": SECRET, "app/a.txt": "inside\n"})
    (repo.path / "app/.git").mkdir()
    app = repo.at("app")
    assert "not a git repository" in await app.use("git_show_file", ref="HEAD", path="a.txt")
    assert await app.use("list_dir") == "a.txt"


async def test_git_does_not_run_inside_a_submodule(repo, trap):
    sub = repo.at("sub")
    sub.git("init")
    sub.commit("Start", {"a.txt": "one\n", ".env": "A=1\n"})
    repo.commit("Add the submodule")
    sub.commit("Change", {".env": SECRET})
    repo.commit("Move the submodule on")
    repo.git("config", "diff.submodule", "diff")
    assert SECRET in repo.git("show")
    sub.git("config", "filter.own.clean", trap.program)
    sub.write({".gitattributes": "* filter=own\n", "a.txt": "two\n"})

    assert "+Subproject commit" in await repo.use("git_show", ref="HEAD")
    assert await repo.use("git_diff") == "No changes."
    assert await repo.lines("grep_search", pattern="two|marker") == [
        "[Not searched: 1 off limits.]",
        "sub/a.txt:1: two",
    ]
    assert not trap.sprang()
    repo.git("diff")
    assert trap.sprang()


async def test_a_missing_object_is_not_fetched(edited, trap):
    blob = edited.git("rev-parse", "HEAD:a.txt")
    (edited.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    edited.git("config", "remote.origin.url", str(edited.path.parent / "outside"))
    edited.git("config", "remote.origin.promisor", "true")
    edited.git("config", "remote.origin.uploadpack", trap.program)

    assert "git failed" in await edited.use("git_show", ref="HEAD")
    assert "git failed" in await edited.use("git_blame", path="a.txt")
    assert "no file" in await edited.use("git_show_file", ref="HEAD", path="a.txt")
    assert not trap.sprang()
    edited.git("show", check=False)
    assert trap.sprang()
