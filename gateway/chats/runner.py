"""Answers one turn of a chat: by its agent or else as a line test, and then does the notes' chores."""

import asyncio
from functools import partial

from gateway.agents.agent import AgentEvent, NoteSaved, Request, Text, WriteFailed
from gateway.agents.failures import NO_ANSWER
from gateway.agents.steps import in_answer_to
from gateway.chats.approvals import ApprovalGate
from gateway.chats.note_sync import NoteSync, has_chores
from gateway.chats.record import Record
from gateway.chats.seat import Agency, Seat
from gateway.chats.store import Turn
from gateway.language.errors import SpokenError

# A reply can be cut long after it was written, when later turns have already run.
_RECENT_TURNS = 8


class TurnRunner:
    def __init__(self, chat: Record, agency: Agency, consent: ApprovalGate, keeper: NoteSync) -> None:
        self._chat, self._agency, self._consent, self._keeper = chat, agency, consent, keeper
        self.seat = Seat(agency, chat.row)
        self._line_test = False

    async def warm(self, next_turn: Turn | None) -> bool:
        """Starts the agent. False when it has no model: turns are then repeated back, as a line test."""
        chat = self._chat
        # Turns that were taken before a reset still have the context that they were said in.
        earlier = next_turn and next_turn.id <= chat.row.context_from
        kind = await self.seat.fill(None if earlier else chat.row)
        if kind and kind != chat.row.agent:
            chat.update(agent=kind)
        self._line_test = not kind
        return not self._line_test

    def request(self, turn: Turn, committed: asyncio.Event) -> Request:
        """Make it before the turn itself is stored as part of the context."""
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
            self._agency.model(settings.model),
            settings.thinking,
            partial(self._consent.ask, turn) if settings.edit_mode else None,
        )

    async def answer(self, turn: Turn, request: Request, in_a_call: bool) -> None:
        chat, clock = self._chat, asyncio.get_running_loop().time
        began_s = clock()

        def take(event: AgentEvent) -> None:
            # A call times the turns that are spoken in it.
            if isinstance(event, Text) and "pause" not in turn.stages_ms:
                turn.stages_ms.setdefault("model", round((clock() - began_s) * 1000))
            match event:
                case NoteSaved(path):
                    self._keeper.take(turn, path)
                case WriteFailed("change", cause):
                    self._consent.not_made(turn, cause)
                case WriteFailed("note", cause):
                    chat.say(turn, f"The note was not saved, because {cause}.")
                case _:
                    chat.take(turn, event)

        # A call looks for a new login once, as it begins.
        if (self._line_test and in_a_call) or not await self.warm(turn):
            chat.say(turn, f"I heard: {turn.transcript}")
        else:
            await self.seat.agent.ask(request, take)
        # Whatever the agent, a caller is never left in silence.
        if not any(character.isalnum() for character in turn.reply):
            chat.say(turn, NO_ANSWER)
        if has_chores(chat.settings_for(turn)):
            await request.committed.wait()
            try:
                await self._keeper.keep(turn)
            except SpokenError as error:
                chat.keep_news(error)
                turn.detail = error.detail
        # A caller can cut a reply short, so a call says the news itself.
        if chat.row.news and not turn.owed_until:
            # It would be lost with a draft that is withdrawn.
            await request.committed.wait()
            if news := chat.take_news():
                chat.say(turn, news)
