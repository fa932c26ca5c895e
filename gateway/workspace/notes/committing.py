"""Records a chat's notes on the side branch."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from gateway.workspace.git import Deadline, blob_id
from gateway.workspace.notes.branch import Branch, Entry, Tree, changes
from gateway.workspace.notes.repo import Repo
from gateway.workspace.notes.worker import off_the_loop

_LIMIT_S = 30


async def commit(folder: Path, notes: Mapping[str, bytes], branch: str, chat: str) -> bool:
    """`notes` are by their path in the project. False when there was nothing new."""
    return await off_the_loop(
        "commit", _LIMIT_S, lambda deadline: _commit(folder, notes, branch, chat, deadline)
    )


def _commit(folder: Path, notes: Mapping[str, bytes], name: str, chat: str, deadline: Deadline) -> bool:
    repo = Repo.around(folder)
    git = repo.writer(deadline)
    branch, project = Branch(git, name), folder.resolve().relative_to(repo.top)
    algorithm = git("rev-parse", "--show-object-format")
    with repo.moving:
        tip = branch.tip()
        parent = tip or branch.fetched_tip()
        on_disk: Tree = {}
        contents = {}
        for path, content in notes.items():
            blob = blob_id(algorithm, content)
            on_disk[str(project / path)], contents[blob] = Entry("100644", blob), content
        ledger = _Ledger(repo, name)
        recorded = ledger.read() if tip else {}
        if new := changes(recorded, on_disk, branch.tree(parent)):
            branch.save(chat, parent, new, (contents[entry.blob] for entry in new.values()))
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
        spare = self._file.with_suffix(".new")
        # Made anew, so that it cannot be a link to another file.
        spare.unlink(missing_ok=True)
        spare.write_text(json.dumps(recorded))
        spare.replace(self._file)
