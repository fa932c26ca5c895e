"""Records the save path on the side branch."""

import hashlib
import json
from pathlib import Path

from gateway.chats.notes.branch import Branch, Entry, Tree, changes
from gateway.chats.notes.files import read_notes
from gateway.chats.notes.git import Deadline, off_the_loop
from gateway.chats.notes.repo import Repo

_LIMIT_S = 30


async def commit(folder: Path, save_path: str, branch: str) -> bool:
    """False when there was nothing new."""
    return await off_the_loop(
        "commit", _LIMIT_S, lambda deadline: _commit(folder, save_path, branch, deadline)
    )


def _commit(folder: Path, save_path: str, name: str, deadline: Deadline) -> bool:
    repo = Repo.around(folder)
    git = repo.writer(deadline)
    branch, project = Branch(git, name), folder.resolve().relative_to(repo.top)
    algorithm = git("rev-parse", "--show-object-format")
    with repo.moving:
        tip = branch.tip()
        parent = tip or branch.fetched_tip()
        on_disk: Tree = {}
        contents = {}
        for path, content in read_notes(folder, save_path).items():
            blob = hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content)).hexdigest()
            on_disk[str(project / path)], contents[blob] = Entry("100644", blob), content
        ledger = _Ledger(repo, name)
        recorded = ledger.read() if tip else {}
        if new := changes(recorded, on_disk, branch.tree(parent)):
            subject = "Save a note" if len(new) == 1 else f"Save {len(new)} notes"
            branch.write(subject, [parent] if parent else [], new, (contents[e.blob] for e in new.values()))
        if recorded | on_disk != recorded:
            ledger.write(recorded | on_disk)
    return bool(new)


class _Ledger:
    """What this checkout last recorded. It tells an edit here from another machine's note of that name."""

    def __init__(self, repo: Repo, branch: str) -> None:
        self._file = repo.git_dir / f"orderwire-notes-{hashlib.sha256(branch.encode()).hexdigest()[:16]}.json"

    def read(self) -> Tree:
        try:
            listed = json.loads(self._file.read_bytes()) if self._file.is_file() else {}
            return {path: Entry(*entry) for path, entry in listed.items()}
        except (ValueError, TypeError, AttributeError):
            return {}

    def write(self, recorded: Tree) -> None:
        # Made anew, so that it cannot be a link to another file.
        self._file.unlink(missing_ok=True)
        self._file.write_text(json.dumps(recorded))
