"""One turn of any agent: what its events mean, and when its model has been silent for too long."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from gateway.agents.agent import AgentEvent, MessageEnded, Notice, Text, ToolUsed
from gateway.agents.failures import stalled
from gateway.agents.reply_text import ReplyText
from gateway.agents.steps import Steps
from gateway.language.en import agents as sentences
from gateway.language.errors import SpokenError

Event = TypeVar("Event")

# When a quiet model is reported, and when it is given up on. The agents themselves would wait five minutes.
SLOW_S = 8
STALL_S = 60
# How long an agent has to stop a turn, before its process is closed.
ABORT_TIMEOUT_S = 3
# Some providers send nothing while their model reasons.
_REASONING_FACTOR = 10
_MAX_SUBJECT_CHARS = 500
# An agent lets the model try again for ever after a tool call that the token limit cut, at the full price.
_MAX_CUT_CALLS = 3
_LOOP_DETAIL = "The same calls of tools gave the same results, again and again. Try asking in another way."


def well_formed(text: str) -> str:
    """JavaScript's strings can hold half an emoji, which UTF-8 and SQLite cannot."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


class TurnReader(ABC, Generic[Event]):
    """Translates one agent's own events into ours. A subclass's `read` calls the steps below."""

    def __init__(self) -> None:
        # The agent has ended the turn by itself.
        self.settled = False
        # The turn ends here, and the agent must be stopped unless it has settled.
        self.over = False
        # The model may be reasoning, so a silence is allowed to last longer.
        self.reasoning = False
        self.failure: SpokenError | None = None
        self._text = ReplyText()
        self._steps = Steps()
        # The name and arguments of each tool under way, by the call's id.
        self._tools: dict[str, tuple[str, object]] = {}
        self._compacting = self._retrying = False
        self._cut_calls = 0
        # The sentence to add to the reply, if no more comes.
        self._ending: str | None = sentences.NO_ANSWER

    @abstractmethod
    def read(self, event: Event, /) -> Iterator[AgentEvent]:
        """Raises an error if the event says that the agent has exited."""

    @property
    def busy(self) -> bool:
        """A tool, its approval or a compaction is under way, and may be silent for any time."""
        return bool(self._tools) or self._compacting

    def _message_ended(self) -> Iterator[AgentEvent]:
        self._ending = None if self._text.has_words else sentences.NO_ANSWER
        self._retrying, self._cut_calls = False, 0
        yield from self._text.end()

    def _message_cut(self, in_a_call: bool) -> Iterator[AgentEvent]:
        """The token limit or the end of the context window cut the message, perhaps in a tool call."""
        # After a call the model goes on, and the cut is no loss.
        self._ending = sentences.NO_ANSWER if in_a_call else sentences.CUT_SHORT
        self._cut_calls += in_a_call
        yield from self._text.break_off()

    def _retry(self) -> Iterator[AgentEvent]:
        if not self._retrying:
            self._retrying = True
            yield Notice(sentences.RETRYING)

    def _tool_started(self, key: str, name: str, arguments: object) -> Iterator[AgentEvent]:
        self._tools[key] = (name, arguments)
        self._ending = sentences.NO_ANSWER
        yield from self._text.end()
        given = arguments if isinstance(arguments, dict) else {}
        subject = given.get("command") or given.get("pattern") or given.get("path") or ""
        yield ToolUsed(well_formed(name), well_formed(str(subject)[:_MAX_SUBJECT_CHARS]))

    def _tool_ended(self, key: str, result: object) -> None:
        if call := self._tools.pop(key, None):
            self._steps.add(*call, result)

    def _steered(self) -> Iterator[AgentEvent]:
        """The model has taken up the caller's new words, for which it may have to repeat earlier steps."""
        if self._ending == sentences.CUT_SHORT:
            yield from self._conclude()
        self._steps = Steps()

    def _stop_a_runaway(self) -> Iterator[AgentEvent]:
        """Ends a turn that loops or runs too long. Stopping a running tool could leave a change half made."""
        if self._tools or self.over:
            return
        if self._cut_calls >= _MAX_CUT_CALLS:
            self._ending = sentences.CUT_SHORT
        elif self._steps.looping:
            self.failure = SpokenError(sentences.LOOPED, _LOOP_DETAIL)
        elif self._steps.too_many:
            self._ending = sentences.GO_ON
        else:
            return
        self.over = True
        yield from self._conclude()

    def _conclude(self) -> Iterator[AgentEvent]:
        """Ends the text. A failure has a sentence of its own, which the chat adds."""
        yield from self._text.end()
        if self._ending and not self.failure:
            yield Text(self._ending)
            yield MessageEnded()
        self._ending = sentences.NO_ANSWER


class StallTimer:
    """Waits for a turn's events, and reports a silent model. Work that shows progress has no time limit."""

    def __init__(self, slow_s: float, stall_s: float, emit: Callable[[AgentEvent], None]) -> None:
        self._slow_s, self._stall_s, self._emit = slow_s, stall_s, emit
        self._delay_explained = False

    async def follow(self, turn: TurnReader[Event], events: asyncio.Queue[Event]) -> None:
        """Emits what the agent's events mean until the turn is over. Raises SpokenError for a stall."""
        while not turn.over:
            for event in turn.read(await self._next(turn, events)):
                self._delay_explained |= isinstance(event, Notice)
                self._emit(event)

    async def _next(self, turn: TurnReader[Event], events: asyncio.Queue[Event]) -> Event:
        if turn.busy:
            return await events.get()
        limit_s = self._stall_s * (_REASONING_FACTOR if turn.reasoning else 1)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._slow_s):
                return await events.get()
        if not self._delay_explained:
            self._delay_explained = True
            self._emit(Notice(sentences.SLOW))
        try:
            async with asyncio.timeout(limit_s - self._slow_s):
                return await events.get()
        except TimeoutError:
            raise stalled() from None
