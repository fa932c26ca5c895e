"""Whether a project's notes can be committed and pushed."""

import functools
from dataclasses import dataclass
from pathlib import Path

from gateway.chats.notes.git import Deadline, NotesError
from gateway.chats.notes.remote import choose_remote, push_urls
from gateway.chats.notes.repo import Repo

_LIMIT_S = 2


@dataclass(frozen=True)
class Abilities:
    why_not_commit: str | None
    why_not_push: str | None


def abilities(folder: Path) -> Abilities:
    """Blocks. Git is asked again only once the repository's config has changed."""
    try:
        repo = Repo.around(folder)
        config = (repo.common_dir / "config").stat()
        return _ask_git(repo, (config.st_ino, config.st_ctime_ns, config.st_size))
    except NotesError as error:
        why_not = _sentence(error.cause)
    except OSError:
        why_not = _sentence("the repository can't be read")
    return Abilities(why_not, why_not)


@functools.lru_cache(maxsize=4096)
def _ask_git(repo: Repo, _config_version: object) -> Abilities:
    git = repo.reader(Deadline.after(_LIMIT_S))
    urls = push_urls(git)
    try:
        choose_remote(repo, git, urls)
    except NotesError as error:
        return Abilities(None, _sentence(error.cause))
    return Abilities(None, None)


def _sentence(cause: str) -> str:
    return f"{cause[0].upper()}{cause[1:]}."
