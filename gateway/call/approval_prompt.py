"""Puts a waiting change to the caller. Its description is always the last thing said before they decide."""

from collections.abc import Callable

from gateway.call.output import SpeechOutput
from gateway.call.reply import Segment
from gateway.chats.approvals import Decision
from gateway.floor.events import ApprovalWanted, Described, Event
from gateway.language.en.grammar import Command, Intent

_REMIND_MS = 60_000
DECISIONS: dict[Command, tuple[Decision, str]] = {
    Command.APPROVE: ("approve", "Going ahead."),
    Command.APPROVE_EDITS: (
        "approve_edits",
        "Going ahead. Further edits in this task need no asking, if git can undo them.",
    ),
    Command.REFUSE: ("refuse", "Left undone."),
}


class ApprovalPrompt:
    def __init__(self, mouth: SpeechOutput, tell: Callable[[Event], None]) -> None:
        self._mouth, self._tell = mouth, tell
        self._approval: str | None = None
        self._description: list[Segment] = []
        # The last thing said, where it needs no description after it until the reminder is due.
        self._rests_after: Segment | None = None
        self._now_ms = self._remind_ms = 0

    def tick(self, now_ms: int, may_ask: bool) -> None:
        self._now_ms, mouth = now_ms, self._mouth
        pending = mouth.chat.consent.pending
        if (approval := pending.approval.id if pending else None) != self._approval:
            self._approval, self._remind_ms = approval, 0
            mouth.unsay(self._description)
            mouth.guard(bool(approval))
            self._tell(ApprovalWanted(approval))
        if (
            pending
            and may_ask
            and mouth.idle
            and (mouth.latest is not self._rests_after or now_ms >= self._remind_ms)
        ):
            # An echo that arrives after the end is then always of these words, never of the agent's.
            sentence = pending.approval.sentence
            what = "run a command" if pending.approval.kind == "command" else "make a change"
            question = (
                f"{sentence} Shall I?"
                if sentence
                else f"I want to {what} that I can't read out. Decide on the page, or refuse it. I'll wait."
            )
            mouth.chime_if_late()
            self._description = mouth.say(question, lambda: self._described(pending.approval.id), False)

    def rest(self) -> None:
        self._rests_after, self._remind_ms = self._mouth.latest, self._now_ms + _REMIND_MS

    def ask_again(self) -> None:
        self._remind_ms = 0

    def decide(self, order: Intent, by_key: bool) -> None:
        decision, sentence = DECISIONS[order.command]
        why_not = self._mouth.chat.consent.decide(order.about, decision, "key" if by_key else "voice")
        self._mouth.say(why_not or sentence, repeatable=False)

    def _described(self, approval: str) -> None:
        self.rest()
        self._tell(Described(approval))
