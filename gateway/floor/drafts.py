"""A request's way from the caller's words to a turn that can no longer be taken back."""

from collections.abc import Iterator
from dataclasses import dataclass

from gateway.floor.actions import Action, Ask, Confirm, KeepUnfinished, Withdraw
from gateway.floor.events import ChatBusy
from gateway.floor.head_start import HeadStart
from gateway.floor.patience import Patience
from gateway.floor.questions import Questions
from gateway.floor.voice import OwnVoice
from gateway.floor.waiting import Waiting


@dataclass(frozen=True)
class Draft:
    """A request that the caller can still add to or take back."""

    text: str
    paused_ms: int
    play_ms: int
    commit_ms: int
    reopened: bool
    # False where the chat is busy or its agent cannot roll back. It is then asked once it is firm.
    asked: bool


class Drafts:
    def __init__(self, patience: Patience, voice: OwnVoice, questions: Questions, waiting: Waiting) -> None:
        self.patience, self.chat, self.head_start = patience, ChatBusy(False), HeadStart()
        self.open: Draft | None = None
        self._voice, self._questions, self._waiting = voice, questions, waiting

    @property
    def can_be_asked(self) -> bool:
        return self.chat.takes_drafts and not self.chat.busy

    def holds_the_reply(self, now_ms: int) -> bool:
        return bool(self.open and now_ms < (self.open.play_ms if self.open.asked else self.open.commit_ms))

    def begin(
        self, text: str, paused_ms: int, wait_ms: int, window_ms: int, reopened: bool
    ) -> Iterator[Action]:
        self.open = Draft(
            text, paused_ms, paused_ms + wait_ms, paused_ms + window_ms, reopened, self.can_be_asked
        )
        if self.open.asked:
            yield from self._ask(text, True, paused_ms)

    def ask_firmly(self, text: str, paused_ms: int, reopened: bool) -> Iterator[Action]:
        self._turn_taken(reopened)
        yield from self._ask(text, False, paused_ms)

    def settle(self, draft: Draft, now_ms: int, hung_up: bool) -> Iterator[Action]:
        if now_ms < (draft.play_ms if hung_up else draft.commit_ms):
            yield from self.abandon() if hung_up else ()
            return
        self.open = None
        self._turn_taken(draft.reopened)
        yield from [Confirm()] if draft.asked else self._ask(draft.text, False, draft.paused_ms)

    def reopen(self) -> Iterator[Action]:
        if draft := self.open:
            self.patience.turn_reopened()
            yield from self._withdraw(draft)

    def abandon(self) -> Iterator[Action]:
        if draft := self.open:
            yield from self._withdraw(draft)
            yield KeepUnfinished(draft.text)

    def _ask(self, text: str, draft: bool, paused_ms: int) -> Iterator[Action]:
        self._voice.request_made(draft)
        self._questions.moved_on()
        self._waiting.asked(at_once=not draft)
        if self.head_start.adopt(text):
            yield from () if draft else [Confirm()]
        else:
            yield from self.head_start.discard()
            yield Ask(text, draft, paused_ms)

    def _withdraw(self, draft: Draft) -> Iterator[Action]:
        self.open = None
        if draft.asked:
            self._waiting.answered()
            yield Withdraw()

    def _turn_taken(self, reopened: bool) -> None:
        self._voice.turn_taken()
        if not reopened:
            self.patience.turn_held()
