"""What is said and shown of a proposed change, and which changes need no asking. All of it blocks."""

from gateway.approvals.approving_word import without_approving_word
from gateway.approvals.commands import listed, listed_commands
from gateway.approvals.description import describe
from gateway.approvals.diffs import diff
from gateway.approvals.restoring import can_be_undone
from gateway.approvals.task import covered_by_task

__all__ = [
    "can_be_undone",
    "covered_by_task",
    "describe",
    "diff",
    "listed",
    "listed_commands",
    "without_approving_word",
]
