"""What git ignores is not read, apart from dependencies, notes, logs and what the user allows."""

import pytest
from platformdirs import user_config_path

from tests.tools.project import SECRET

PRIVATE = ["local_settings.py", ".mcp.json", "config/dev.yaml", "dump/users.sql", "odd/[id] *.txt"]
OPEN = [
    *("node_modules/left/index.js", ".venv/lib/site-packages/six.py", "vendor/lib.go"),
    *("docs/notes/plan.txt", "CLAUDE.md", "server.log", "dump/run.log.1"),
]
RULES = (
    "local_settings.py\n.mcp.json\nconfig/*\ndump/\nodd/\nnode_modules\n.venv\nvendor\ndocs\n*.md\n*.log\n"
)


@pytest.fixture
def use_tool(use_hosted_tool, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return use_hosted_tool


@pytest.fixture
def ignoring(repo):
    repo.commit("Start", {".gitignore": RULES})
    repo.write(dict.fromkeys(PRIVATE, f"{SECRET}\n") | dict.fromkeys(OPEN, "marker\n"))
    return repo


async def test_an_ignored_file_is_refused_by_every_way_to_it(ignoring):
    ignoring.link("harmless.log", "local_settings.py")
    ignoring.link("linked", "config")
    for path in [*PRIVATE, "harmless.log", "linked/dev.yaml"]:
        for tool in ["read_file", "grep_search", "git_blame"]:
            assert "is ignored by git" in await ignoring.use(tool, path=path, pattern="."), (tool, path)
    for path in OPEN:
        assert await ignoring.use("read_file", path=path) == "marker"

    note, found = await ignoring.lines("grep_search", pattern="marker", path="dump")
    assert note.startswith("[Not searched: 1 ignored by git in dump. The user can allow it")
    assert found == "dump/run.log.1:1: marker"
    assert (await ignoring.lines("grep_search", pattern=".", path="config"))[-1] == "No matches."
    assert ":1: marker" in await ignoring.use("grep_search", pattern="marker", path="node_modules")

    ignoring.write({"dump/schema.sql": "marker\n"})
    ignoring.git("add", "--force", "dump/schema.sql")
    assert await ignoring.use("read_file", path="dump/schema.sql") == "marker"
    assert "dump/schema.sql:1: marker" in await ignoring.use("grep_search", pattern="marker", path="dump")


async def test_a_file_that_was_committed_and_is_now_ignored_stays_out_of_history(ignoring):
    ignoring.git("add", "--force", "local_settings.py")
    ignoring.git("commit", "-m", "A slip")
    ignoring.git("rm", "--cached", "local_settings.py")
    ignoring.commit("Take it back", {"a.py": "kept\n"})

    assert "is ignored by git" in await ignoring.use("git_show", ref="HEAD~1:local_settings.py")
    assert {"[Secret files left out: 1.]", "+kept"} <= set(await ignoring.lines("git_show", ref="HEAD"))


async def test_only_the_users_own_list_allows_an_ignored_file(ignoring):
    ignoring.write({"local_settings.py": "DEBUG = True\n", "config/dev.yaml": f"password: {SECRET}\n"})
    ignoring.write({".env": SECRET, "readable.txt": f"{ignoring.path}\n"})
    listed = user_config_path("orderwire") / "readable.txt"
    refusal = await ignoring.use("read_file", path="local_settings.py")
    assert refusal.endswith(f"by adding the line {ignoring.path}/local_settings.py to {listed}.")

    ignoring.link("../alias", ignoring.path)
    ignoring.link("aimed", ".")
    lines = ["local_settings.py", "../alias/config/", ".env", "aimed"]
    listed.parent.mkdir(parents=True)
    listed.write_text("".join(f"{ignoring.path}/{line}\r\n" for line in lines) + ".mcp.json\n", "utf-8-sig")

    assert await ignoring.use("read_file", path="local_settings.py") == "DEBUG = True"
    assert await ignoring.use("read_file", path="config/dev.yaml") == "password: [masked secret]"
    assert "off limits" in await ignoring.use("read_file", path=".env")
    assert "is ignored by git" in await ignoring.use("read_file", path=".mcp.json")


async def test_each_repository_has_a_say_in_its_own_files(repo):
    repo.commit("Start", {".gitignore": "/private\n/plain\n*.local\n"})
    for name in ["private", "nested"]:
        repo.at(name).git("init")
    repo.write({"private/a.txt": SECRET, "nested/.gitignore": "*.own\n", "nested/a.own": SECRET})
    repo.write({"nested/a.local": "marker", "plain/a.local": "marker", "app/a.local": SECRET})

    for path in ["private/a.txt", "nested/a.own"]:
        assert "is ignored by git" in await repo.use("read_file", path=path)
    assert (await repo.lines("grep_search", pattern=".", path="private"))[-1] == "No matches."
    assert await repo.use("read_file", path="nested/a.local") == "marker"
    assert "is ignored by git" in await repo.at("app").use("read_file", path="a.local")
    # A project that is ignored whole is no part of the repository above it.
    assert await repo.at("plain").use("read_file", path="a.local") == "marker"
    assert await repo.at("plain").use("grep_search", pattern="marker") == "a.local:1: marker"


@pytest.mark.parametrize(
    ("damage", "reason"),
    [({".git/config": "[broken\n"}, "bad config"), ({".git/HEAD": ""}, "not a git repository")],
)
async def test_nothing_is_read_when_git_cannot_say_what_it_ignores(ignoring, damage, reason):
    ignoring.write(damage)
    for tool, path in [("read_file", "local_settings.py"), ("grep_search", "")]:
        assert f"which files git ignores. git failed: {reason}" in await ignoring.use(
            tool, path=path, pattern="."
        )


async def test_a_damaged_repository_inside_the_project_is_skipped_and_the_rest_is_searched(repo):
    repo.write({"a.txt": "marker\n", "moved/.git": "gitdir: ../gone\n", "moved/local.py": f"{SECRET}\n"})
    note, found = await repo.lines("grep_search", pattern="marker")
    assert "unreadable" in note and found == "a.txt:1: marker"
    assert "which files git ignores" in await repo.use("read_file", path="moved/local.py")


async def test_an_empty_git_folder_neither_lifts_the_rules_above_it_nor_stops_reading(ignoring):
    for project in [ignoring.at("app"), ignoring.at("../plain")]:
        (project.path / ".git").mkdir()
        project.write({"a.txt": "marker\n", "local_settings.py": f"{SECRET}\n"})
        assert await project.use("read_file", path="a.txt") == "marker"
    assert "is ignored by git" in await ignoring.at("app").use("read_file", path="local_settings.py")
