"""One chat at work: its ordered queue of turns, which are answered one at a time."""

import asyncio
import contextlib
import logging
import time
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

from gateway.agents.agent import Agent
from gateway.chats.approvals import ApprovalGate
from gateway.chats.events import Audience, CallState, Changed, ChatEvent, News, Removed
from gateway.chats.note_sync import NoteSync
from gateway.chats.record import Record
from gateway.chats.runner import TurnRunner
from gateway.chats.seat import Agency
from gateway.chats.store import ChatRow, State, Store, Turn
from gateway.language.errors import SpokenError

log = logging.getLogger(__name__)

_MAX_WAITING_TURNS = 1000


class Chat(Record):
    def __init__(
        self,
        row: ChatRow,
        store: Store,
        agency: Agency,
        tasks: asyncio.TaskGroup,
        audiences: tuple[Audience[Turn, ChatEvent], Audience[str, News]],
    ) -> None:
        super().__init__(row, store, *audiences)
        # The turn being answered, then those that wait.
        self.queue: deque[Turn] = deque()
        self.used_at = time.monotonic()
        # How many calls are on it, and what the latest is doing.
        self.calls = 0
        self.call_state: CallState | None = None
        self.consent = ApprovalGate(self)
        self.keeper = NoteSync(self, tasks)
        # Once set, no further turn is begun. The store holds the queue for the next start.
        self.closing = False
        self._answerer, self._tasks = TurnRunner(self, agency, self.consent, self.keeper), tasks
        self._answering: asyncio.Task[None] | None = None
        self._warming: asyncio.Task[bool | SpokenError] | None = None
        self._firm = asyncio.Event()
        self._latest: Turn | None = None

    @property
    def agent(self) -> Agent:
        return self._answerer.seat.agent

    @property
    def running(self) -> Turn | None:
        return self.queue[0] if self.queue and self.queue[0].state is State.RUNNING else None

    @contextlib.contextmanager
    def in_a_call(self) -> Iterator[None]:
        self.calls += 1
        try:
            yield
        finally:
            self.calls, self.used_at = self.calls - 1, time.monotonic()

    def set_call_state(self, state: CallState) -> None:
        if state != self.call_state:
            self.call_state = state
            self.announce(state)

    def configure(self, changes: Mapping[str, Any]) -> None:
        super().configure(changes)
        if (pending := self.consent.pending) and not self.settings.edit_mode:
            self.consent.decide(pending.approval.id, "refuse", "page")

    async def warm(self) -> bool:
        """Starts the agent. False when it has no model."""
        self.used_at = time.monotonic()
        return await self._answerer.warm(self.queue[0] if self.queue else None)

    async def warm_for_a_call(self) -> bool:
        """A hang-up does not stop the start, so that a row of redials pays for it once."""

        async def warm() -> bool | SpokenError:
            try:
                return await self.warm()
            except Exception as error:
                return SpokenError.of(error)

        if not self._warming or self._warming.done():
            self._warming = self._tasks.create_task(warm())
        if isinstance(result := await asyncio.shield(self._warming), SpokenError):
            raise result
        return result

    def submit(
        self,
        text: str,
        state: State = State.WAITING,
        draft: bool = False,
        replaces: Turn | None = None,
        overrides: Mapping[str, Any] | None = None,
        client_id: str = "",
        aloud: bool = False,
    ) -> Turn:
        """Stores the words before anything sees them. Raises SpokenError where it cannot.

        The reply to words that were said `aloud`, or sent during a call, is owed to the caller until a call
        has played it.
        """
        turn = Turn(
            self.id, text, state, draft, overrides=dict(overrides or {}), client_id=client_id, aloud=aloud
        )
        if aloud or (self.calls and state.open):
            turn.owe()
        self._store_new(turn)
        if replaces:
            self.remove(replaces)
        if state.open:
            self.enqueue(turn)
        self.listening.tell(turn, Changed())
        return turn

    def remove(self, withdrawn: Turn) -> None:
        self.store.delete(withdrawn)
        self.listening.tell(withdrawn, Removed())

    def steer(self, text: str, refusing: str | None = None) -> None:
        """Gives spoken words to the running turn. If that has just ended, they are a turn of their own."""
        turn = self._store_new(Turn(self.id, text, aloud=True))

        async def pass_on() -> None:
            if await self.agent.steer(text):
                turn.state, turn.reply = State.DONE, "Passed on to the running task."
            else:
                turn.owe()
                self.enqueue(turn)
            self.save(turn)
            # Only now, so that the agent has the words before it takes its next step.
            if refusing:
                self.consent.decide(refusing, "refuse", "voice")

        self._tasks.create_task(pass_on())

    def sent_before(self, client_id: str) -> Turn | None:
        turn = self.store.sent_as(self.id, client_id)
        return turn and self.live(turn)

    def live(self, stored: Turn) -> Turn:
        """A running turn's row lacks its latest words, so the queue knows more of it."""
        return (
            next((turn for turn in self.queue if turn.id == stored.id), stored)
            if stored.state.open
            else stored
        )

    def enqueue(self, turn: Turn) -> None:
        self.queue.append(turn)
        self._answer_next()

    def transcribed(self, turn: Turn, text: str) -> None:
        if turn.state is State.TRANSCRIBING:
            turn.transcript, turn.state = text, State.WAITING
            self.save(turn)
            self._answer_next()

    async def ended(self, turn: Turn) -> None:
        changed = asyncio.Event()
        with self.listening(lambda each, _: changed.set() if each is turn and not turn.state.open else None):
            if turn.state.open:
                await changed.wait()

    def confirm(self, draft: Turn) -> None:
        draft.draft = False
        self.save(draft)
        if self.running is draft:
            self._firm.set()
        self._answer_next()

    def withdraw(self, turn: Turn) -> None:
        """Its words are kept, but it is as if they had never been asked."""
        self._leave_queue(turn)
        turn.state, turn.draft, turn.reply, turn.heard = State.UNFINISHED, False, "", None
        turn.in_context, turn.owed_until, turn.message_ends = False, 0, []
        self.save(turn)
        self._answer_next()

    def cancel(self, turn: Turn) -> None:
        if turn.draft or turn.state is not State.RUNNING:
            self.withdraw(turn)
        else:
            self._leave_queue(turn)
            turn.state, turn.reply, turn.owed_until = State.CANCELLED, turn.reply.rstrip(), 0
            self.save(turn)

    def fail(self, turn: Turn, error: SpokenError) -> None:
        # The detail can quote a key or the caller's words, so the default log gets only the sentence.
        log.warning("Turn %d failed: %s", turn.id, error.sentence)
        log.debug("Turn %d: %s", turn.id, error.detail)
        self._leave_queue(turn)
        self.say(turn, error.sentence)
        turn.state, turn.reply = State.FAILED, turn.reply.rstrip()
        turn.notice, turn.detail = error.sentence, error.detail
        self.save(turn)

    async def stop(self) -> None:
        """For shutting down. The store still holds the queue, for the next start."""
        self.closing = True
        if work := [*filter(None, [self._answering, self._warming]), *self.keeper.pushes]:
            for task in work:
                task.cancel()
            await asyncio.wait(work)
        await self.agent.close()

    def _store_new(self, turn: Turn) -> Turn:
        if len(self.queue) >= _MAX_WAITING_TURNS:
            raise SpokenError("Too many requests are waiting, so I did not take that one.")
        self.touch()
        self.store.save(turn)
        return turn

    def _leave_queue(self, turn: Turn) -> None:
        if turn is self.running and self._answering and self._answering is not asyncio.current_task():
            self._answering.cancel()
        if turn in self.queue:
            self.queue.remove(turn)
        self._answer_next()

    def _answer_next(self, ended: asyncio.Task[None] | None = None) -> None:
        if ended:
            self._answering, self.used_at = None, time.monotonic()
        if self._may_begin() and not self._answering:
            self._answering = self._tasks.create_task(self._answer())
            self._answering.add_done_callback(self._answer_next)

    def _may_begin(self) -> bool:
        # With a turn on top of it, the agent could not forget a draft that is then withdrawn.
        if self._latest and self._latest.draft:
            return False
        return bool(self.queue) and self.queue[0].state is State.WAITING and not self.closing

    async def _store_start(self, turn: Turn) -> None:
        """The agent gets the turn only after this, or a restart would run it a second time."""
        turn.in_context = True
        try:
            self.store.save(turn)
            await self.store.written()
        except SpokenError:
            turn.in_context = False
            raise

    async def _answer(self) -> None:
        if not self._may_begin():
            return
        self._latest = turn = self.queue[0]
        self._firm = asyncio.Event()
        if not turn.draft:
            self._firm.set()
        try:
            turn.state = State.RUNNING
            request = self._answerer.request(turn, self._firm)
            await self._store_start(turn)
            self.listening.tell(turn, Changed())
            await self._answerer.answer(turn, request, in_a_call=bool(self.calls))
        except Exception as error:
            if turn.state is State.RUNNING:
                self.fail(turn, SpokenError.of(error))
        else:
            self._leave_queue(turn)
            turn.state, turn.reply = State.DONE, turn.reply.rstrip()
            self.save(turn)
