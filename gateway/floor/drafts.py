"""A request's way from the caller's words to a turn that can no longer be taken back.

The agent is asked before the turn has surely ended (preemptive generation). Until then the turn is a draft.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from gateway.floor.actions import Action, Ask, Commit, Discard, KeepUnfinished, Withdraw
from gateway.floor.events import ChatBusy
from gateway.floor.intent_matcher import Questions
from gateway.floor.options import Timing
from gateway.floor.playback import IdleCues, PlaybackState
from gateway.language.en.grammar import parse


@dataclass(frozen=True)
class Deadlines:
    """When the caller's last word ended, and when the agent is asked, is heard, and has the turn for good."""

    paused_ms: int
    ask_ms: int
    play_ms: int
    commit_ms: int


class EndpointingDelay:
    """How long a silence must last before this caller's turn counts as over."""

    def __init__(self, patience: float) -> None:
        self.patience, self._learnt_ms = patience, 0

    def deadlines(self, paused_ms: int, probability: float) -> Deadlines:
        """The wait runs in a straight line from that for an even chance to that for either certainty."""
        certain_ms = Timing.finished_wait_ms if probability > 0.5 else Timing.unfinished_wait_ms
        usual_ms = Timing.doubtful_wait_ms + (certain_ms - Timing.doubtful_wait_ms) * abs(2 * probability - 1)
        play_ms = paused_ms + round(usual_ms * self.patience) + self._learnt_ms
        commit_ms = max(play_ms, paused_ms + round(Timing.reopen_ms * max(1, self.patience)))
        return Deadlines(paused_ms, play_ms - Timing.draft_lead_ms, play_ms, commit_ms)

    def turn_reopened(self) -> None:
        self._learnt_ms = min(self._learnt_ms + Timing.reopened_step_ms, Timing.most_learnt_ms)

    def turn_not_reopened(self) -> None:
        self._learnt_ms = max(self._learnt_ms - Timing.not_reopened_step_ms, 0)


class DraftState(Enum):
    # Asked on an interim transcript. Its reply is not played unless the final one has the same words.
    INTERIM = auto()
    # Asked on the final transcript. The caller can still add to it or take it back.
    ASKED = auto()
    # The same, but not asked until it is committed, since the chat is busy or its agent cannot roll back.
    HELD = auto()


@dataclass(frozen=True)
class Draft:
    state: DraftState
    text: str
    due: Deadlines
    # It includes the words of an earlier draft.
    reopened: bool = False


class Drafts:
    """There is at most one draft at a time."""

    def __init__(
        self, patience: float, playback: PlaybackState, questions: Questions, cues: IdleCues
    ) -> None:
        self.delay, self.chat = EndpointingDelay(patience), ChatBusy(False)
        self._playback, self._questions, self._cues = playback, questions, cues
        self._draft: Draft | None = None
        # The chat keeps a withdrawn draft's words until others take their place.
        self._withdrawn = False

    @property
    def open(self) -> Draft | None:
        """The draft that the caller can add to or take back."""
        return self._draft if self._draft and self._draft.state is not DraftState.INTERIM else None

    @property
    def can_ask(self) -> bool:
        return self.chat.takes_drafts and not self.chat.busy

    def holds_reply(self, now_ms: int) -> bool:
        if not (draft := self.open):
            return False
        return now_ms < (draft.due.play_ms if draft.state is DraftState.ASKED else draft.due.commit_ms)

    def ask_on_interim(self, text: str, due: Deadlines) -> Iterator[Action]:
        yield from self.discard_interim(unless=text)
        if not self._draft and _plain_words(text):
            self._draft = Draft(DraftState.INTERIM, text, due)
            yield Ask(parse(text).request, True, due.paused_ms, self._replace_withdrawn())

    def discard_interim(self, unless: str = "") -> Iterator[Action]:
        """It is kept if it has the same words as `unless`."""
        if self._draft and not self.open and _plain_words(self._draft.text) != _plain_words(unless):
            self._draft = None
            yield Discard()

    def begin(self, text: str, due: Deadlines, reopened: bool) -> Iterator[Action]:
        if self.can_ask:
            yield from self._ask(text, due, draft=True)
        else:
            yield from self.discard_interim()
        self._draft = Draft(DraftState.ASKED if self.can_ask else DraftState.HELD, text, due, reopened)

    def commit(self, text: str, due: Deadlines, reopened: bool) -> Iterator[Action]:
        """Makes a turn of the open draft, or of words that never were one."""
        self._playback.turn_committed()
        if not reopened:
            self.delay.turn_not_reopened()
        if self._draft and self._draft.state is DraftState.ASKED:
            yield Commit(parse(text).request)
        else:
            yield from self._ask(text, due, draft=False)
        self._draft = None

    def settle(self, draft: Draft, now_ms: int, hung_up: bool) -> Iterator[Action]:
        """After a hang-up nothing can be added, so it runs if its reply could have begun."""
        if now_ms >= (draft.due.play_ms if hung_up else draft.due.commit_ms):
            yield from self.commit(draft.text, draft.due, draft.reopened)
        elif hung_up:
            yield from self.abandon()

    def reopen(self) -> Iterator[Action]:
        if draft := self.open:
            self.delay.turn_reopened()
            yield from self._withdraw(draft)

    def abandon(self) -> Iterator[Action]:
        if draft := self.open:
            yield from self._withdraw(draft)
            yield self.keep_unfinished(draft.text)

    def keep_unfinished(self, text: str) -> KeepUnfinished:
        return KeepUnfinished(text, self._replace_withdrawn())

    def _ask(self, text: str, due: Deadlines, draft: bool) -> Iterator[Action]:
        self._playback.request_made(draft)
        self._questions.move_on()
        self._cues.expect_reply(soon=draft)
        yield from self.discard_interim(unless=text)
        if not self._draft or self._draft.state is DraftState.HELD:
            yield Ask(parse(text).request, draft, due.paused_ms, self._replace_withdrawn())
        elif not draft:
            yield Commit(parse(text).request)

    def _withdraw(self, draft: Draft) -> Iterator[Action]:
        self._draft = None
        if draft.state is DraftState.ASKED:
            self._withdrawn = True
            self._cues.expect_no_reply()
            yield Withdraw()

    def _replace_withdrawn(self) -> bool:
        withdrawn, self._withdrawn = self._withdrawn, False
        return withdrawn


def _plain_words(text: str) -> list[str]:
    """A request's words with their signs, since "5" is not "-5". Empty if it also instructs the gateway."""
    if parse(text).note.opening is not None or parse(text).request.call_back:
        return []
    return [word.rstrip(".,?!") for word in text.lower().split()]
