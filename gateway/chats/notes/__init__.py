"""Notes: saved in the project, recorded on a side branch, and published from there."""

from gateway.chats.notes.abilities import Abilities, abilities, why_not_branch
from gateway.chats.notes.committing import commit
from gateway.chats.notes.files import put_stub, read_notes, save_note, why_not_save_path
from gateway.chats.notes.names import DEFAULT_BRANCH, check_branch, check_save_path
from gateway.chats.notes.pushing import push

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
