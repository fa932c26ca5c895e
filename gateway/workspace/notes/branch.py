"""Commits notes to their side branch. It uses fast-import, which has no index, filters or signing."""

import hashlib
import json
import os
import posixpath
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gateway.language.en import workspace as sentences
from gateway.workspace.git import Deadline, Git, GitError, Repo, blob_id, run_in_thread
from gateway.workspace.notes.files import MAX_NAME_BYTES, can_be_written

DEFAULT_BRANCH = "orderwire-notes"
_COMMIT_TIMEOUT_S = 30
# The rules of git-check-ref-format(1), and the names that git would take for something else.
_NOT_A_BRANCH = re.compile(
    r"[ ~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-/+]|[/.]$|^(@|HEAD|)$|^refs/", re.IGNORECASE
)
# The committer's address is how our commits are told from the user's.
_ADDRESS = "notes@orderwire.invalid"
# A commit's last line names its chat, since chats share a branch but not the choice to publish.
_CHAT = "Chat: "
# fast-import builds each commit on some ref. This one is never stored.
_NO_REF = "refs/orderwire/none"


class Entry(NamedTuple):
    mode: str
    blob: str


Tree = dict[str, Entry]


def changes(base: Tree, wanted: Tree, onto: Tree) -> Tree:
    """What `wanted` has changed since `base`, to be written over `onto`.

    Nothing is removed, and where both sides wrote under one name, both notes are kept.
    """
    placed = {}
    for path, entry in wanted.items():
        if entry == base.get(path):
            continue
        if onto.get(path) not in (None, entry, base.get(path)):
            stem, extension = posixpath.splitext(path)
            path = f"{stem}-{entry.blob[:8]}{extension}"
        if onto.get(path) != entry:
            placed[path] = entry
    return placed


def check_branch(text: str) -> str:
    if not can_be_written(text) or len(text.encode()) > MAX_NAME_BYTES or _NOT_A_BRANCH.search(text):
        raise ValueError(f"The notes branch needs a name that git allows, such as {DEFAULT_BRANCH}")
    return text


class Branch:
    def __init__(self, git: Git, name: str) -> None:
        try:
            self.name = check_branch(name)
        except ValueError as error:
            raise GitError(sentences.BAD_BRANCH_NAME, name) from error
        self.ref, self._git = f"refs/heads/{name}", git

    def tip(self) -> str | None:
        """Its latest commit, if it exists. Raises GitError if the branch is one of the user's."""
        # A Mac takes "Main" for "main".
        in_use = self._git("worktree", "list", "--porcelain").casefold().split("\n")
        if f"branch {self.ref}".casefold() in in_use:
            raise GitError(sentences.BRANCH_CHECKED_OUT, f"Choose another name than {self.name}.")
        if self._git.query("symbolic-ref", "--quiet", self.ref):
            raise self._not_ours()
        return next(iter(self._tips(self.ref)), None)

    def fetched_tip(self) -> str | None:
        """Where a remote had it when the user last fetched, as in a new clone."""
        return next(iter(self._tips(f"refs/remotes/*/{self.name}")), None)

    def check_usable(self) -> None:
        """Raises the GitError that a commit would."""
        if self.tip():
            return
        self.fetched_tip()
        # A branch is a file, so it cannot also be the folder of another.
        for other in self._git("for-each-ref", "--format=%(refname)", "refs/heads").split("\n"):
            if other.startswith(f"{self.ref}/") or (other and self.ref.startswith(f"{other}/")):
                raise GitError(sentences.BRANCH_CLASHES.format(other=other.removeprefix("refs/heads/")))

    def check_ours(self, commit: str) -> None:
        """Checks the root commits: any history that is joined to the user's has one of theirs."""
        if not self.all_ours("--max-parents=0", commit):
            raise self._not_ours()

    def all_ours(self, *commits: str) -> bool:
        listed = self._git("rev-list", "--format=by %ce", *commits, "--").split("\n")
        return all(line == f"by {_ADDRESS}" for line in listed if line.startswith("by "))

    def tree(self, commit: str | None) -> Tree:
        listed = self._git("ls-tree", "-r", "-z", "--full-tree", commit) if commit else ""
        found = re.findall(r"(\d+) \w+ (\w+)\t([^\0]+)\0", listed)
        return {path: Entry(mode, blob) for mode, blob, path in found}

    def new_notes(self, chat: str, tip: str, since: str | None) -> Tree:
        """The chat's notes at `tip` that `since` lacks. Known by content, as a join can rename one."""
        commits = "".join(f"{commit}\n" for commit in self._saves(chat, tip, since))
        if not commits:
            return {}
        listed = self._git("diff-tree", "--stdin", "--root", "-r", "--raw", given=commits.encode())
        blobs, had = set(re.findall(r"^:\d+ \d+ \w+ (\w+)", listed, re.MULTILINE)), self.tree(since)
        notes = self.tree(tip).items()
        return {path: entry for path, entry in notes if entry.blob in blobs and had.get(path) != entry}

    def others_saved(self, chat: str, tip: str, since: str | None) -> bool:
        return bool(self._saves(chat, tip, since, "--invert-grep"))

    def save(self, chat: str, parent: str | None, notes: Tree, blobs: Iterable[bytes]) -> None:
        """Commits the notes. Git refuses if the branch has moved on meanwhile."""
        self._write(self.ref, _commit_message(chat, notes), [parent] if parent else [], notes, blobs)

    def save_aside(self, chat: str, parent: str | None, notes: Tree) -> str:
        """Like `save`, but gives a commit that no branch holds."""
        return self._write(_NO_REF, _commit_message(chat, notes), [parent] if parent else [], notes)

    def join(self, theirs: str, ours: str, notes: Tree) -> str:
        return self._write(self.ref, "Join the published notes", [theirs, ours], notes)

    def _saves(self, chat: str, tip: str, since: str | None, *options: str) -> list[str]:
        wanted = ["--no-merges", "--fixed-strings", f"--grep={_CHAT}{chat}", *options]
        return self._git("rev-list", *wanted, tip, *([f"^{since}"] if since else []), "--").split()

    def _write(
        self, ref: str, message: str, parents: Sequence[str], files: Tree, blobs: Iterable[bytes] = ()
    ) -> str:
        """Adds `files` to the first parent's, and gives the new commit."""
        committer = f"Orderwire <{_ADDRESS}> {int(time.time())} {time.strftime('%z')}"
        lines = [
            *(b"blob\n" + _data(blob) for blob in blobs),
            os.fsencode(
                f"commit {ref}\nmark :1\nauthor {self._author() or committer}\ncommitter {committer}"
            ),
            _data(f"{message}\n".encode()),
            *(f"{'merge' if n else 'from'} {parent}".encode() for n, parent in enumerate(parents)),
            *(f"M {mode} {blob} {_quoted(path)}".encode() for path, (mode, blob) in files.items()),
            f"\nget-mark :1\nreset {_NO_REF}\ndone\n".encode(),
        ]
        return self._git("fast-import", "--quiet", "--done", given=b"\n".join(lines))

    def _tips(self, pattern: str) -> list[str]:
        listed = self._git("for-each-ref", "--format=%(objectname) %(refname)", pattern).split("\n")
        tips = [line.partition(" ")[0] for line in listed if line.endswith(f"/{self.name}")]
        for tip in tips:
            self.check_ours(tip)
        return tips

    def _author(self) -> str | None:
        try:
            return self._git("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
        except GitError:
            return None

    def _not_ours(self) -> GitError:
        return GitError(sentences.BRANCH_NOT_OURS, f"Choose another name than {self.name}.")


async def commit(folder: Path, notes: Mapping[str, bytes], branch: str, chat: str) -> bool:
    """Records a chat's notes, given by their paths in the project. False when none was new."""
    work = partial(_commit, folder, notes, branch, chat)
    return await run_in_thread(sentences.COMMIT, _COMMIT_TIMEOUT_S, work)


def _commit(folder: Path, notes: Mapping[str, bytes], name: str, chat: str, deadline: Deadline) -> bool:
    repo = Repo.around(folder)
    git = repo.writer(deadline)
    branch, project = Branch(git, name), folder.resolve().relative_to(repo.top)
    algorithm = git("rev-parse", "--show-object-format")
    # What this checkout last committed. It tells an edit here from another machine's note of that name.
    last_committed = repo.git_dir / f"orderwire-notes-{hashlib.sha256(name.encode()).hexdigest()[:16]}.json"
    with repo.branch_lock:
        tip = branch.tip()
        parent = tip or branch.fetched_tip()
        on_disk: Tree = {}
        contents = {}
        for path, content in notes.items():
            blob = blob_id(algorithm, content)
            on_disk[str(project / path)], contents[blob] = Entry("100644", blob), content
        recorded = _read_tree(last_committed) if tip else {}
        if new := changes(recorded, on_disk, branch.tree(parent)):
            branch.save(chat, parent, new, (contents[entry.blob] for entry in new.values()))
        if recorded | on_disk != recorded:
            _write_tree(last_committed, recorded | on_disk)
    return bool(new)


def _read_tree(file: Path) -> Tree:
    try:
        listed = json.loads(file.read_bytes()) if file.is_file() else {}
        return {path: Entry(*entry) for path, entry in listed.items()}
    except (ValueError, TypeError, AttributeError):
        return {}


def _write_tree(file: Path, tree: Tree) -> None:
    spare = file.with_suffix(".new")
    # Made anew, so that it cannot be a link to another file.
    spare.unlink(missing_ok=True)
    spare.write_text(json.dumps(tree))
    spare.replace(file)


def _commit_message(chat: str, notes: Tree) -> str:
    subject = "Save a note" if len(notes) == 1 else f"Save {len(notes)} notes"
    return f"{subject}\n\n{_CHAT}{chat}"


def _data(content: bytes) -> bytes:
    return b"data %d\n%b" % (len(content), content)


def _quoted(path: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(path)) + '"'
