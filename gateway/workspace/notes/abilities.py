"""Whether a project's notes can be committed and pushed."""

import functools
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from gateway.language.en import workspace as sentences
from gateway.workspace.git import Deadline, GitError, Repo
from gateway.workspace.notes.branch import Branch
from gateway.workspace.notes.pushing import choose_remote, push_urls

_TIMEOUT_S = 2
# To tell whether a branch is ours, git walks its whole history.
_BRANCH_TIMEOUT_S = 30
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
        return _inspect(folder, (config.st_dev, config.st_ino, config.st_ctime_ns, config.st_size))
    except (GitError, OSError) as error:
        return Abilities(_why_not(error), _why_not(error))


def why_not_branch(folder: Path, name: str) -> str | None:
    """Blocks. The reason why the project's repository cannot take notes on that branch, if any."""
    try:
        Branch(Repo.around(folder).reader(Deadline(_BRANCH_TIMEOUT_S)), name).check_usable()
    except (GitError, OSError) as error:
        return _why_not(error)
    return None


def _config_of(folder: Path) -> os.stat_result:
    """Most projects are the top of an ordinary repository, and then need no search for it."""
    try:
        return os.stat(f"{folder}/.git/config")  # noqa: PTH116
    except OSError:
        return (Repo.around(folder).common_dir / "config").stat()


@functools.lru_cache(maxsize=4096)
def _inspect(folder: Path, _config_version: object) -> Abilities:
    repo = Repo.around(folder)
    git = repo.reader(Deadline(_TIMEOUT_S))
    urls = _plain_urls(repo)
    if urls is None:
        urls = push_urls(git)
    try:
        choose_remote(repo, git, urls)
    except GitError as error:
        return Abilities(None, _why_not(error))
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


def _why_not(error: GitError | OSError) -> str:
    return sentences.why_not(error.cause if isinstance(error, GitError) else sentences.UNREADABLE)
