import os

import pytest

from gateway.agents.agent import Proposal
from gateway.workspace.changes import policy
from gateway.workspace.changes.policy import can_be_undone, covered_by_task, listed
from tests.harness.repos import git, make_repo

GUARDED = """
.git/config .GIT/hooks/pre-commit .g\u200cit/config sub/.git mirror.git/config .gitattributes
.husky/pre-push githooks/x hooks/x scripts/pre-commit lefthook.yml .pre-commit-config.yaml
.github/workflows/a.yml .gitlab-ci.yml Jenkinsfile azure-pipelines.yml CI/build.sh tools/action.yml
AGENTS.md src/agents.md CLAUDE.local.md ＣLAUDE.md .claude/settings.json .pi/extensions/a.ts .mcp.json
opencode.json .cursorrules rules/a.mdc .vscode/tasks.json .envrc ../other/a.py ../billing-old/a.py
""".split()  # noqa: SIM905


@pytest.fixture
def project(tmp_path):
    return make_repo(tmp_path.resolve() / "billing")


def covered(project, name, **more):
    return covered_by_task(Proposal("write", project / name, **more), project)


def test_a_task_covers_plain_files_and_nothing_that_steers_a_program(project):
    plain = [
        "retry.py",
        "new/folder/a.md",
        "src/hooks/useUser.ts",
        "agents/pi.py",
        "circle.yml.py",
        "README.md",
    ]
    assert [name for name in plain if not covered(project, name)] == []
    assert [name for name in GUARDED if covered(project, name)] == []
    assert not covered(project, "server.key", hidden=True)
    assert not covered_by_task(Proposal("command", command="ls"), project)


def test_a_guarded_file_is_guarded_under_any_other_name(project, monkeypatch):
    for folder in ("docs", "scripts", ".claude"):
        (project / folder).mkdir()
    (project / "docs/guide.md").write_text("See @style.md and @../CLAUDE.md.")
    (project / "CLAUDE.md").write_text("@docs/guide.md")
    (project.parent / "outside.txt").touch()
    os.link(project.parent / "outside.txt", project / "twin.txt")
    links = {
        "out": "..",
        "meta": ".git",
        "loop": "loop",
        "AGENTS.md": "docs/rules.md",
        ".claude/settings.json": "../shared.json",
        ".git/hooks/pre-push": "../../scripts/check.sh",
    }
    for name, target in links.items():
        (project / name).symlink_to(target)
    (project / "team.cfg").write_text("[core]\nhooksPath = scripts/on-git\n")
    git(project, "config", "include.path", "../team.cfg")
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(project / "dotfiles/pi"))
    names = [
        "out/a.py",
        "meta/config",
        "twin.txt",
        "docs/rules.md",
        "docs/RULES.md",
        "docs/guide.md",
        "team.cfg",
    ]
    names += [
        "docs/style.md",
        "shared.json",
        "scripts/check.sh",
        "scripts/on-git/x",
        "dotfiles/pi/settings.json",
    ]
    assert [name for name in names if covered(project, name)] == []
    assert covered(project, "docs/other.md")
    assert covered(project, "scripts/other.sh")


def undoable(project, name):
    path = project / name
    return can_be_undone(
        Proposal("write", path, path.read_bytes().decode() if path.exists() else None), project
    )


def test_only_what_git_could_restore_and_new_source_files_can_be_undone(project):
    def write(**files):
        for name, text in files.items():
            (project / f"{name}.py").write_text(text)

    write(dirty="old", staged="old", assumed="old", crlf="a\nb\n", forced="old")
    (project / ".gitignore").write_text("*.db\nbuild/\nlocal.py\nforced.py\n")
    (project / "1:*.py").write_text("odd")
    git(project, "add", "--force", ".")
    git(project, "commit", "-m", "More")
    write(
        dirty="new",
        staged="new",
        assumed="new",
        crlf="a\r\nb\r\n",
        untracked="new",
        intended="new",
        local="new",
    )
    (project / "app.db").write_text("rows")
    git(project, "add", "staged.py")
    git(project, "add", "--intent-to-add", "intended.py")
    git(project, "update-index", "--assume-unchanged", "assumed.py")
    make_repo(project / "vendored")
    yes = ["retry.py", "staged.py", "crlf.py", "forced.py", "1:*.py", "vendored/retry.py"]
    yes += ["new.py", "deep/er/New.TSX", "Makefile", ":(top)x.py"]
    no = ["dirty.py", "assumed.py", "untracked.py", "intended.py", "local.py", "app.db"]
    no += ["new.db", "app.db-wal", "build/new.js", "sub/local.py", "run", "node_modules/a/index.js"]
    assert [name for name in yes if not undoable(project, name)] == []
    assert [name for name in no if undoable(project, name)] == []


def test_outside_a_repository_only_new_source_files_can_be_undone(tmp_path):
    (tmp_path / "old.py").write_text("mine")
    names = ["old.py", "new.py", "app.db-wal", "venv/lib/site-packages/a.py"]
    assert [name for name in names if undoable(tmp_path.resolve(), name)] == ["new.py"]


def test_asking_git_about_a_file_runs_no_program_of_the_repositorys(project):
    (project / ".gitattributes").write_text("* filter=x\n")
    for key in ("core.fsmonitor", "filter.x.clean"):
        git(project, "config", key, f"touch {project}/ran; cat")
    (project / "retry.py").touch()
    assert undoable(project, "retry.py")
    assert undoable(project, "new.py")
    assert not (project / "ran").exists()


@pytest.fixture
def file(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.parent))
    monkeypatch.setattr(policy, "user_config_path", lambda _: project.parent)
    return project.parent / "commands.toml"


def runs(project, command):
    return listed(Proposal("command", command=command), project)


def test_only_the_exact_command_in_that_project_needs_no_approval(file, project):
    assert not runs(project, "pytest -q")
    file.write_text('"~/billing" = ["pytest -q"]\n"~/gone" = ["make"]\n')
    assert runs(project, "pytest -q")
    near = [
        "pytest",
        "pytest -q; rm x",
        "pytest -q\nrm x",
        "pytest -q x",
        "X=1 pytest -q",
        "PYTEST -q",
        "make",
    ]
    assert [command for command in near if runs(project, command)] == []
    assert not runs(make_repo(project.parent / "clones/billing"), "pytest -q")
    assert not listed(Proposal("write", project / "a", command="pytest -q"), project)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        '"{project}/" = "pytest -q"',
        "# Mine\r\n'~/billing' = [\r\n\t' pytest -q ',  # Café\r\n]\r\n",
        '" ~/link " = ["pytest -q"]\n"~/billing" = ["make"]\n',
    ],
)
def test_the_list_can_be_typed_and_saved_in_any_usual_way(file, project, text, encoding):
    (project.parent / "link").symlink_to(project)
    file.write_bytes(text.format(project=project).encode(encoding))
    assert runs(project, "pytest -q")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("“~/other” = [“make”]", "line 2"),
        ('other = ["make"]', "other is not the full path"),
        ('"~/other" = [1]', "does not have a list of commands"),
        ('"~/other" = [""]', "does not have a list of commands"),
        ('"~/billing" = ["make"]', "line 2"),
    ],
)
def test_a_broken_list_approves_nothing_and_says_why(file, project, caplog, line, reason):
    file.write_text(f'"~/billing" = ["pytest -q"]\n{line}\n')
    assert not runs(project, "pytest -q")
    assert f"{file} approves nothing" in caplog.text
    assert reason in caplog.text
