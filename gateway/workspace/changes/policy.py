"""Which changes can go ahead without the caller being asked about each one."""

import codecs
import contextlib
import functools
import itertools
import logging
import os
import re
import subprocess
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from gateway.agents.agent import Proposal
from gateway.agents.registry import agent_homes
from gateway.workspace.git import Deadline, Git, GitError, blob_id, repository_top
from gateway.workspace.secret_files import fold

log = logging.getLogger(__name__)

_ADVICE = 'Write each line like "~/Developer/billing" = ["pytest -q"], with straight quotes.'

# Any other new file may be data that a program acts on, such as a database's journal.
_SOURCE_SUFFIXES = frozenset(
    """
    py pyi js jsx mjs cjs ts tsx mts cts vue svelte astro html css scss sass less svg
    c h cc cpp cxx hh hpp m mm rs go zig nim swift java kt kts scala groovy gradle clj cs fs vb dart
    rb erb php pl pm lua r jl ex exs erl hs ml mli elm lisp el f90 asm s cu glsl wgsl sol
    sh bash zsh fish ps1 sql graphql proto tf nix cmake mk j2 jinja hbs
    md mdx rst adoc tex txt json jsonc yaml yml toml xml ini cfg
    """.split()  # noqa: SIM905
)
_SOURCE_NAMES = ("makefile", "dockerfile", "justfile", "gemfile", "rakefile", "go.mod", "readme", "license")
# Outside a repository, nothing else says that these are not the user's own code.
_INSTALLED = {"node_modules", "site-packages"}

_GUARDED_NAME = re.compile(
    "|".join(
        [
            # Git, most CI systems and most agents keep their settings under a dot.
            r"\..*|.*\.git",
            # Hooks. A plain `hooks` folder counts only at the top: `src/hooks` is React's.
            r"git[_-]?hooks|lefthook.*|prek\.toml|husky\.config\..*|hooks\.json",
            r"(pre|post|prepare)-(commit|push|merge|rebase|checkout|receive|rewrite|applypatch).*|commit-msg.*",
            # CI.
            r"ci|jenkinsfile.*|.*\.jenkinsfile",
            r"(.*[._-])?(ci|pipelines?|appveyor|cloudbuild|buildspec|codemagic|bitrise|buildkite|action)"
            r"([._-].*)?\.ya?ml|cloudbuild\.json",
            # Agents' instructions and settings.
            r"(agents?|claude|codex|conventions|crush|gemini|qwen|skill|(append_)?system|warp"
            r"|copilot-instructions|.*\.(instructions|prompt|agent))(\..*)?\.(md|txt)|.*\.mdc",
            r"(mcp|opencode|crush|claude_desktop_config)\.jsonc?",
        ]
    ),
    re.DOTALL,
)
_IMPORT = re.compile(r"(?<!\S)@(\S*[\w/])")
_MAX_LINKS_SOUGHT = 2000
_MAX_INSTRUCTION_BYTES = 2**18
_GIT_TIMEOUT_S = 5


def listed(proposal: Proposal, project: Path) -> bool:
    """Whether it is a command on the user's list. That is outside every repo, so none can add to it.

    The list is read afresh each time, and approves nothing if any part of it is wrong.
    """
    if proposal.kind != "command":
        return False
    file = user_config_path("orderwire") / "commands.toml"
    try:
        saved = file.read_bytes()
        wide = saved.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = saved.decode("utf-16" if wide else "utf-8-sig")
        lists = [(_folder(key), _commands(key, value)) for key, value in tomllib.loads(text).items()]
    except FileNotFoundError:
        return False
    except (OSError, ValueError, RuntimeError) as error:
        log.warning("%s approves nothing: %s. %s", file, error, _ADVICE)
        return False
    here = [commands for folder, commands in lists if folder.is_dir() and folder.samefile(project)]
    return any(proposal.command.strip(" \n") in commands for commands in here)


def _folder(key: str) -> Path:
    """A key is a full path and not a project's name, which any clone could have."""
    folder = Path(key.strip()).expanduser()
    if not folder.is_absolute():
        raise ValueError(f"{key} is not the full path of a project")
    return folder


def _commands(key: str, value: object) -> list[str]:
    commands: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(command, str) and command.strip() for command in commands):
        raise ValueError(f"{key} does not have a list of commands")
    return [command.strip() for command in commands]


def can_be_undone(proposal: Proposal, project: Path) -> bool:
    """Whether nothing can be lost for good: git holds the file's present text, or it is new source."""
    if not (path := proposal.path):
        return False
    try:
        # From the file's own folder, which may be in a submodule.
        folder = next(parent for parent in path.parents if parent.is_dir())
        git, name = Git(folder, Deadline(_GIT_TIMEOUT_S)), f"./{path.relative_to(folder)}"
        if proposal.before is not None:
            return _is_in_index(git, name, proposal.before.encode())
        is_source = path.suffix[1:].lower() in _SOURCE_SUFFIXES or path.name.lower() in _SOURCE_NAMES
        if not is_source or _INSTALLED.intersection(path.parts[len(project.resolve().parts) :]):
            return False
        return not repository_top(path.parent) or git.query("check-ignore", "--quiet", "--", name) is None
    except (GitError, OSError):
        return False


def _is_in_index(git: Git, name: str, content: bytes) -> bool:
    """By content, as `git status` would run the repository's filters, and overlooks "assume unchanged"."""
    if not (found := git.query("rev-parse", "--show-object-format", "--quiet", "--verify", f":0:{name}")):
        return False
    algorithm, blob = found.split()
    # Git may have checked the file out with CRLF.
    return blob in (blob_id(algorithm, content), blob_id(algorithm, content.replace(b"\r\n", b"\n")))


def covered_by_task(proposal: Proposal, project: Path) -> bool:
    """What "approve edits for this task" covers: plain project files that steer no program or agent."""
    if not proposal.path or proposal.hidden:
        return False
    root, path = _real(project), _real(proposal.path)
    if path != proposal.path or root not in path.parents:
        return False
    names = _folded(path.relative_to(root)).parts
    if names[0] == "hooks" or any(_GUARDED_NAME.fullmatch(name) for name in names):
        return False
    try:
        # A file with a second name may be any of the above, or lie outside.
        if path.exists() and path.stat().st_nlink > 1:
            return False
        places = _guarded_places(root, path)
        return not any(_folded(path).is_relative_to(_folded(_real(place))) for place in places)
    except (OSError, ValueError, RecursionError, subprocess.TimeoutExpired):
        return False


def _real(path: Path) -> Path:
    """Unlike `resolve` before Python 3.13, it does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def _folded(path: Path) -> Path:
    return Path(fold(str(path)))


def _guarded_places(root: Path, path: Path) -> Iterator[Path]:
    """Where guarded things really are, whatever they are called there."""
    places = [*agent_homes(), user_config_path("orderwire"), *_git_places(root)]
    for folder in path.parents:
        if folder.is_relative_to(root) and folder.is_dir():
            places += (entry for entry in folder.iterdir() if _GUARDED_NAME.fullmatch(fold(entry.name)))
    for place in places:
        yield place
        if place.suffix.lower() == ".md":
            yield from _imports(place, set())
        elif _real(place).is_relative_to(root):
            yield from filter(Path.is_symlink, itertools.islice(place.rglob("*"), _MAX_LINKS_SOUGHT))


def _git_places(root: Path) -> list[Path]:
    """The repository, the folder that `core.hooksPath` names, and the files that its config includes."""
    # Not through `Git`, which would hide the repository's own `core.hooksPath`.
    asked = [
        ["rev-parse", "--git-dir", "--git-common-dir", "--git-path", "hooks"],
        ["config", "--list", "--name-only", "--show-origin", "-z"],
    ]
    run = functools.partial(subprocess.run, cwd=root, capture_output=True, timeout=_GIT_TIMEOUT_S)
    folders, origins = (os.fsdecode(run(["git", *words]).stdout) for words in asked)
    files = {origin.removeprefix("file:") for origin in origins.split("\0") if origin.startswith("file:")}
    return [root / name for name in {*folders.split("\n"), *files} if name]


def _imports(instructions: Path, seen: set[Path]) -> Iterator[Path]:
    """Claude Code reads `@path` in its instructions as more of them."""
    if _real(instructions) in seen or not instructions.is_file():
        return
    seen.add(_real(instructions))
    with instructions.open(errors="replace") as file:
        names = _IMPORT.findall(file.read(_MAX_INSTRUCTION_BYTES))
    for imported in (instructions.parent / name for name in names):
        with contextlib.suppress(OSError, ValueError):
            if not imported.is_dir():
                yield imported
                yield from _imports(imported, seen)
