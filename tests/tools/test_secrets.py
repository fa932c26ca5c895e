import pytest
from platformdirs import user_cache_path, user_config_path, user_data_path

from tests.tools.project import SECRET

SECRETS = [
    *(".env", ".env.local", ".env.example.local", "api/.env.production", "prod.env", ".envrc", ".env~"),
    *("upper/.ENV", "tls/server.key", "tls/server.key.bak", "tls/Server.PEM", "id_ed25519", "deploy_key"),
    *(".ssh/config", ".aws/config", ".npmrc", ".netrc", ".git-credentials", "credentials.json"),
    *("config/secrets.yml", "secrets/db.txt", "client_secret_1.json", "prod.tfvars", "mirror.git/config"),
    *("secrets/db_password", "gcp/credentials", "terraform.tfstate.1700000000.backup", ".secrets/keys.py"),
    *("folded/ſecrets.yml", "folded/.e\u200cnv", "odd/line\nbreak.pem"),
]
HARMLESS = [
    ".env.example",
    ".gitignore",
    "environment.py",
    "id_ed25519.pub",
    "secrets.example.yml",
    "secrets.py",
]


@pytest.fixture
def use_tool(use_hosted_tool):
    return use_hosted_tool


async def test_one_rule_holds_for_every_tool(repo):
    repo.commit("Start", dict.fromkeys(SECRETS, f"{SECRET}\n") | dict.fromkeys(HARMLESS, "plain marker\n"))
    repo.git("config", "remote.origin.url", SECRET)
    repo.write({".env": f"{SECRET} edited\n", ".env.untracked": SECRET})
    repo.link("settings.txt", ".env")
    repo.link("meta", ".git")

    for path in [
        *SECRETS[:-1],
        ".env.untracked",
        ".git/config",
        ".GIT/config",
        "settings.txt",
        "meta/config",
    ]:
        assert "off limits" in await repo.use("read_file", path=path), path
    for tool in [
        "grep_search",
        "list_dir",
        "tree",
        "git_log",
        "git_show",
        "git_blame",
        "git_diff",
        "git_show_file",
    ]:
        for path in ["api/../.env", ".ssh/", ".git"]:
            assert "off limits" in await repo.use(tool, path=path, ref="HEAD", pattern="."), (tool, path)
    assert "off limits" in await repo.use("git_blame", path="settings.txt")
    assert await repo.use("read_file", path=".env.example") == "plain marker"

    # Also the untracked file and the two links.
    skipped = f"[Not searched: {len(SECRETS) + 3} off limits.]"
    assert await repo.lines("grep_search", pattern="marker") == [
        skipped,
        *(f"{name}:1: plain marker" for name in HARMLESS),
    ]
    note, *globbed = await repo.lines("glob_find", pattern="**")
    assert note == skipped
    for listing in [globbed, await repo.lines("tree", depth=9)]:
        assert [name for name in listing if not name.endswith("/")] == HARMLESS
    shown = await repo.lines("git_show", ref="HEAD")
    assert shown.count("+plain marker") == len(HARMLESS)
    assert f"[Secret files left out: {len(SECRETS)}.]" in shown
    assert ".env" not in await repo.use("git_diff")


async def test_a_secret_cannot_be_reached_by_its_object(repo):
    repo.commit("Leak", {".env": f"{SECRET}\n", ".ssh/config": SECRET, "a.py": "one\n"})
    blob, tree = repo.git("rev-parse", "HEAD:.env", "HEAD:.ssh").split()
    repo.git("tag", "light", blob)
    repo.git("tag", "-a", "heavy", "-m", "A blob", blob)
    repo.git("replace", repo.git("rev-parse", "HEAD:a.py"), blob)

    for ref in [blob, blob[:8], tree, "light", "heavy", "heavy^{}", "HEAD^{tree}", ":.env", ":0:.env"]:
        for tool, arguments in [
            ("git_show", {"ref": ref}),
            ("git_log", {"ref": ref}),
            ("git_show_file", {"ref": ref, "path": "config"}),
            ("git_diff", {"from_ref": ref, "to_ref": "HEAD"}),
        ]:
            assert "is not a branch" in await repo.use(tool, **arguments), (tool, ref)
    assert "off limits" in await repo.use("git_show", ref="HEAD:.env")
    assert "is not a branch" in await repo.use("git_show_file", ref="HEAD:.ssh", path="config")
    assert "is not a branch" in await repo.use("git_diff", from_ref="HEAD:a.py", to_ref="HEAD:.env")
    assert await repo.use("git_show_file", ref="HEAD", path="a.py") == "one"


async def test_diffs_follow_a_secret_through_history(repo):
    async def shows_only_the_code(ref: str, line: str) -> None:
        for shown in [
            await repo.lines("git_show", ref=ref),
            await repo.lines("git_diff", from_ref=f"{ref}~1", to_ref=ref),
        ]:
            assert line in shown
            assert any(each.startswith("[Secret files left out") for each in shown)

    env = "".join(f"KEY_{n}={SECRET}\n" for n in range(9))
    repo.commit("Start", {".env": env, "conf": "a file\n"})

    repo.write({"copy.txt": env + "EDITED=1\n"})
    repo.git("add", "copy.txt")
    assert await repo.use("git_diff") == "[Secret files left out: 1.]"
    await shows_only_the_code(repo.commit("Copy", {"a.py": "copied\n"}), "+copied")
    assert "left out" in await repo.use("git_show", ref="HEAD", path="copy.txt")

    repo.git("rm", "copy.txt")
    repo.git("commit", "-m", "Tidy")
    repo.git("mv", ".env", "moved.txt")
    await shows_only_the_code(repo.commit("Rename", {"a.py": "renamed\n"}), "+renamed")

    (repo.path / "conf").unlink()
    await shows_only_the_code(repo.commit("File to folder", {"conf/.env": f"A={SECRET}\n"}), "-a file")

    repo.git("switch", "-c", "topic")
    repo.commit("Topic", {"conf/.env": f"B={SECRET}\n", "a.py": "merged\n"})
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "topic", "-m", "Merge")
    await shows_only_the_code("HEAD", "+merged")

    repo.write(
        {"conf/.env": f"C={SECRET}\n", "a.py": "stashed\n", "new.pem": SECRET, "new.py": "untracked\n"}
    )
    repo.git("stash", "--include-untracked")
    await shows_only_the_code("stash@{0}", "+stashed")
    assert "+untracked" in await repo.lines("git_show", ref="stash^3")

    repo.git("rm", "conf/.env")
    await shows_only_the_code(repo.commit("Remove", {"a.py": "removed\n"}), "+removed")


async def test_a_folder_named_for_secrets_shows_its_source_and_nothing_else(repo):
    source = ["app/credentials/aws/provider.go", "app/credentials/store.py", "secrets/index.ts"]
    others = ["app/credentials/aws/prod.json", "secrets/db_password", "secrets/export.sh"]
    repo.commit("A file", {"secrets": SECRET})
    (repo.path / "secrets").unlink()
    repo.commit("A folder", dict.fromkeys(source, "marker\n") | dict.fromkeys(others, SECRET))

    assert await repo.lines("grep_search", pattern="marker") == [
        "[Not searched: 3 off limits.]",
        *(f"{path}:1: marker" for path in source),
    ]
    assert await repo.lines("tree", path="app/credentials") == ["aws/", "  provider.go", "store.py"]
    assert await repo.use("read_file", path="secrets/index.ts") == "marker"
    assert (await repo.lines("git_show", ref="HEAD")).count("+marker") == len(source)
    for path in others:
        assert "off limits" in await repo.use("read_file", path=path)
    assert "off limits" in await repo.use("git_show_file", ref="HEAD~1", path="secrets")


async def test_orderwires_folders_and_the_agents_logins_are_never_read(repo, monkeypatch):
    """The project is a repository of dot files, into which links and variables lead from the home folder."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(user_cache_path()))
    home = repo.at("../home")
    for name in [".config", ".local", "Library", ".claude", ".codex"]:
        home.link(name, repo.at(name).path)
    monkeypatch.setenv("HOME", str(home.path))
    for name in ["XDG_CONFIG_HOME", "XDG_DATA_HOME"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(repo.path / "work-claude"))
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(repo.path / "linked-pi"))
    own = [user_config_path("orderwire") / "config.toml", user_data_path("orderwire") / "token"]
    private = [str(path.relative_to(home.path)) for path in own] + [
        *("moved/state/token", "moved/state/sessions/one.jsonl", "work-claude/history.jsonl"),
        *("dotfiles/pi/notes.md", ".claude/settings.json", ".claude.json", ".codex/history.jsonl"),
    ]
    repo.link("linked-pi", "dotfiles/pi")
    repo.link("shortcut.txt", "moved/state/token")
    plain = {"moved/state/orderwire.db": "", "app/.claude/settings.json": "marker\n"}
    repo.commit("Everything", dict.fromkeys(private, f"{SECRET}\n") | plain)
    repo.write({"moved/state/untracked": SECRET, "moved/state/token": f"{SECRET} edited\n"})

    for path in [*private, "shortcut.txt", "linked-pi/notes.md"]:
        assert "off limits" in await repo.use("read_file", path=path), path
    for path in private:
        assert "off limits" in await repo.use("git_show_file", ref="HEAD", path=path), path
    assert (await repo.lines("grep_search", pattern="marker"))[1:] == ["app/.claude/settings.json:1: marker"]
    assert "+marker" in await repo.lines("git_show", ref="HEAD")
    for listing in [await repo.use("tree", depth=9), await repo.use("git_diff")]:
        assert "state" not in listing
    assert "off limits" in await repo.at("moved/state/sessions").use("grep_search", pattern=".")
