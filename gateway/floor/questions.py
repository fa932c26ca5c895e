"""The gateway's own questions, what counts as an answer to one, and when any question is asked again."""

from gateway.floor.events import ApprovalWanted, Described, Event, PhraseBegan, VoiceEnded, YesOrNoAsked
from gateway.language.en.grammar import Command, Intent, answer_in, decision_in

_YES_OR_NO_STANDS_MS = 30_000
# The same answer again within this long is a double tap, a held key, or a caller who doubts that they were
# heard. Once the next question has been played to its end, only the shorter time counts.
_REPEAT_MS, _REPEAT_AFTER_A_QUESTION_MS = 3000, 700
# A voice that comes later than this after a question, or more often, is probably somebody else's.
_ANSWER_EXPECTED_MS, _MOST_ASKED_AGAIN = 10_000, 2
_AGREES = {Command.YES, Command.APPROVE, Command.APPROVE_EDITS}
_DECLINES = {Command.NO, Command.REFUSE}


class Questions:
    def __init__(self) -> None:
        self.approval: str | None = None
        # When its description ended. None until then, and again once anything else has been said.
        self._described_ms: int | None = None
        self._yes_or_no_ms: int | None = None
        # Whether the latest answer was a yes, and when it was last given.
        self._answered: tuple[bool, int] | None = None
        self._voice_ended_ms = self._asked_again = 0

    def note(self, now_ms: int, event: Event) -> None:
        match event:
            case ApprovalWanted(approval):
                self.approval, self._described_ms = approval, None
            case Described(approval) if approval == self.approval:
                self._described_ms, self._yes_or_no_ms = now_ms, None
            case PhraseBegan():
                self._described_ms = self._yes_or_no_ms = None
            case YesOrNoAsked():
                self._yes_or_no_ms = now_ms
            case VoiceEnded():
                self._voice_ended_ms = now_ms

    def moved_on(self) -> None:
        self._yes_or_no_ms, self._asked_again = None, 0

    def ask_again(self) -> None:
        self._asked_again += 1

    def obeyed(self, order: Intent, now_ms: int) -> None:
        command = order.command
        if command is Command.REPEATED and self._answered:
            self._answered = self._answered[0], now_ms
        elif command is Command.UNCLEAR:
            self.ask_again()
        else:
            self.moved_on()
            # A yes to a change decides nothing, so the "approve" after it is no repeat.
            if command in _AGREES | _DECLINES and not (command is Command.YES and order.about):
                self._answered = command in _AGREES, now_ms

    def awaits_decision(self, began_ms: int) -> bool:
        return self._described_ms is not None and began_ms >= self._described_ms

    def awaits_yes_or_no(self, began_ms: int) -> bool:
        return self._yes_or_no_ms is not None and began_ms <= self._yes_or_no_ms + _YES_OR_NO_STANDS_MS

    def awaits_answer(self, began_ms: int) -> bool:
        return self.awaits_decision(began_ms) or self.awaits_yes_or_no(began_ms)

    def may_ask_again(self, began_ms: int) -> bool:
        in_time = began_ms <= self._voice_ended_ms + _ANSWER_EXPECTED_MS
        return in_time and self._asked_again < _MOST_ASKED_AGAIN

    def answer_in(self, said: str, began_ms: int) -> Intent | None:
        answer, decision = answer_in(said), decision_in(said)
        if (either := decision or answer) and self._is_a_repeat(either.command in _AGREES, began_ms):
            return Intent(Command.REPEATED)
        if answer and self.awaits_yes_or_no(began_ms):
            return answer
        if not self.approval:
            return None
        if decision:
            return self._decided(decision.command, began_ms)
        if answer and answer.command is Command.NO:
            return self._decided(Command.REFUSE, began_ms)
        # A yes decides nothing, and over the description it is just a listener's.
        return Intent(Command.YES, self.approval) if answer and self._described_ms is not None else None

    def key(self, yes: bool, now_ms: int) -> Intent | None:
        if self._is_a_repeat(yes, now_ms):
            return Intent(Command.REPEATED)
        if self.awaits_yes_or_no(now_ms):
            return Intent(Command.YES if yes else Command.NO)
        return self._decided(Command.APPROVE if yes else Command.REFUSE, now_ms) if self.approval else None

    def _is_a_repeat(self, yes: bool, began_ms: int) -> bool:
        if not self._answered or self._answered[0] != yes:
            return False
        answered_ms = self._answered[1]
        asked_ms = self._described_ms if self._yes_or_no_ms is None else self._yes_or_no_ms
        asked_since = asked_ms is not None and answered_ms < asked_ms <= began_ms
        return began_ms < answered_ms + (_REPEAT_AFTER_A_QUESTION_MS if asked_since else _REPEAT_MS)

    def _decided(self, command: Command, began_ms: int) -> Intent:
        assert self.approval
        in_time = self.awaits_decision(began_ms)
        return Intent(command if in_time or command is Command.REFUSE else Command.TOO_SOON, self.approval)
