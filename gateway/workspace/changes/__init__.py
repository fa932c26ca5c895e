"""What is said and shown of a proposed change, and which changes need no asking. All of it blocks."""

from gateway.workspace.changes.approving_word import without_approving_word
from gateway.workspace.changes.commands import listed, listed_commands
from gateway.workspace.changes.description import describe
from gateway.workspace.changes.diffs import diff
from gateway.workspace.changes.restoring import can_be_undone
from gateway.workspace.changes.task import covered_by_task

__all__ = [
    "can_be_undone",
    "covered_by_task",
    "describe",
    "diff",
    "listed",
    "listed_commands",
    "without_approving_word",
]
