"""What "approve edits for this task" covers: plain files of the project that steer no program or agent."""

import contextlib
import itertools
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_config_path

from gateway.agents.agent import Proposal
from gateway.agents.homes import claude_home, pi_home
from gateway.workspace.secret_files import fold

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


def covered_by_task(proposal: Proposal, project: Path) -> bool:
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
    places = [pi_home(), claude_home(), user_config_path("orderwire"), *_git_places(root)]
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
    asked = [
        ["rev-parse", "--git-dir", "--git-common-dir", "--git-path", "hooks"],
        ["config", "--list", "--name-only", "--show-origin", "-z"],
    ]
    folders, origins = (
        os.fsdecode(
            subprocess.run(["git", *words], cwd=root, capture_output=True, timeout=_GIT_TIMEOUT_S).stdout
        )
        for words in asked
    )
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
