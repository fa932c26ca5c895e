"""Notes: saved in the project, recorded on a side branch, and published from there."""

from gateway.workspace.notes.abilities import Abilities, abilities, why_not_branch
from gateway.workspace.notes.branch import DEFAULT_BRANCH, check_branch, commit
from gateway.workspace.notes.files import check_save_path, put_stub, read_notes, save_note, why_not_save_path
from gateway.workspace.notes.pushing import push

__all__ = [
    "DEFAULT_BRANCH",
    "Abilities",
    "abilities",
    "check_branch",
    "check_save_path",
    "commit",
    "push",
    "put_stub",
    "read_notes",
    "save_note",
    "why_not_branch",
    "why_not_save_path",
]
