"""Has a chat's agent answer one turn. With no model, the turn is repeated back as a line test."""

import asyncio
import logging
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.agents.agent import Agent, AgentEvent, NoteSaved, Request, Text, WriteFailed
from gateway.agents.registry import AgentRegistry
from gateway.agents.steps import in_answer_to
from gateway.chats.store import ChatRow
from gateway.chats.turn import Turn
from gateway.language.en import chats as sentences
from gateway.language.en.agents import NO_ANSWER
from gateway.language.errors import SpokenError

if TYPE_CHECKING:
    from gateway.chats.chat import Chat

log = logging.getLogger(__name__)

# A reply can be cut long after it was written, when later turns have already run.
_RECENT_TURNS = 8


class TurnRunner:
    """Owns the chat's agent. A reset, or a login to another kind of agent, puts a new one in its place."""

    def __init__(
        self, chat: "Chat", agents: AgentRegistry, aliases: Mapping[str, str | None], tasks: asyncio.TaskGroup
    ) -> None:
        self._chat, self._agents, self._aliases, self._tasks = chat, agents, aliases, tasks
        # The chat's row as it was when the agent was made.
        self._row = chat.row
        self.agent = self._new_agent(chat.row)
        self.warming: asyncio.Task[bool | SpokenError] | None = None
        self._starting = asyncio.Lock()
        self._line_test = False

    async def warm(self) -> bool:
        """Starts the agent for the chat's next turn. False when no agent has a model."""
        chat = self._chat
        chat.used_at = time.monotonic()
        # Turns that were taken before a reset still have the context that they were said in.
        before_reset = chat.queue and chat.queue[0].id <= chat.row.context_from
        kind = await self._start(None if before_reset else chat.row)
        if kind and kind != chat.row.agent:
            chat.update(agent=kind)
        self._line_test = not kind
        return not self._line_test

    async def warm_for_a_call(self) -> bool:
        """Like `warm`, but a hang-up does not stop the start, so that a row of redials pays for it once."""

        async def warm() -> bool | SpokenError:
            try:
                return await self.warm()
            except Exception as error:
                return SpokenError.of(error)

        if not self.warming or self.warming.done():
            self.warming = self._tasks.create_task(warm())
        if isinstance(result := await asyncio.shield(self.warming), SpokenError):
            raise result
        return result

    def terminal_command(self) -> str:
        """Carries the chat's session on in a terminal. After a reset, that is not yet the present agent's."""
        return self._new_agent(self._chat.row).terminal_command()

    async def steer(self, text: str) -> bool:
        """Whether the running turn took the words."""
        try:
            return await self.agent.steer(text)
        except Exception as error:
            log.warning("The agent could not be steered: %s", SpokenError.of(error).sentence)
            return False

    def request(self, turn: Turn, committed: asyncio.Event) -> Request:
        """What the agent is to be asked. Make it before the turn itself is stored as part of the context."""
        chat = self._chat
        forgotten = chat.row.context_from if turn.id > chat.row.context_from else 0
        recent = [each for each in chat.store.in_context(chat.id, _RECENT_TURNS) if each.id > forgotten]
        settings = chat.settings_for(turn)
        return Request(
            turn.id,
            in_answer_to(recent[0].reply if recent else "", turn.transcript),
            committed,
            recent[0].id if recent else 0,
            {earlier.id: earlier.heard for earlier in recent},
            settings.save_path,
            settings.model and self._aliases.get(settings.model.lower(), settings.model),
            settings.thinking,
            partial(chat.approvals.ask, turn) if settings.edit_mode else None,
        )

    async def answer(self, turn: Turn, request: Request) -> None:
        chat, clock = self._chat, asyncio.get_running_loop().time
        began_s = clock()

        def on_output(output: AgentEvent) -> None:
            match output:
                case NoteSaved(path):
                    chat.notes.track(turn, path)
                case WriteFailed("change", cause):
                    chat.approvals.not_made(turn, cause)
                case WriteFailed("note", cause):
                    chat.add_sentence(turn, sentences.NOTE_NOT_SAVED.format(cause=cause))
                case _:
                    chat.add_output(turn, output)
            # A call that times this turn has recorded its own figure by now.
            if isinstance(output, Text):
                chat.record_stage(turn, "model", round((clock() - began_s) * 1000))

        # A call looks for a new login once, as it begins.
        if (self._line_test and chat.calls) or not await self.warm():
            chat.add_sentence(turn, sentences.LINE_TEST_REPLY.format(words=turn.transcript))
        else:
            await self.agent.ask(request, on_output)
        # Whatever the agent, a caller is never left in silence.
        if not any(character.isalnum() for character in turn.reply):
            chat.add_sentence(turn, NO_ANSWER)
        if chat.notes.has_chores(turn):
            await request.committed.wait()
            try:
                await chat.notes.sync(turn)
            except SpokenError as error:
                chat.record_failed_chore(turn, error)
        # A caller can cut a reply short, so a call says pending notices itself. Other replies carry them.
        if chat.pending_notices and not turn.owed_until:
            # They would be lost with a draft that is withdrawn.
            await request.committed.wait()
            if notices := chat.pending_notices:
                chat.notices_delivered(notices)
                chat.add_sentence(turn, notices)

    async def _start(self, row: ChatRow | None) -> str | None:
        """Starts the agent of `row`, or else the present one. Gives its kind, or None if it has no model."""
        async with self._starting:
            if row and row.session_id != self._row.session_id:
                await self.agent.close()
                self.agent, self._row = self._new_agent(row), row
            if await self.agent.start():
                return self._row.agent
            # A fork of a terminal session stays with the agent whose session it is.
            for kind in () if self._row.origin else self._agents.installed:
                other = replace(self._row, agent=kind)
                if kind != self._row.agent and await (agent := self._new_agent(other)).start():
                    self.agent, self._row = agent, other
                    return kind
            return None

    def _new_agent(self, row: ChatRow) -> Agent:
        fork_of = Path(row.origin.path) if row.origin and row.origin.path else None
        return self._agents.new(row.agent, Path(row.folder), row.id, row.session_id, fork_of)
