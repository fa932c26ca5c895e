"""One chat at work: its ordered queue of turns, and the agent that answers them."""

import asyncio
import contextlib
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from gateway.agents.agent import Agent, AgentEvent, MessageEnded, Request, Text
from gateway.chats.store import ChatRow, State, Store, Turn
from gateway.errors import SpokenError

log = logging.getLogger(__name__)

_MAX_WAITING_TURNS = 1000
# A reply can be cut long after it was written, when later turns have already run.
_RECENT_TURNS = 8


@dataclass(frozen=True)
class Changed:
    """The turn is new, or its state is."""


@dataclass(frozen=True)
class Removed:
    """The turn was a draft, and its words are now in a later turn."""


ChatEvent = AgentEvent | Changed | Removed
Listener = Callable[[Turn, ChatEvent], None]


class Chat:
    def __init__(self, row: ChatRow, store: Store, agent: Agent, tasks: asyncio.TaskGroup) -> None:
        self.id, self.name = row.id, row.name
        self.agent = agent
        # The turn being answered, then those that wait.
        self.queue: deque[Turn] = deque()
        self.used_at = time.monotonic()
        self.calls = 0
        self._store, self._tasks = store, tasks
        self._listeners: list[Listener] = []
        self._answering: asyncio.Task[None] | None = None
        self._firm = asyncio.Event()
        self._line_test = False

    @contextlib.contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    async def warm(self) -> bool:
        """Starts the agent. False when it has no model: turns are then repeated back, as a line test."""
        self.used_at = time.monotonic()
        self._line_test = not await self.agent.start()
        return not self._line_test

    def submit(
        self, text: str, state: State = State.WAITING, draft: bool = False, replaces: Turn | None = None
    ) -> Turn:
        """Stores the words before anything sees them. Raises SpokenError where it cannot."""
        if len(self.queue) >= _MAX_WAITING_TURNS:
            raise SpokenError("Too many requests are waiting, so I did not take that one.")
        turn = Turn(self.id, text, state, draft)
        self._store.save(turn)
        self._store.touch(self.id)
        if replaces:
            self._store.delete(replaces)
            self._tell(replaces, Removed())
        if state is State.WAITING:
            self.enqueue(turn)
        self._tell(turn, Changed())
        return turn

    def enqueue(self, turn: Turn) -> None:
        self.queue.append(turn)
        self._answer_next()

    def confirm(self, draft: Turn) -> None:
        draft.draft = False
        self.save(draft)
        if self.queue and self.queue[0] is draft:
            self._firm.set()

    def withdraw(self, draft: Turn) -> None:
        if draft.state is State.RUNNING and self._answering:
            self._answering.cancel()
        if draft in self.queue:
            self.queue.remove(draft)
        draft.state, draft.draft, draft.reply, draft.heard = State.UNFINISHED, False, "", None
        self.save(draft)

    def fail(self, turn: Turn, error: SpokenError) -> None:
        # The detail can quote a key or the caller's words, so the default log gets only the sentence.
        log.warning("Turn %d failed: %s", turn.id, error.sentence)
        log.debug("Turn %d: %s", turn.id, error.detail)
        self._say(turn, error.sentence)
        turn.state, turn.detail = State.FAILED, error.detail
        self.save(turn)

    def save(self, turn: Turn) -> None:
        try:
            self._store.save(turn)
        except SpokenError as error:
            log.error("Turn %d could not be saved: %s", turn.id, error.detail)
        self._tell(turn, Changed())

    def stop(self) -> None:
        """For shutting down. The store still holds the queue, for the next start."""
        self.queue.clear()
        if self._answering:
            self._answering.cancel()

    def _answer_next(self, ended: asyncio.Task[None] | None = None) -> None:
        if ended:
            self._answering, self.used_at = None, time.monotonic()
        if self.queue and not self._answering:
            self._answering = self._tasks.create_task(self._answer())
            self._answering.add_done_callback(self._answer_next)

    async def _answer(self) -> None:
        if not self.queue:
            return
        turn = self.queue[0]
        turn.state = State.RUNNING
        self._firm = asyncio.Event()
        if not turn.draft:
            self._firm.set()
        try:
            # If this is not stored, a restart would run the turn a second time.
            self._store.save(turn)
            self._tell(turn, Changed())
            if self._line_test or not await self.warm():
                self._say(turn, f"I heard: {turn.transcript}")
            else:
                await self.agent.ask(self._request(turn), partial(self._take, turn))
            if not any(character.isalnum() for character in turn.reply):
                self._say(turn, "The agent finished without an answer.")
        except Exception as error:
            if not isinstance(error, SpokenError):
                log.exception("Turn %d hit a fault", turn.id)
                error = SpokenError("Something went wrong on my side.", repr(error))
            self.queue.popleft()
            self.fail(turn, error)
        else:
            self.queue.popleft()
            turn.state, turn.reply = State.DONE, turn.reply.rstrip()
            self.save(turn)

    def _request(self, turn: Turn) -> Request:
        recent = self._store.answered_before(turn, _RECENT_TURNS)
        heard = {earlier.id: earlier.heard for earlier in recent if earlier.heard is not None}
        return Request(turn.id, turn.transcript, self._firm, recent[0].id if recent else 0, heard)

    def _say(self, turn: Turn, sentence: str) -> None:
        for event in (MessageEnded(), Text(sentence), MessageEnded()):
            self._take(turn, event)

    def _take(self, turn: Turn, event: AgentEvent) -> None:
        if isinstance(event, Text):
            turn.reply += event.delta
        elif isinstance(event, MessageEnded) and turn.reply and not turn.reply.endswith("\n\n"):
            self._take(turn, Text("\n\n"))
        self._tell(turn, event)

    def _tell(self, turn: Turn, event: ChatEvent) -> None:
        for listener in self._listeners:
            try:
                listener(turn, event)
            except Exception:
                log.exception("A listener to turn %d hit a fault", turn.id)
