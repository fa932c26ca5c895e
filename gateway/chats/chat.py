"""One chat: its settings, its ordered queue of turns, and every change to a turn.

Each change is stored, then published on the event bus.
"""

import asyncio
import contextlib
import logging
import math
import time
import uuid
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gateway.agents.agent import Agent, AgentEvent, MessageEnded, Text, ToolUsed
from gateway.agents.reply_text import closing_fence
from gateway.chats import events
from gateway.chats.approvals import ApprovalGate
from gateway.chats.note_sync import NoteSync
from gateway.chats.runner import TurnRunner
from gateway.chats.settings import ChatSettings
from gateway.chats.store import ChatRow, Origin
from gateway.chats.turn import Approval, State, Turn
from gateway.language.en import chats as sentences
from gateway.language.errors import SpokenError

if TYPE_CHECKING:
    from gateway.chats.chats import Chats

log = logging.getLogger(__name__)

_MAX_WAITING_TURNS = 1000
_KEPT_TOOLS, _SUBJECT_CHARACTERS = 200, 300
# For how long a reply that nobody has heard is kept for the next call, and a wish to be called back stands.
OWED_S, _CALL_BACK_S = 7 * 24 * 3600, 4 * 3600


class Chat:
    def __init__(self, row: ChatRow, chats: "Chats", tasks: asyncio.TaskGroup) -> None:
        self.id, self.name, self.folder = row.id, row.name, Path(row.folder)
        self.row, self.store, self.bus, self._tasks = row, chats.store, chats.bus, tasks
        self.settings = ChatSettings.stored(row.settings)
        # The turn being answered, then those that wait.
        self.queue: deque[Turn] = deque()
        self.approvals, self.notes = ApprovalGate(self), NoteSync(self, tasks)
        self.runner = TurnRunner(self, chats.agents, chats.model_aliases, tasks)
        # How many calls are on it, and what the latest is doing.
        self.calls = 0
        self.call_state: events.CallState | None = None
        # When its agent was last needed. A chat that is only looked at must not push out a warm agent.
        self.used_at = -math.inf
        # Once `closing`, no further turn is begun. The store holds the queue for the next start.
        self.closing = self.deleted = False
        self._answering: asyncio.Task[None] | None = None
        # The turn that the agent got last, and the event that lets its side effects happen.
        self._latest: Turn | None = None
        self._committed = asyncio.Event()

    @property
    def agent(self) -> Agent:
        return self.runner.agent

    @property
    def running(self) -> Turn | None:
        return self.queue[0] if self.queue and self.queue[0].state is State.RUNNING else None

    @property
    def busy(self) -> bool:
        """Whether it has work other than a draft."""
        return any(not turn.draft for turn in self.queue)

    # The chat's own record

    def settings_for(self, turn: Turn) -> ChatSettings:
        return self.settings.changed(turn.overrides) if turn.overrides else self.settings

    def configure(self, changes: Mapping[str, Any]) -> None:
        """Changes its settings. Raises ValidationError."""
        settings = self.settings.changed(changes)
        self.update(settings=settings.model_dump(exclude_defaults=True))
        self.settings = settings
        self.bus.publish(events.ChatUpdated(self.id))
        if (pending := self.approvals.pending) and not settings.edit_mode:
            self.approvals.decide(pending.approval.id, "refuse", "page")

    def update(self, **fields: Any) -> None:
        """Stores changes to its row. Raises SpokenError."""
        if self.deleted:
            raise SpokenError(sentences.DELETED)
        self.row = self.store.save_chat(replace(self.row, **fields))

    def touch(self) -> None:
        self.update(last_active=time.time())

    def reset(self, origin: Origin | None = None) -> None:
        """Gives later turns a new session: an empty one, or a new fork of `origin`."""
        kept = self.row.origin and replace(self.row.origin, path="")
        last = max((turn.id for turn in self.store.turns(self.id, 1)), default=0)
        self.update(session_id=str(uuid.uuid4()), context_from=last, origin=origin or kept)
        self.bus.publish(events.ChatReset(self.id))

    @property
    def pending_notices(self) -> str:
        return self.row.news

    def add_notice(self, error: SpokenError) -> None:
        """Keeps a failure that belongs to no reply, until the next call or reply has said it."""
        log.warning(error.sentence)
        log.debug(error.detail)
        if error.sentence not in self.pending_notices:
            self._set_notices(f"{self.pending_notices} {error.sentence}")
            self.bus.publish(events.ChatUpdated(self.id))

    def notices_delivered(self, notices: str) -> None:
        """Clears these. Any that were added while they were being said stay pending."""
        self._set_notices(self.pending_notices.removeprefix(notices))

    def request_call_back(self) -> None:
        self.update(ring_until=time.time() + _CALL_BACK_S)
        for turn in self.queue:
            self._save(turn, owed_until=time.time() + OWED_S)

    @contextlib.contextmanager
    def in_a_call(self) -> Iterator[None]:
        self.calls += 1
        try:
            yield
        finally:
            self.calls, self.used_at = self.calls - 1, time.monotonic()

    def set_call_state(self, state: events.CallState) -> None:
        if state != self.call_state:
            self.call_state = state
            self.bus.publish(state)

    # A turn's way through the queue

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
        """Makes a turn, and stores its words before anything sees them. Raises SpokenError if it cannot.

        The reply to words that were said `aloud`, or sent during a call, is owed to the caller until a call
        has played it.
        """
        turn = Turn(self.id, text, state, draft, overrides=overrides or {}, client_id=client_id, aloud=aloud)
        if aloud or (self.calls and state.open):
            _change(turn, owed_until=time.time() + OWED_S)
        self._store_new(turn)
        if replaces:
            self.remove(replaces)
        if state.open:
            self._enqueue(turn)
        self.bus.publish(events.TurnChanged(self.id, turn))
        return turn

    def steer(self, text: str, refusing: str | None = None) -> None:
        """Gives spoken words to the running turn. If that has just ended, they are a turn of their own."""
        turn = self._store_new(Turn(self.id, text, aloud=True))

        async def pass_on() -> None:
            if await self.runner.steer(text):
                self._save(turn, state=State.DONE, reply=sentences.STEERED)
            else:
                self._enqueue(turn)
                self._save(turn, owed_until=time.time() + OWED_S)
            # The refusal comes last, so that the agent has the words before it takes its next step.
            if refusing:
                self.approvals.decide(refusing, "refuse", "voice")

        self._tasks.create_task(pass_on())

    def transcribed(self, turn: Turn, text: str) -> None:
        if turn.state is State.TRANSCRIBING:
            self._save(turn, transcript=text, state=State.WAITING)
            self._answer_next()

    def commit(self, draft: Turn) -> None:
        """Makes a draft a turn that can no longer be taken back."""
        self._save(draft, draft=False)
        if self.running is draft:
            self._committed.set()
        self._answer_next()

    def withdraw(self, turn: Turn) -> None:
        """Takes a turn back. Its words are kept, but it is as if they had never been asked."""
        self._leave_queue(turn)
        _change(turn, reply="", message_ends=(), heard=None, owed_until=0)
        self._save(turn, state=State.UNFINISHED, draft=False, in_context=False)
        self._answer_next()

    def remove(self, withdrawn: Turn) -> None:
        self.store.delete(withdrawn)
        self.bus.publish(events.TurnRemoved(self.id, withdrawn))

    def cancel(self, turn: Turn) -> None:
        if turn.draft or turn.state is not State.RUNNING:
            self.withdraw(turn)
        else:
            self._leave_queue(turn)
            self._save(turn, state=State.CANCELLED, reply=turn.reply.rstrip(), owed_until=0)

    def fail(self, turn: Turn, error: SpokenError) -> None:
        # The detail can quote a key or the caller's words, so the default log gets only the sentence.
        log.warning("Turn %d failed: %s", turn.id, error.sentence)
        log.debug("Turn %d: %s", turn.id, error.detail)
        self._leave_queue(turn)
        self.add_sentence(turn, error.sentence)
        _change(turn, notice=error.sentence, detail=error.detail)
        self._save(turn, state=State.FAILED, reply=turn.reply.rstrip())

    def recover(self, turn: Turn) -> None:
        """Takes up a turn that the gateway's last run left open."""
        if turn.draft:
            self.withdraw(turn)
        elif turn.state is State.RUNNING:
            lapsed = [replace(each, decision=each.decision or "lapsed") for each in turn.approvals]
            _change(turn, approvals=lapsed)
            self.fail(turn, SpokenError(sentences.SHUT_DOWN, "Interrupted by a restart."))
        elif self.store.ended_unsaved(turn):
            self.fail(turn, SpokenError(sentences.END_NOT_SAVED))
        else:
            self._enqueue(turn)

    def sent_before(self, client_id: str) -> Turn | None:
        turn = self.store.sent_as(self.id, client_id)
        return turn and self.live(turn)

    def live(self, stored: Turn) -> Turn:
        """The queue's object for a turn that was read from the store, whose row lacks the latest words."""
        queued = self.queue if stored.state.open else ()
        return next((turn for turn in queued if turn.id == stored.id), stored)

    async def ended(self, turn: Turn) -> None:
        over = asyncio.Event()
        with self.bus.subscribe(lambda _: None if turn.state.open else over.set(), self.id):
            if turn.state.open:
                await over.wait()

    async def stop(self) -> None:
        """Shuts the chat down. The store still holds the queue, for the next start."""
        self.closing = True
        if work := [*filter(None, [self._answering, self.runner.warming]), *self.notes.pushes]:
            for task in work:
                task.cancel()
            await asyncio.wait(work)
        await self.agent.close()

    # What is recorded in a turn

    def add_output(self, turn: Turn, output: AgentEvent) -> None:
        match output:
            case Text(delta):
                _change(turn, reply=turn.reply + delta)
                self.store.add_to_reply(turn, delta)
            case MessageEnded() if turn.reply:
                if not turn.reply.endswith("\n\n"):
                    self.add_output(turn, Text("\n\n"))
                if len(turn.reply) not in turn.message_ends[-1:]:
                    _change(turn, message_ends=[*turn.message_ends, len(turn.reply)])
            case ToolUsed(name, subject):
                output = ToolUsed(name, subject[:_SUBJECT_CHARACTERS])
                self._write(turn, tools=[*turn.tools, output][-_KEPT_TOOLS:])
        self.bus.publish(events.AgentOutput(self.id, turn, output))

    def add_sentence(self, turn: Turn, sentence: str) -> None:
        """Adds a sentence of the gateway's own to the reply, outside any code block that was left open."""
        if fence := closing_fence(turn.messages()[-1]):
            self.add_output(turn, Text(fence))
        for output in (MessageEnded(), Text(sentence), MessageEnded()):
            self.add_output(turn, output)

    def record_approval(self, turn: Turn, approval: Approval) -> None:
        """Adds an approval, or brings it up to date."""
        by_id = {each.id: each for each in (*turn.approvals, approval)}
        self._save(turn, approvals=list(by_id.values()))

    def record_playback(self, turn: Turn, heard: str | None, owed_until: float, resume_at: int) -> None:
        """Stores what the caller heard of a reply, and what the next call still owes them."""
        is_new = (heard, owed_until, resume_at) != (turn.heard, turn.owed_until, turn.resume_at)
        if is_new and turn.state is not State.UNFINISHED:
            self._save(turn, heard=heard, owed_until=owed_until, resume_at=resume_at)

    def record_stage(self, turn: Turn, stage: str, took_ms: int, last: bool = False) -> None:
        """Notes how long a stage took. The first figure stands. Only the `last` costs a write of its own."""
        if stage not in turn.stages_ms:
            _change(turn, stages_ms={**turn.stages_ms, stage: took_ms})
            if last:
                self._save(turn)

    def record_degraded_audio(self, turn: Turn) -> None:
        if not turn.audio_degraded:
            self._save(turn, audio_degraded=True)

    def record_dictation(self, turn: Turn | None, text: str) -> Turn:
        """Stores a note so far as unfinished words, so that a crash loses none."""
        turn = turn or Turn(self.id, "", State.UNFINISHED)
        if text:
            self._save(turn, transcript=text)
        return turn

    def record_note_saved(self, dictated: Turn, path: str) -> None:
        self._save(dictated, state=State.DONE, reply=sentences.NOTE_SAVED_AS.format(path=path))

    def record_failed_chore(self, turn: Turn, error: SpokenError) -> None:
        """The turn was answered, but its notes could not be committed."""
        self.add_notice(error)
        _change(turn, detail=error.detail)

    # Running the queue

    def _enqueue(self, turn: Turn) -> None:
        self.queue.append(turn)
        self._answer_next()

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
        # With a later turn in its context, the agent could not forget a draft that is then withdrawn.
        if self._latest and self._latest.draft:
            return False
        return bool(self.queue) and self.queue[0].state is State.WAITING and not self.closing

    async def _answer(self) -> None:
        if not self._may_begin():
            return
        self._latest = turn = self.queue[0]
        self._committed = asyncio.Event()
        if not turn.draft:
            self._committed.set()
        try:
            _change(turn, state=State.RUNNING)
            request = self.runner.request(turn, self._committed)
            await self._store_start(turn)
            self.bus.publish(events.TurnChanged(self.id, turn))
            await self.runner.answer(turn, request)
        except Exception as error:
            if turn.state is State.RUNNING:
                self.fail(turn, SpokenError.of(error))
        else:
            self._leave_queue(turn)
            self._save(turn, state=State.DONE, reply=turn.reply.rstrip())

    # Storing

    def _store_new(self, turn: Turn) -> Turn:
        if len(self.queue) >= _MAX_WAITING_TURNS:
            raise SpokenError(sentences.QUEUE_FULL)
        self.touch()
        _change(turn, id=self.store.save(turn))
        return turn

    async def _store_start(self, turn: Turn) -> None:
        """Waits until the turn is on disk as running. Without that, a restart would run it a second time."""
        _change(turn, in_context=True)
        try:
            self.store.save(turn)
            await self.store.written()
        except SpokenError:
            _change(turn, in_context=False)
            raise

    def _save(self, turn: Turn, **fields: Any) -> None:
        self._write(turn, **fields)
        self.bus.publish(events.TurnChanged(self.id, turn))

    def _write(self, turn: Turn, **fields: Any) -> None:
        _change(turn, **fields)
        try:
            if self.deleted:
                self.store.delete(turn)
            else:
                _change(turn, id=self.store.save(turn, hold=True))
        except SpokenError as error:
            log.error("Turn %d could not be saved: %s", turn.id, error.detail)

    def _set_notices(self, notices: str) -> None:
        self.row = replace(self.row, news=notices.strip())
        try:
            if not self.deleted:
                self.store.save_chat(self.row, hold=True)
        except SpokenError as error:
            log.error("A chat could not be saved: %s", error.detail)


def _change(turn: Turn, **fields: Any) -> None:
    """The one way past `Turn` being frozen."""
    vars(turn).update(fields)
