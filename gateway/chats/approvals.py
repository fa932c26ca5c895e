"""In edit mode, each change waits here for the user's decision. Both agents come this way."""

import asyncio
import hashlib
import secrets
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Literal

from gateway.agents.agent import Proposal
from gateway.chats.record import Record
from gateway.chats.store import Approval, Turn
from gateway.workspace import changes as approvals

Decision = Literal["approve", "refuse", "approve_edits"]


@dataclass(frozen=True)
class Pending:
    turn: Turn
    approval: Approval
    decided: asyncio.Event
    # Why "approve edits" cannot decide it, where it cannot.
    why_not_ordinary: str | None


@dataclass
class _Task:
    turn: Turn
    edits_approved: bool = False
    # What its ordinary edits left in each file. To change that again costs the user nothing of their own.
    written: set[tuple[Path | None, bytes]] = field(default_factory=set)


def _version(path: Path | None, text: str) -> tuple[Path | None, bytes]:
    return path, hashlib.sha256(text.encode()).digest()


class ApprovalGate:
    def __init__(self, chat: Record) -> None:
        self._chat, self._project = chat, chat.folder
        self.pending: Pending | None = None
        self._task: _Task | None = None

    async def ask(self, turn: Turn, proposal: Proposal) -> bool:
        self._task = task = self._task if self._task and self._task.turn is turn else _Task(turn)
        approval, listed, why_not_ordinary = await asyncio.to_thread(self._examine, proposal, task)
        turn.approvals.append(approval)
        try:
            if not self._chat.settings.edit_mode:
                approval.decision = "refused"
            elif listed or (approval.ordinary and task.edits_approved):
                approval.decision, approval.by = "approved", "list" if listed else "task"
            else:
                self.pending = pending = Pending(turn, approval, asyncio.Event(), why_not_ordinary)
                self._chat.save(turn)
                await pending.decided.wait()
        finally:
            self.pending, approval.decision = None, approval.decision or "lapsed"
            self._chat.save(turn)
        if approval.decision == "approved" and approval.ordinary:
            task.written.add(_version(proposal.path, proposal.after))
        return approval.decision == "approved"

    def decide(self, approval_id: str, decision: Decision, by: Literal["voice", "key", "page"]) -> str | None:
        """Where it cannot be decided so, a sentence that says why."""
        if not (pending := self.pending) or pending.approval.id != approval_id:
            return "That change no longer waits for a decision."
        if decision != "refuse" and by != "page" and pending.approval.sentence is None:
            return "That one can only be allowed on the page."
        if decision == "approve_edits" and pending.why_not_ordinary:
            return f"{pending.why_not_ordinary}, so it needs a decision of its own."
        pending.approval.decision, pending.approval.by = "refused" if decision == "refuse" else "approved", by
        if decision == "approve_edits" and self._task:
            self._task.edits_approved = True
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

    def _examine(self, proposal: Proposal, task: _Task) -> tuple[Approval, bool, str | None]:
        project, path = self._project, proposal.path
        inside = path and path.is_relative_to(project)
        why_not_ordinary = self._why_not_ordinary(proposal, task)
        approval = Approval(
            secrets.token_urlsafe(9),
            proposal.kind,
            str(path.relative_to(project)) if path and inside else proposal.subject,
            approvals.describe(proposal, project),
            approvals.diff(proposal, project),
            ordinary=not why_not_ordinary,
        )
        return approval, approvals.listed(proposal, project), why_not_ordinary

    def _why_not_ordinary(self, proposal: Proposal, task: _Task) -> str | None:
        if not approvals.covered_by_task(proposal, self._project):
            return "That is no ordinary edit"
        is_own = proposal.before is not None and _version(proposal.path, proposal.before) in task.written
        if is_own or approvals.can_be_undone(proposal, self._project):
            return None
        return "That is no source file" if proposal.before is None else "Git could not restore that file"
