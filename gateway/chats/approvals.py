"""In edit mode, each change waits here for the user's decision, whichever agent proposes it."""

import asyncio
import hashlib
import secrets
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Literal

from gateway.agents.agent import Proposal
from gateway.chats.events import ApprovalChanged
from gateway.chats.turn import Approval, Decider, Turn
from gateway.language.en import chats as sentences
from gateway.language.en.workspace import why_not
from gateway.workspace.changes import description, policy

if TYPE_CHECKING:
    from gateway.chats.chat import Chat

Decision = Literal["approve", "refuse", "approve_edits"]


@dataclass
class _Task:
    """What "approve edits for this task" has allowed within one turn."""

    turn: Turn
    edits_approved: bool = False
    # What its ordinary edits left in each file. To change that again costs the user nothing of their own.
    written: set[tuple[Path | None, bytes]] = field(default_factory=set)


@dataclass(frozen=True)
class Pending:
    task: _Task
    approval: Approval
    approved: asyncio.Future[bool]
    # Why "approve edits" cannot decide it, where it cannot.
    why_not_ordinary: str | None


class ApprovalGate:
    """The one holder of a chat's waiting approval. Others read `pending`, and hear `ApprovalChanged`."""

    def __init__(self, chat: "Chat") -> None:
        self._chat, self._project = chat, chat.folder
        self.pending: Pending | None = None
        self._task: _Task | None = None

    async def ask(self, turn: Turn, proposal: Proposal) -> bool:
        """Whether the change may be made. It lapses if this is cancelled."""
        self._task = task = self._task if self._task and self._task.turn is turn else _Task(turn)
        approval, listed, why_not_ordinary = await asyncio.to_thread(self._examine, proposal, task)
        if not self._chat.settings.edit_mode:
            self._chat.record_approval(turn, replace(approval, decision="refused"))
            return False
        if listed or (approval.ordinary and task.edits_approved):
            by: Decider = "list" if listed else "task"
            self._chat.record_approval(turn, replace(approval, decision="approved", by=by))
        elif not await self._wait(Pending(task, approval, asyncio.Future(), why_not_ordinary)):
            return False
        if approval.ordinary:
            task.written.add(_version(proposal.path, proposal.after))
        return True

    def decide(self, approval_id: str, decision: Decision, by: Decider) -> str | None:
        """Decides the waiting change. Where it cannot be decided so, gives a sentence that says why."""
        pending = self.pending
        if not pending or pending.approval.id != approval_id or pending.approved.cancelled():
            return sentences.NO_LONGER_WAITS
        if decision != "refuse" and by != "page" and pending.approval.sentence is None:
            return sentences.ONLY_ON_THE_PAGE
        if decision == "approve_edits":
            if pending.why_not_ordinary:
                return pending.why_not_ordinary
            pending.task.edits_approved = True
        pending.approved.set_result(approved := decision != "refuse")
        decided = replace(pending.approval, decision="approved" if approved else "refused", by=by)
        self._set_pending(None, pending.task.turn, decided)
        return None

    def not_made(self, turn: Turn, cause: str) -> None:
        """Says that the change that was approved last has failed. The model may well claim otherwise."""
        approval = next(each for each in reversed(turn.approvals) if each.decision == "approved")
        self._chat.add_sentence(turn, sentences.change_not_made(PurePath(approval.subject).name, cause))
        self._chat.record_approval(turn, replace(approval, failure=why_not(cause)))

    async def _wait(self, pending: Pending) -> bool:
        self._set_pending(pending, pending.task.turn, pending.approval)
        try:
            return await pending.approved
        finally:
            if self.pending is pending:
                self._set_pending(None, pending.task.turn, replace(pending.approval, decision="lapsed"))

    def _set_pending(self, pending: Pending | None, turn: Turn, approval: Approval) -> None:
        self.pending = pending
        self._chat.record_approval(turn, approval)
        self._chat.bus.publish(ApprovalChanged(self._chat.id))

    def _examine(self, proposal: Proposal, task: _Task) -> tuple[Approval, bool, str | None]:
        project, path = self._project, proposal.path
        inside = path and path.is_relative_to(project)
        why_not_ordinary = self._why_not_ordinary(proposal, task)
        approval = Approval(
            secrets.token_urlsafe(9),
            proposal.kind,
            str(path.relative_to(project)) if path and inside else proposal.subject,
            description.describe(proposal, project),
            description.diff(proposal, project),
            ordinary=not why_not_ordinary,
        )
        return approval, policy.listed(proposal, project), why_not_ordinary

    def _why_not_ordinary(self, proposal: Proposal, task: _Task) -> str | None:
        if not policy.covered_by_task(proposal, self._project):
            return sentences.NO_ORDINARY_EDIT
        is_own = proposal.before is not None and _version(proposal.path, proposal.before) in task.written
        if is_own or policy.can_be_undone(proposal, self._project):
            return None
        return sentences.NO_SOURCE_FILE if proposal.before is None else sentences.NOT_RESTORABLE


def _version(path: Path | None, text: str) -> tuple[Path | None, bytes]:
    return path, hashlib.sha256(text.encode()).digest()
