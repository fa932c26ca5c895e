"""Publishes a chat's notes from the side branch.

A repository's config has dozens of ways to run a program during a push, or to add refs to it. So the
remote is reached from an empty repository that borrows the objects and has only the user's own settings.
"""

import os
import tempfile
from pathlib import Path

from gateway.workspace.git import Deadline, Git, GitError
from gateway.workspace.notes.branch import Branch, changes
from gateway.workspace.notes.remote import PROTOCOLS, choose_remote, push_urls
from gateway.workspace.notes.repo import Repo
from gateway.workspace.notes.worker import off_the_loop

LIMIT_S = 30
# Another machine can push between our look at the remote and our push.
_TRIES = 3


async def push(folder: Path, branch: str, chat: str) -> None:
    """Does not touch the network when the remote is known to have every note of the chat's."""
    await off_the_loop("push", LIMIT_S, lambda deadline: _push(Repo.around(folder), branch, chat, deadline))


def _push(repo: Repo, name: str, chat: str, deadline: Deadline) -> None:
    git = repo.writer(deadline)
    remote, branch = choose_remote(repo, git, push_urls(git)), Branch(git, name)
    tracking = f"refs/remotes/{remote.name}/{name}"
    ours, known = branch.tip(), git.ask("rev-parse", "--quiet", "--verify", tracking)
    if not ours or not branch.new_notes(chat, ours, known):
        return
    with tempfile.TemporaryDirectory(prefix="orderwire-push-") as scratch:
        courier = _courier(repo, git, Path(scratch))
        for tries_left in reversed(range(_TRIES)):
            theirs = _fetch(courier, git, remote.url, branch)
            with repo.moving:
                ours = _join(git, branch, theirs)
            tip = _to_publish(branch, chat, ours, theirs)
            try:
                courier("push", "--quiet", "--no-signed", "--", remote.url, f"{tip}:{branch.ref}")
                break
            except GitError:
                if not tries_left or _remote_tip(courier, remote.url, branch) == theirs:
                    raise
    if tip != ours:
        with repo.moving:
            _join(git, branch, tip)
    git("update-ref", "--no-deref", tracking, tip)


def _to_publish(branch: Branch, chat: str, ours: str, theirs: str | None) -> str:
    """A push takes history along. Where that holds another chat's notes, this one's get a new commit."""
    if not branch.others_saved(chat, ours, theirs):
        return ours
    notes = branch.new_notes(chat, ours, theirs)
    return theirs if theirs and not notes else branch.save_aside(chat, theirs, notes)


def _courier(repo: Repo, git: Git, folder: Path) -> Git:
    variables = {
        "GIT_DIR": str(folder),
        "GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS),
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    algorithm = git("rev-parse", "--show-object-format")
    Git(folder, git.deadline, variables)("init", "--bare", "--template=", f"--object-format={algorithm}")
    (folder / "objects/info/alternates").write_bytes(os.fsencode(repo.common_dir / "objects"))
    # The address has been rewritten once already.
    settings = [(key, value) for key, value in repo.users_settings(git.deadline) if key[:4] != "url."]
    return Git(folder, git.deadline, variables | {"GIT_CONFIG_GLOBAL": os.devnull}, settings)


def _remote_tip(courier: Git, url: str, branch: Branch) -> str | None:
    listed = (line.partition("\t") for line in courier("ls-remote", "--", url, branch.ref).split("\n"))
    return next((commit for commit, _, ref in listed if ref == branch.ref), None)


def _fetch(courier: Git, git: Git, url: str, branch: Branch) -> str | None:
    """The remote's tip, with its history brought into the repository."""
    if not (theirs := _remote_tip(courier, url, branch)):
        return None
    if not courier.ask("rev-parse", "--quiet", "--verify", f"{theirs}^{{commit}}"):
        courier("fetch", "--quiet", "--no-tags", "--", url, branch.ref)
        theirs = courier("rev-parse", "FETCH_HEAD")
        Branch(courier, branch.name).check_ours(theirs)
        pack = courier.output("pack-objects", "--revs", "--local", "--stdout", given=f"{theirs}\n".encode())
        git("unpack-objects", "-q", given=pack)
    branch.check_ours(theirs)
    return theirs


def _join(git: Git, branch: Branch, theirs: str | None) -> str:
    """Moves the branch so that it holds the remote's notes too, and gives its tip."""
    if not (ours := branch.tip()):
        raise GitError("the notes branch is gone")
    if not branch.all_ours(ours, *([f"^{theirs}"] if theirs else [])):
        raise GitError(
            "the notes branch holds commits of yours that aren't published",
            f"Push {branch.name} yourself, or choose another branch.",
        )
    base = git.ask("merge-base", ours, theirs) if theirs else None
    if not theirs or base == theirs:
        return ours
    if base == ours:
        git("update-ref", "--no-deref", branch.ref, theirs, ours)
        return theirs
    return branch.join(theirs, ours, changes(branch.tree(base), branch.tree(ours), branch.tree(theirs)))
