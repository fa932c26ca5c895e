"""Publishes a chat's notes from the side branch.

A repository's config has dozens of ways to run a program during a push, or to add refs to it. So the
remote is reached from an empty repository that borrows the objects and has only the user's own settings.
"""

import os
import re
import tempfile
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from gateway.language.en import workspace as sentences
from gateway.workspace.git import Deadline, Git, GitError, Repo, run_in_thread
from gateway.workspace.notes.branch import Branch, changes

_TIMEOUT_S = 30
# Another machine can push between our look at the remote and our push.
_TRIES = 3
_PROTOCOLS = ("file", "git", "http", "https", "ssh")


async def push(folder: Path, branch: str, chat: str) -> None:
    """Does not touch the network when the remote is known to have every note of the chat's."""
    await run_in_thread(sentences.PUSH, _TIMEOUT_S, partial(_push, folder, branch, chat))


def _push(folder: Path, name: str, chat: str, deadline: Deadline) -> None:
    repo = Repo.around(folder)
    git = repo.writer(deadline)
    remote, url = choose_remote(repo, git, push_urls(git))
    branch = Branch(git, name)
    tracking = f"refs/remotes/{remote}/{name}"
    ours, known = branch.tip(), git.query("rev-parse", "--quiet", "--verify", tracking)
    if not ours or not branch.new_notes(chat, ours, known):
        return
    with tempfile.TemporaryDirectory(prefix="orderwire-push-") as scratch:
        isolated = _isolated_git(repo, git, Path(scratch))
        for tries_left in reversed(range(_TRIES)):
            theirs = _fetch(isolated, git, url, branch)
            with repo.branch_lock:
                ours = _join(git, branch, theirs)
            tip = _to_publish(branch, chat, ours, theirs)
            try:
                isolated("push", "--quiet", "--no-signed", "--", url, f"{tip}:{branch.ref}")
                break
            except GitError:
                if not tries_left or _remote_tip(isolated, url, branch) == theirs:
                    raise
    if tip != ours:
        with repo.branch_lock:
            _join(git, branch, tip)
    git("update-ref", "--no-deref", tracking, tip)


def _to_publish(branch: Branch, chat: str, ours: str, theirs: str | None) -> str:
    """A push takes history along. Where that holds another chat's notes, this one's get a new commit."""
    if not branch.others_saved(chat, ours, theirs):
        return ours
    notes = branch.new_notes(chat, ours, theirs)
    return theirs if theirs and not notes else branch.save_aside(chat, theirs, notes)


def _isolated_git(repo: Repo, git: Git, folder: Path) -> Git:
    variables = {
        "GIT_DIR": str(folder),
        "GIT_ALLOW_PROTOCOL": ":".join(_PROTOCOLS),
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    algorithm = git("rev-parse", "--show-object-format")
    Git(folder, git.deadline, variables)("init", "--bare", "--template=", f"--object-format={algorithm}")
    (folder / "objects/info/alternates").write_bytes(os.fsencode(repo.common_dir / "objects"))
    # The address has been rewritten once already.
    settings = [(key, value) for key, value in repo.users_settings(git.deadline) if key[:4] != "url."]
    return Git(folder, git.deadline, variables | {"GIT_CONFIG_GLOBAL": os.devnull}, settings)


def _remote_tip(isolated: Git, url: str, branch: Branch) -> str | None:
    listed = (line.partition("\t") for line in isolated("ls-remote", "--", url, branch.ref).split("\n"))
    return next((commit for commit, _, ref in listed if ref == branch.ref), None)


def _fetch(isolated: Git, git: Git, url: str, branch: Branch) -> str | None:
    """The remote's tip, with its history brought into the repository."""
    if not (theirs := _remote_tip(isolated, url, branch)):
        return None
    if not isolated.query("rev-parse", "--quiet", "--verify", f"{theirs}^{{commit}}"):
        isolated("fetch", "--quiet", "--no-tags", "--", url, branch.ref)
        theirs = isolated("rev-parse", "FETCH_HEAD")
        Branch(isolated, branch.name).check_ours(theirs)
        pack = isolated.output("pack-objects", "--revs", "--local", "--stdout", given=f"{theirs}\n".encode())
        git("unpack-objects", "-q", given=pack)
    branch.check_ours(theirs)
    return theirs


def _join(git: Git, branch: Branch, theirs: str | None) -> str:
    """Moves the branch so that it holds the remote's notes too, and gives its tip."""
    if not (ours := branch.tip()):
        raise GitError(sentences.BRANCH_GONE)
    if not branch.all_ours(ours, *([f"^{theirs}"] if theirs else [])):
        advice = f"Push {branch.name} yourself, or choose another branch."
        raise GitError(sentences.UNPUBLISHED_COMMITS, advice)
    base = git.query("merge-base", ours, theirs) if theirs else None
    if not theirs or base == theirs:
        return ours
    if base == ours:
        git("update-ref", "--no-deref", branch.ref, theirs, ours)
        return theirs
    return branch.join(theirs, ours, changes(branch.tree(base), branch.tree(ours), branch.tree(theirs)))


def push_urls(git: Git) -> dict[str, str]:
    listed = re.findall(r"^(.+?)\t(.+) \(push\)$", git("remote", "--verbose"), re.MULTILINE)
    # Of a remote's several addresses, the first counts.
    return dict(reversed(listed))


def choose_remote(repo: Repo, git: Git, urls: dict[str, str]) -> tuple[str, str]:
    """The name and the address of the remote that notes go to."""
    if not urls:
        raise GitError(sentences.NO_REMOTE)
    name = next(iter(urls)) if len(urls) == 1 else git.query("config", "remote.pushDefault") or "origin"
    if name not in urls:
        raise GitError(sentences.SEVERAL_REMOTES)
    return name, _checked_url(repo, urls[name])


def _checked_url(repo: Repo, url: str) -> str:
    """The forms are those of "GIT URLS" in git-push(1)."""
    scheme = re.match(r"([\w+.-]*)(://|::)", url)
    if url.startswith("-") or (scheme and (scheme[2] == "::" or scheme[1] not in _PROTOCOLS)):
        raise GitError(sentences.NEEDS_HELPER)
    if scheme and scheme[1] == "file":
        url = "/" + unquote(url.removeprefix("file://")).partition("/")[2].partition("\0")[0]
    elif re.match(r"[^/]*:", url):
        return url
    path = os.path.realpath(repo.top / os.path.expanduser(url))  # noqa: PTH111 (Path's raises for ~nobody)
    # A push to a folder runs that folder's hooks, and git also tries the name with ".git" added.
    for tried in (path, f"{path}.git"):
        if any(Path(os.path.realpath(tried)).is_relative_to(own) for own in (repo.top, repo.common_dir)):
            raise GitError(sentences.REMOTE_INSIDE)
    return path
