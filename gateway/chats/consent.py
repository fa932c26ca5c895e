"""In edit mode, each change waits here for the user's decision. Both agents come this way."""

import asyncio
import secrets
from dataclasses import dataclass
from pathlib import PurePath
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
        approval, listed = await asyncio.to_thread(self._examine, proposal)
        turn.approvals.append(approval)
        try:
            if not self._chat.settings.edit_mode:
                approval.decision = "refused"
            elif listed or (approval.ordinary and self._edits_approved_in is turn):
                approval.decision, approval.by = "approved", "list" if listed else "task"
            else:
                self.pending = pending = Pending(turn, approval, asyncio.Event())
                self._chat.save(turn)
                await pending.decided.wait()
        finally:
            self.pending, approval.decision = None, approval.decision or "lapsed"
            self._chat.save(turn)
        return approval.decision == "approved"

    def decide(self, approval_id: str, decision: Decision, by: Literal["voice", "key", "page"]) -> str | None:
        """Where it cannot be decided so, a sentence that says why."""
        if not (pending := self.pending) or pending.approval.id != approval_id:
            return "That change no longer waits for a decision."
        if decision != "refuse" and by != "page" and pending.approval.sentence is None:
            return "That one can only be allowed on the page."
        if decision == "approve_edits" and not pending.approval.ordinary:
            return "That is no ordinary edit, so it needs a decision of its own."
        pending.approval.decision, pending.approval.by = "refused" if decision == "refuse" else "approved", by
        if decision == "approve_edits":
            self._edits_approved_in = pending.turn
        self.pending = None
        pending.decided.set()
        return None

    def not_made(self, turn: Turn, cause: str) -> None:
        """The change that was approved last has failed. The model may well claim otherwise."""
        approval = next(each for each in reversed(turn.approvals) if each.decision == "approved")
        approval.failure = f"{cause[0].upper()}{cause[1:]}."
        name = PurePath(approval.subject).name
        what = "That change" if "`" in name else f"The change to `{name}`"
        self._chat.say(turn, f"{what} was not made, because {cause}.")
        self._chat.save(turn)

    def _examine(self, proposal: Proposal) -> tuple[Approval, bool]:
        project, path = self._project, proposal.path
        inside = path and path.is_relative_to(project)
        approval = Approval(
            secrets.token_urlsafe(9),
            proposal.kind,
            str(path.relative_to(project)) if path and inside else proposal.subject,
            approvals.describe(proposal, project),
            approvals.diff(proposal, project),
            approvals.covered_by_task(proposal, project),
        )
        return approval, approvals.listed(proposal, project)
