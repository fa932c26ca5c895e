"""Whether a project's notes can be committed and pushed."""

import functools
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from gateway.workspace.git import Deadline, GitError
from gateway.workspace.notes.branch import Branch
from gateway.workspace.notes.remote import choose_remote, push_urls
from gateway.workspace.notes.repo import Repo

_LIMIT_S = 2
# Telling whose a branch is walks its whole history.
_BRANCH_LIMIT_S = 30
# What `git init` and `git clone` write: no includes, rewritten addresses, extensions, quotes or comments.
_PLAIN_CONFIG = re.compile(
    r'(\[(core|user|(remote|branch) "[\w./-]+")\]\n(\t(?!pushurl)[a-z]+ = [^\s"\\#;]+( [^\s"\\#;]+)*\n)*)+'
)
_REMOTE = re.compile(r'^\[remote "(.+)"\]\n(?:\t.*\n)*?\turl = (.+)', re.MULTILINE)
_PLAIN_CONFIG_BYTES = 64_000


@dataclass(frozen=True)
class Abilities:
    why_not_commit: str | None
    why_not_push: str | None


def abilities(folder: Path) -> Abilities:
    """Blocks. It looks again only once the repository's config has changed."""
    try:
        config = _config_of(folder)
        return _look(folder, (config.st_dev, config.st_ino, config.st_ctime_ns, config.st_size))
    except GitError as error:
        why_not = _sentence(error.cause)
    except OSError:
        why_not = _sentence("the repository can't be read")
    return Abilities(why_not, why_not)


def why_not_branch(folder: Path, name: str) -> str | None:
    """Blocks. A sentence, where the project's repository cannot take notes on that branch."""
    try:
        Branch(Repo.around(folder).reader(Deadline.after(_BRANCH_LIMIT_S)), name).check_usable()
    except GitError as error:
        return _sentence(error.cause)
    except OSError:
        return _sentence("the repository can't be read")
    return None


def _config_of(folder: Path) -> os.stat_result:
    """Most projects are the top of an ordinary repository, and then need no search for it."""
    try:
        return os.stat(f"{folder}/.git/config")  # noqa: PTH116
    except OSError:
        return (Repo.around(folder).common_dir / "config").stat()


@functools.lru_cache(maxsize=4096)
def _look(folder: Path, _config_version: object) -> Abilities:
    repo = Repo.around(folder)
    git = repo.reader(Deadline.after(_LIMIT_S))
    urls = _plain_urls(repo)
    if urls is None:
        urls = push_urls(git)
    try:
        choose_remote(repo, git, urls)
    except GitError as error:
        return Abilities(None, _sentence(error.cause))
    return Abilities(None, None)


def _plain_urls(repo: Repo) -> dict[str, str] | None:
    """None where git has to be asked. Starting it for each of a thousand repositories takes seconds."""
    config = repo.common_dir / "config"
    is_own = all(path.stat().st_uid == os.geteuid() for path in (repo.top, repo.git_dir))
    if not (is_own and _has_git() and config.is_file() and (repo.git_dir / "HEAD").is_file()):
        return None
    with config.open(errors="replace") as file:
        text = file.read(_PLAIN_CONFIG_BYTES)
    is_plain = len(text) < _PLAIN_CONFIG_BYTES and _PLAIN_CONFIG.fullmatch(text)
    return dict(reversed(_REMOTE.findall(text))) if is_plain else None


@functools.cache
def _has_git() -> bool:
    return bool(shutil.which("git"))


def _sentence(cause: str) -> str:
    return f"{cause[0].upper()}{cause[1:]}."
