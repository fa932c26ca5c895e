"""The gateway's own questions, and what counts as an answer to one."""

from gateway.floor.commands import Command, Order, answer_in, decision_in
from gateway.floor.events import ApprovalWanted, Described, Event, PhraseBegan, YesOrNoAsked

_YES_OR_NO_STANDS_MS = 30_000


class Questions:
    def __init__(self) -> None:
        self.approval: str | None = None
        # When its description ended. None until then, and again once anything else has been said.
        self._described_ms: int | None = None
        self._yes_or_no_ms = -1

    def note(self, now_ms: int, event: Event) -> None:
        match event:
            case ApprovalWanted(approval):
                self.approval, self._described_ms = approval, None
            case Described(approval) if approval == self.approval:
                self._described_ms, self._yes_or_no_ms = now_ms, -1
            case PhraseBegan():
                self._described_ms, self._yes_or_no_ms = None, -1
            case YesOrNoAsked():
                self._yes_or_no_ms = now_ms + _YES_OR_NO_STANDS_MS

    def moved_on(self) -> None:
        self._yes_or_no_ms = -1

    def awaits_decision(self, began_ms: int) -> bool:
        return self._described_ms is not None and began_ms >= self._described_ms

    def answer_in(self, said: str, began_ms: int) -> Order | None:
        answer = answer_in(said)
        if answer and began_ms <= self._yes_or_no_ms:
            return answer
        if not self.approval:
            return None
        if decision := decision_in(said):
            return self._decided(decision.command, began_ms)
        if answer and answer.command is Command.NO:
            return self._decided(Command.REFUSE, began_ms)
        # A yes decides nothing, and over the description it is just a listener's.
        return Order(Command.YES, self.approval) if answer and self._described_ms is not None else None

    def key(self, yes: bool, now_ms: int) -> Order | None:
        if now_ms <= self._yes_or_no_ms:
            return Order(Command.YES if yes else Command.NO)
        return self._decided(Command.APPROVE if yes else Command.REFUSE, now_ms) if self.approval else None

    def _decided(self, command: Command, began_ms: int) -> Order:
        assert self.approval
        in_time = self.awaits_decision(began_ms)
        return Order(command if in_time or command is Command.REFUSE else Command.TOO_SOON, self.approval)
