"""The gateway's own questions to the caller. The floor decides what counts as an answer to one."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from gateway.call.focus import CallChats
from gateway.call.output import SpeechOutput
from gateway.chats.reply import ReplyHandle, Segment
from gateway.floor.events import ApprovalWanted, Described, Event
from gateway.language.en import calls as sentences

_REMIND_S = 60


@dataclass(frozen=True)
class _Question:
    notice: ReplyHandle
    on_yes: Callable[[], object]
    on_no: Callable[[], object] | None


class YesNoPrompt:
    """Asks a yes-or-no question, and holds what each answer will do."""

    def __init__(self, output: SpeechOutput) -> None:
        self._output = output
        self._question: _Question | None = None

    @property
    def asking(self) -> bool:
        """Whether the last thing said is a question that is still open."""
        latest = self._output.latest
        return bool(self._question and latest and latest.handle is self._question.notice)

    def ask(self, text: str, on_yes: Callable[[], object], on_no: Callable[[], object] | None = None) -> None:
        self._question = _Question(self._output.ask_yes_or_no(text), on_yes, on_no)

    def ask_again(self) -> None:
        if question := self._question:
            self.ask(question.notice.text, question.on_yes, question.on_no)

    def answer(self, yes: bool) -> None:
        question, self._question = self._question, None
        if question and (act := question.on_yes if yes else question.on_no):
            act()
        elif question:
            self.drop()

    def drop(self) -> None:
        self._question = None
        self._output.say(sentences.ALL_RIGHT)


class ApprovalPrompt:
    """Puts the waiting change to the caller. Its description is the last thing said before they decide.

    An echo that arrives late is then of those words, and never of the agent's.
    """

    def __init__(
        self,
        chats: CallChats,
        output: SpeechOutput,
        tell_floor: Callable[[Event], None],
        on_due: Callable[[], None],
    ) -> None:
        self._chats, self._output, self._tell_floor, self._on_due = chats, output, tell_floor, on_due
        self._description: ReplyHandle | None = None
        # While this is the last thing said, the description is not repeated before the reminder.
        self._quiet_after: Segment | None = None
        self._reminder: asyncio.TimerHandle | None = None

    def approval_changed(self) -> None:
        pending = self._chats.focus.approvals.pending
        self.ask_again()
        if self._description:
            self._output.withdraw(self._description)
        self._output.guard_approval()
        self._tell_floor(ApprovalWanted(pending.approval.id if pending else None))

    def ask_if_due(self) -> None:
        output, pending = self._output, self._chats.focus.approvals.pending
        if not pending or not output.idle or (self._quiet_after and output.latest is self._quiet_after):
            return
        approval = pending.approval
        question = sentences.ask_approval(approval.sentence, approval.kind)
        output.chime_if_late()
        self._description = output.say(question, repeatable=False, then=lambda: self._described(approval.id))

    def rest(self) -> None:
        """Keeps quiet until something else has been said, or the reminder is due."""
        self.close()
        self._quiet_after = self._output.latest
        self._reminder = asyncio.get_running_loop().call_later(_REMIND_S, self.ask_again)

    def ask_again(self) -> None:
        self._quiet_after = None
        self._on_due()

    def close(self) -> None:
        if self._reminder:
            self._reminder.cancel()

    def _described(self, approval_id: str) -> None:
        self.rest()
        self._tell_floor(Described(approval_id))
