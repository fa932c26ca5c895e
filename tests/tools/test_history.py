import os
import re

from tests.tools.project import SECRET


def subjects(log: list[str]) -> list[str]:
    return [re.sub(r"^\w{8} \d{4}-\d\d-\d\d \d\d:\d\d Test: ", "", line) for line in log]


async def test_the_history_of_a_repo(repo):
    first = repo.commit("Add the loop", {"retry.py": "import time\nDELAY = 1\n", "é b.md": "Hello\n"})
    repo.git("tag", "-a", "v1", "-m", "First")
    repo.git("switch", "-c", "topic")
    repo.commit("Add jitter", {"jitter.py": "JITTER = 3\n"})
    repo.git("switch", "main")
    last = repo.commit("Double the delay\n\nThe server is slow.", {"retry.py": "import time\nDELAY = 2\n"})

    assert subjects(await repo.lines("git_log")) == ["Double the delay", "Add the loop"]
    assert subjects(await repo.lines("git_log", n=1)) == ["Double the delay"]
    assert subjects(await repo.lines("git_log", path="é b.md")) == ["Add the loop"]
    assert subjects(await repo.lines("git_log", ref="main..topic")) == ["Add jitter"]
    assert await repo.use("git_log", ref="main..main") == "No commits match."
    assert await repo.use("git_log", ref="nope..main") == "nope is not a branch, a tag or a commit."

    shown = await repo.lines("git_show", ref="HEAD")
    assert shown[0].startswith(f"Commit {last[:8]} by Test")
    assert {"The server is slow.", "retry.py (+1 -1)", "-DELAY = 1", "+DELAY = 2"} <= set(shown)
    assert {"é b.md (+1 -0)", "+Hello", "+DELAY = 1"} <= set(await repo.lines("git_show", ref="v1"))
    assert await repo.use("git_show_file", ref="v1", path="retry.py") == "import time\nDELAY = 1"
    assert await repo.use("git_show", ref="v1:retry.py") == "import time\nDELAY = 1"
    assert await repo.use("git_show_file", ref="v1", path="jitter.py") == "There is no file jitter.py in v1."

    between = await repo.lines("git_diff", from_ref="main", to_ref="topic")
    assert between[:3] == ["jitter.py (+1 -0)", "retry.py (+1 -1)", ""]
    assert (await repo.lines("git_diff", from_ref="main...topic"))[:2] == ["jitter.py (+1 -0)", ""]
    assert "JITTER" not in await repo.use("git_diff", from_ref="main..topic", path="retry.py")

    heading, *branches = await repo.lines("git_branch")
    assert heading == "On branch main."
    assert {line.split(",")[0] for line in branches} == {"main", "topic"}

    repo.write({"retry.py": "import time\nDELAY = 2\nTRIES = 5\n"})
    assert [
        re.sub(r" \d{4}-\d\d-\d\d", "", line) for line in await repo.lines("git_blame", path="retry.py")
    ] == [
        f"1 ({first[:8]} Test) import time",
        f"2 ({last[:8]} Test) DELAY = 2",
        "3 (uncommitted) TRIES = 5",
    ]


async def test_uncommitted_work_is_shown_and_the_index_is_left_alone(repo):
    repo.commit("Start", dict.fromkeys(["edited.py", "staged.py", "touched.py"], "old\n"))
    assert await repo.use("git_diff") == "No changes."
    repo.write({"edited.py": "edited\n", "staged.py": "staged\n", "new.py": "new\n"})
    repo.git("add", "staged.py")
    # A file whose time alone has changed is what makes `git diff` rewrite the index.
    os.utime(repo.path / "touched.py", (1, 1))
    index = (repo.path / ".git/index").read_bytes()

    diff = await repo.lines("git_diff")
    assert diff[:4] == ["new.py (new, untracked)", "edited.py (+1 -1)", "staged.py (+1 -1)", ""]
    assert {"+edited", "+staged"} <= set(diff)
    assert "touched.py" in await repo.use("tree")
    assert "old" in await repo.use("git_blame", path="touched.py")
    assert (repo.path / ".git/index").read_bytes() == index


async def test_a_repo_with_no_commits_and_then_a_large_one(repo):
    repo.write({"a.py": "staged\n"})
    repo.git("add", "a.py")
    for tool in ["git_log", "git_show", "git_show_file", "git_blame"]:
        assert await repo.use(tool, ref="HEAD", path="a.py") == "There are no commits yet."
    assert await repo.use("git_branch") == "On branch main."
    assert "+staged" in await repo.lines("git_diff")

    repo.commit("Import", {f"lib/{n}.py": f"N = {n}\n" for n in range(100, 220)})
    assert "[21 more files changed. Give a path to see them.]" in await repo.lines("git_show", ref="HEAD")
    assert "+N = 219" in await repo.lines("git_show", ref="HEAD", path="lib/219.py")


async def test_a_linked_worktree_has_its_own_branch(repo):
    repo.commit("Start", {"a.py": "one\n"})
    repo.git("worktree", "add", "-b", "side", "../linked")
    linked = repo.at("../linked")
    linked.write({"a.py": "two\n"})
    assert (await linked.lines("git_branch"))[0] == "On branch side."
    assert {"-one", "+two"} <= set(await linked.lines("git_diff"))
    assert await linked.use("list_dir") == "a.py"
    assert "off limits" in await linked.use("read_file", path=".git")


async def test_a_subfolder_shows_nothing_of_the_bigger_repo(repo):
    repo.commit(
        "Start", {"app/a.py": "one\n", "app-two/a.py": SECRET, "a.py": SECRET, ".gitignore": "*.log\n"}
    )
    repo.commit("Change both", {"app/a.py": "two\n", "a.py": f"{SECRET} again"})
    repo.commit(f"About {SECRET}", {"app-two/a.py": f"{SECRET} again"})
    repo.write({"a.py": f"{SECRET} edited", SECRET: "", "app/a.py": "three\n", "app/run.log": ""})
    app = repo.at("app")

    assert subjects(await app.lines("git_log")) == ["Change both", "Start"]
    assert "changed nothing here" in await app.use("git_show", ref="HEAD")
    assert {"a.py (+1 -1)", "+two"} <= set(await app.lines("git_show", ref="HEAD~1"))
    assert {"a.py (+1 -0)", "+one"} <= set(await app.lines("git_show", ref="HEAD~2"))
    assert (await app.lines("git_diff"))[:2] == ["a.py (+1 -1)", ""]
    assert await app.use("git_show_file", ref="HEAD", path="a.py") == "two"
    assert await app.use("git_show", ref="HEAD:a.py") == "two"
    assert await app.use("git_blame", path="a.py") == "1 (uncommitted) three"
    assert "main" in await app.use("git_branch")
    assert await app.use("list_dir") == "a.py"
    for tool in ["git_log", "git_show", "git_diff", "git_show_file"]:
        assert await app.use(tool, ref="HEAD", path="../a.py") == "../a.py is outside the project."
    for magic in [":/", ":(top)a.py", ":!a.py", "*"]:
        assert await app.use("git_log", path=magic) == "No commits match."
        assert await app.use("git_diff", path=magic) == "No changes."


async def test_a_ref_is_never_an_option(repo):
    repo.commit("Start", {"a.py": "one\n"})
    written = repo.path / "written"
    for ref in [f"--output={written}", "--all", "-p", "HEAD --all", f"HEAD..--output={written}"]:
        for tool, arguments in [
            ("git_log", {"ref": ref}),
            ("git_show", {"ref": ref}),
            ("git_show_file", {"ref": ref, "path": "a.py"}),
            ("git_diff", {"from_ref": ref}),
            ("git_diff", {"to_ref": ref}),
        ]:
            assert re.search("is not a branch|is a range", await repo.use(tool, **arguments))
    assert not written.exists()
