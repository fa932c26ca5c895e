"""Notes: saved in the project, recorded on a side branch, and published from there."""

from gateway.chats.notes.abilities import Abilities, abilities
from gateway.chats.notes.committing import commit
from gateway.chats.notes.files import put_stubs, save_note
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
    "put_stubs",
    "save_note",
]
