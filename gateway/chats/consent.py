"""In edit mode, each change waits here for the user's decision. Both agents come this way."""

import asyncio
import secrets
from dataclasses import dataclass
from typing import Literal

from gateway import approvals
from gateway.agents.agent import Proposal
from gateway.chats.record import Record
from gateway.chats.store import Approval, Turn

Decision = Literal["approve", "refuse", "approve_edits"]


@dataclass(frozen=True)
class Pending:
    turn: Turn
    approval: Approval
    decided: asyncio.Event


class Consent:
    def __init__(self, chat: Record) -> None:
        self._chat, self._project = chat, chat.folder
        self.pending: Pending | None = None
        self._edits_approved_in: Turn | None = None

    async def ask(self, turn: Turn, proposal: Proposal) -> bool:
        approval, covered, listed = await asyncio.to_thread(self._examine, proposal)
        turn.approvals.append(approval)
        try:
            if not self._chat.settings.edit_mode:
                approval.decision = "refused"
            elif listed or (covered and self._edits_approved_in is turn):
                approval.decision, approval.by = "approved", "list" if listed else "task"
            else:
                self.pending = pending = Pending(turn, approval, asyncio.Event())
                self._chat.save(turn)
                await pending.decided.wait()
        finally:
            self.pending, approval.decision = None, approval.decision or "lapsed"
            self._chat.save(turn)
        return approval.decision == "approved"

    def decide(self, approval_id: str, decision: Decision, by: Literal["voice", "key", "page"]) -> bool:
        """False when that is not the change which waits, or it is one that only the page can approve."""
        if not (pending := self.pending) or pending.approval.id != approval_id:
            return False
        if decision != "refuse" and by != "page" and pending.approval.sentence is None:
            return False
        pending.approval.decision, pending.approval.by = "refused" if decision == "refuse" else "approved", by
        if decision == "approve_edits":
            self._edits_approved_in = pending.turn
        self.pending = None
        pending.decided.set()
        return True

    def _examine(self, proposal: Proposal) -> tuple[Approval, bool, bool]:
        project, path = self._project, proposal.path
        inside = path and path.is_relative_to(project)
        approval = Approval(
            secrets.token_urlsafe(9),
            proposal.kind,
            str(path.relative_to(project)) if path and inside else proposal.subject,
            approvals.describe(proposal, project),
            approvals.diff(proposal, project),
        )
        return approval, approvals.covered_by_task(proposal, project), approvals.listed(proposal, project)
