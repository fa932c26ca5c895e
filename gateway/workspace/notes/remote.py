"""Where the notes are pushed to."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from gateway.workspace.git import Git, GitError
from gateway.workspace.notes.repo import Repo

PROTOCOLS = ("file", "git", "http", "https", "ssh")


@dataclass(frozen=True)
class Remote:
    name: str
    url: str


def push_urls(git: Git) -> dict[str, str]:
    listed = re.findall(r"^(.+?)\t(.+) \(push\)$", git("remote", "--verbose"), re.MULTILINE)
    # Of a remote's several addresses, the first counts.
    return dict(reversed(listed))


def choose_remote(repo: Repo, git: Git, urls: dict[str, str]) -> Remote:
    if not urls:
        raise GitError("the repository has no remote")
    name = next(iter(urls)) if len(urls) == 1 else git.ask("config", "remote.pushDefault") or "origin"
    if name not in urls:
        raise GitError("the repository has several remotes, and none is origin or the default for pushes")
    return Remote(name, _checked(repo, urls[name]))


def _checked(repo: Repo, url: str) -> str:
    """The forms are those of "GIT URLS" in git-push(1)."""
    scheme = re.match(r"([\w+.-]*)(://|::)", url)
    if url.startswith("-") or (scheme and (scheme[2] == "::" or scheme[1] not in PROTOCOLS)):
        raise GitError("the remote's address needs a helper program, which I don't run")
    if scheme and scheme[1] == "file":
        url = "/" + unquote(url.removeprefix("file://")).partition("/")[2].partition("\0")[0]
    elif re.match(r"[^/]*:", url):
        return url
    path = os.path.realpath(repo.top / os.path.expanduser(url))  # noqa: PTH111 (Path's raises for ~nobody)
    # A push to a folder runs that folder's hooks, and git also tries the name with ".git" added.
    for tried in (path, f"{path}.git"):
        if any(Path(os.path.realpath(tried)).is_relative_to(own) for own in (repo.top, repo.common_dir)):
            raise GitError("the remote is a folder inside the repository itself")
    return path
