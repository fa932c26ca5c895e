"""Writes a dictated note down word for word. It needs no model."""

import asyncio
from collections.abc import Callable

from gateway.audio import cues
from gateway.call.output import SpeechOutput
from gateway.chats.chat import Chat
from gateway.chats.store import State, Turn
from gateway.floor.actions import Dictated
from gateway.floor.events import Event, YesOrNoAsked
from gateway.language.errors import SpokenError

STILL_NOTING = "I'm still taking your note."


class NoteTaker:
    def __init__(self, mouth: SpeechOutput, tasks: asyncio.TaskGroup, tell: Callable[[Event], None]) -> None:
        self._mouth, self._tasks, self._tell = mouth, tasks, tell
        # The note so far. It is stored as unfinished words, so that a crash loses none.
        self._turn: Turn | None = None
        self._asked = False

    def take(self, note: Dictated) -> None:
        mouth, chat, turn = self._mouth, self._mouth.chat, self._turn
        if not turn and note.state == "open":
            if note.text:
                mouth.cue(cues.TAKEN)
            else:
                mouth.say("Go ahead.", repeatable=False)
        if note.may_be_over:
            mouth.say("Was that end note, yes or no?", lambda: self._tell(YesOrNoAsked()), repeatable=False)
        elif self._asked and note.state == "open":
            # The caller may believe that the note is over, and have said a request into it.
            mouth.say(STILL_NOTING, repeatable=False)
        self._asked = note.may_be_over
        turn = turn or Turn(chat.id, "", State.UNFINISHED)
        self._turn = turn if note.state == "open" else None
        mouth.hold_replies(note.state == "open")
        if note.text:
            turn.transcript = note.text
            chat.save(turn)
        if note.state == "cancelled" or (note.state == "ended" and not note.text):
            mouth.say("No note was saved.")
        elif note.state != "open" and note.text:
            self._tasks.create_task(self._file(chat, turn, unfinished=note.state == "cut_off"))

    async def _file(self, chat: Chat, turn: Turn, unfinished: bool) -> None:
        try:
            path = await chat.keeper.save_note(turn, unfinished)
        except Exception as error:
            chat.fail(turn, SpokenError.of(error))
            return
        if unfinished:
            chat.keep_news(
                SpokenError("Your last note was cut off. I saved what I had, marked as unfinished.")
            )
        else:
            turn.state, turn.reply = State.DONE, f"Saved the note as `{path}`."
            chat.save(turn)
            count = len(turn.transcript.split())
            self._mouth.say(f"Saved the note, {count} word{'s' * (count != 1)}.")
        try:
            await chat.keeper.keep(turn)
        except SpokenError as error:
            chat.keep_news(error)
