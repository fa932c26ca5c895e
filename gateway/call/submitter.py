"""Hands the caller's words to the chat in focus: as a turn, as steering for the running one, or as a note."""

import asyncio
from collections.abc import Callable

from gateway.audio import cues
from gateway.call.focus import CallChats
from gateway.call.output import SpeechOutput
from gateway.chats.chat import Chat
from gateway.chats.turn import State, Turn
from gateway.floor.actions import Dictated
from gateway.language.en import calls as sentences
from gateway.language.errors import SpokenError
from gateway.language.intents import SpokenRequest


class TurnSubmitter:
    """Carries out the floor's decisions about requests. The state of a draft is the floor's alone."""

    def __init__(self, chats: CallChats, output: SpeechOutput, can_ring: Callable[[], bool]) -> None:
        self._chats, self._output, self._can_ring = chats, output, can_ring
        # The turn that the floor's draft became. A withdrawn one stays here until other words replace it.
        self._draft: Turn | None = None
        self._misheard: Turn | None = None

    def ask(self, request: SpokenRequest, draft: bool = False, replaces: bool = False) -> Turn | None:
        """Gives the new turn, or None where the words went to the running one."""
        chat, turn = self._chats.focus, None
        replaced = self._take_draft() if replaces else None
        refused = chat.approvals.pending if request.refuses else None
        steering = request.text if refused else request.steering
        if steering and chat.running and not replaced:
            chat.steer(steering, refusing=refused.approval.id if refused else None)
            self._output.say(sentences.REFUSED_AND_PASSED_ON if refused else sentences.PASSED_ON)
        else:
            turn = chat.submit(request.text, draft=draft, replaces=replaced, aloud=True)
            if draft:
                self._draft = turn
            if turn is not chat.queue[0]:
                self._output.say(sentences.NEXT_IN_LINE, repeatable=False)
        # A draft's call back is promised only once it can no longer be taken back.
        if request.call_back and not (turn and draft):
            self.promise_call_back()
        return turn

    def keep_unfinished(self, text: str, replaces: bool = False) -> None:
        self._chats.focus.submit(text, State.UNFINISHED, replaces=self._take_draft() if replaces else None)

    def commit(self, request: SpokenRequest) -> None:
        # It may have been cancelled from the page meanwhile.
        if (turn := self._take_draft()) and turn.draft:
            self._chats.of(turn).commit(turn)
            if request.call_back:
                self.promise_call_back()

    def withdraw(self) -> None:
        if self._draft and self._draft.draft:
            self._chats.of(self._draft).withdraw(self._draft)

    def discard(self) -> None:
        self.withdraw()
        if turn := self._take_draft():
            self._chats.of(turn).remove(turn)

    def promise_call_back(self) -> None:
        if not self._can_ring():
            self._output.say(sentences.NO_NUMBER_TO_RING)
        elif not self._chats.focus.queue:
            self._output.say(sentences.NOTHING_TO_CALL_ABOUT)
        else:
            self._chats.focus.request_call_back()
            self._output.say(sentences.WILL_CALL_BACK)

    def transcription_failed(self, detail: str) -> None:
        """Stores a failed turn, which is spoken. A sentence may fail in several spans, but is one turn."""
        if self._misheard and self._misheard.owed_until:
            return
        chat = self._chats.focus
        try:
            self._misheard = chat.submit("", State.TRANSCRIBING, aloud=True)
        except SpokenError as refusal:
            self._output.say(refusal.sentence)
        else:
            chat.fail(self._misheard, SpokenError(sentences.NOT_MADE_OUT, detail))

    def _take_draft(self) -> Turn | None:
        draft, self._draft = self._draft, None
        return draft


class NoteTaker:
    """Writes a dictated note down word for word. It needs no model."""

    def __init__(self, chats: CallChats, output: SpeechOutput, tasks: asyncio.TaskGroup) -> None:
        self._chats, self._output, self._tasks = chats, output, tasks
        # The open note's turn, and whether the caller was last asked if it had ended.
        self._turn: Turn | None = None
        self._asked = False

    def update(self, note: Dictated) -> None:
        output, chat, is_open = self._output, self._chats.focus, note.state == "open"
        if is_open and not self._turn:
            if note.text:
                output.cue(cues.TAKEN)
            else:
                output.say(sentences.GO_AHEAD, repeatable=False)
        if note.may_be_over:
            output.ask_yes_or_no(sentences.WAS_THAT_THE_END, repeatable=False)
        elif is_open and self._asked:
            # The caller may believe that the note is over, and have said a request into it.
            output.say(sentences.STILL_NOTING, repeatable=False)
        output.hold(is_open)
        turn = chat.record_dictation(self._turn, note.text)
        self._turn, self._asked = turn if is_open else None, note.may_be_over
        if note.state == "cancelled" or (note.state == "ended" and not note.text):
            output.say(sentences.NO_NOTE)
        elif note.text and not is_open:
            self._tasks.create_task(self._save(chat, turn, unfinished=note.state == "cut_off"))

    async def _save(self, chat: Chat, turn: Turn, unfinished: bool) -> None:
        try:
            path = await chat.notes.save_note(turn, unfinished)
        except Exception as error:
            chat.fail(turn, SpokenError.of(error))
            return
        if unfinished:
            chat.add_notice(SpokenError(sentences.NOTE_CUT_OFF))
        else:
            chat.record_note_saved(turn, path)
            self._output.say(sentences.note_saved(len(turn.transcript.split())))
        try:
            await chat.notes.sync(turn)
        except SpokenError as error:
            chat.add_notice(error)
