"""Carries out the caller's commands. None of them needs a model."""

from collections.abc import Callable, Coroutine
from typing import Any, Protocol

from gateway.audio import cues
from gateway.call import reports
from gateway.call.approval_prompt import DECISIONS, ApprovalPrompt
from gateway.call.chat_switcher import ChatSwitcher
from gateway.call.note_taker import STILL_NOTING
from gateway.call.output import SpeechOutput
from gateway.call.services import CallServices
from gateway.chats.callbacks import request_call_back
from gateway.chats.chat import Chat
from gateway.chats.events import EndReason
from gateway.chats.store import State
from gateway.floor.actions import Cue, RunCommand
from gateway.floor.name import HOLD_NAME
from gateway.language.en.grammar import Command
from gateway.tts.choice import FASTEST

_RATE_STEP, _SLOWEST_BY_VOICE = 1.15, 0.5
_VOLUME_STEP, _QUIETEST, _LOUDEST = 2, 0.125, 4
# "Say that again" in mid-reply goes back about a sentence.
_REPEATED_MS = 3000
_WORK_GOES_ON = "The work goes on. To end it, say cancel that."
_NOT_YES = "A yes is not enough. Press 1, or say the word that is spelled: ay, pee, pee, are, oh, vee, ee."


class Controls(Protocol):
    """What the operator can do to its call."""

    def end(self, goodbye: str, reason: EndReason) -> None: ...
    def move(self, chat: Chat) -> None: ...
    def later(self, work: Coroutine[Any, Any, None]) -> None: ...


class CommandHandler:
    def __init__(
        self,
        call: Controls,
        office: CallServices,
        mouth: SpeechOutput,
        directory: ChatSwitcher,
        approver: ApprovalPrompt,
    ) -> None:
        self._call, self._office, self._mouth = call, office, mouth
        self._directory, self._approver = directory, approver
        self._name = office.manners.name or HOLD_NAME
        self._say: Callable[[str], object] = mouth.say
        # The chat that the call was on before this one.
        self.previous: str | None = None

    def obey(self, action: RunCommand, by_key: bool) -> None:
        command, about = action.order.command, action.order.about
        chat, directory, later = self._mouth.chat, self._directory, self._call.later
        match command:
            case _ if command in DECISIONS:
                self._approver.decide(action.order, by_key)
            case Command.TOO_SOON:
                self._say("Please hear it out first.")
            case Command.UNCLEAR:
                self._ask_again(about)
            case Command.YES if about:
                self._say(_NOT_YES)
            case Command.YES | Command.NO:
                directory.answer(command is Command.YES)
            case Command.STOP:
                self._stop(action.over_reply)
            case Command.CANCEL if directory.asking and not action.took_back:
                directory.drop_question()
            case Command.CANCEL:
                self._cancel(action.took_back)
            case Command.REPEAT:
                self._repeat(action.over_reply)
            case Command.SLOWER | Command.FASTER:
                self._change_rate(
                    _RATE_STEP if command is Command.FASTER else 1 / _RATE_STEP, action.over_reply
                )
            case Command.SOUNDS_OFF | Command.SOUNDS_ON | Command.SOUNDS_QUIETER | Command.SOUNDS_LOUDER:
                self._change_sounds(command, action.over_reply)
            case Command.STATUS:
                if action.over_reply and not chat.queue:
                    # The reply that "are you done?" cut is the answer to it.
                    self._mouth.go_on_with_reply()
                self._say(reports.status(chat))
            case Command.HOLD:
                self._mouth.hold_replies(True)
                self._say(f"Holding. Say {self._name} when you want me again.")
            case Command.WAKE | Command.CALLED:
                if command is Command.CALLED:
                    self._mouth.say("I'm here.", repeatable=False)
                self._mouth.hold_replies(False)
            case Command.PROJECTS:
                later(self._list_projects())
            case Command.SWITCH:
                directory.switch(about, action.said)
            case Command.SWITCH_BACK if previous := self._office.chats.get(self.previous or ""):
                self._call.move(previous)
            case Command.SWITCH_BACK:
                self._say("This call has been on no other project.")
            case Command.START_OVER:
                directory.ask("I will forget this conversation. Are you sure?", self._start_over)
            case Command.HELP:
                self._say(reports.HELP)
            case Command.HANG_UP:
                self.say_goodbye("hung_up")
            case Command.PERHAPS_HANG_UP:
                directory.ask(
                    "Shall I hang up?", lambda: self.say_goodbye("hung_up"), lambda: self._ask_again("")
                )
            case Command.CALL_BACK:
                self.promise_call_back()
            case Command.SESSIONS:
                later(directory.say_running())
            case Command.SESSION_SAID:
                later(directory.say_last_reply(about))
            case Command.RESUME:
                directory.resume(about, action.said)
            case Command.CATCH_UP:
                later(directory.catch_up(asked=True))
            case Command.EDIT_MODE if chat.settings.edit_mode:
                self._say("Edit mode is on already.")
            case Command.EDIT_MODE:
                self._say("Edit mode is turned on from the page or the command line, never by voice.")

    def say_goodbye(self, reason: EndReason) -> None:
        self._call.end("Goodbye. The work goes on." if self._mouth.chat.queue else "Goodbye.", reason)

    def cue(self, cue: Cue) -> None:
        if cue.kind == "still_there" and (self._mouth.holding or self._office.manners.name):
            self._say(f"I'll hang up in half a minute, unless you say {self._name}.")
        elif cue.kind == "still_there":
            self._directory.ask(
                "I'll hang up in half a minute. Are you still there?", lambda: None, lambda: None
            )
        elif cue.kind == "still_noting":
            self._mouth.say(f"{STILL_NOTING} Say end note to finish.", repeatable=False)
        elif cue.kind != "progress":
            self._mouth.cue(cues.TAKEN if cue.kind == "taken" else cues.PULSE)
        elif self._mouth.chat.settings.cue_volume:
            self._mouth.say(reports.doing(self._mouth.chat), repeatable=False)

    def promise_call_back(self) -> None:
        if not self._office.can_ring():
            self._say("I have no number to ring, but your next call will open with the result.")
        elif not self._mouth.chat.queue:
            self._say("Nothing is running, so there is nothing to call you about.")
        else:
            request_call_back(self._mouth.chat)
            self._say("I'll call you when it's done.")

    def _ask_again(self, heard: str) -> None:
        if heard:
            self._mouth.chat.submit(heard, State.UNFINISHED)
        if self._directory.asking:
            self._mouth.say("I didn't catch that.", repeatable=False)
            self._directory.ask_again()
        elif self._mouth.chat.consent.pending:
            # The approver follows it with the description.
            self._mouth.say("I didn't catch that.", repeatable=False)
        else:
            self._mouth.say("I didn't catch that. Please say it again.", repeatable=False)

    def _stop(self, over_reply: bool) -> None:
        chat = self._mouth.chat
        if over_reply:
            self._mouth.dismiss()
        if chat.consent.pending:
            self._approver.rest()
        elif chat.queue and not over_reply:
            self._say(_WORK_GOES_ON)
        elif not over_reply:
            self._mouth.cue(cues.TAKEN)

    def _cancel(self, taken_back: bool) -> None:
        chat = self._mouth.chat
        if taken_back:
            # "That's the wrong branch, never mind" may have been meant for the work, which this leaves alone.
            works = any(not turn.draft for turn in chat.queue)
            self._say(
                f"I dropped only those words. {_WORK_GOES_ON}" if works else "Cancelled what you just said."
            )
            return
        if not chat.queue:
            self._say("Nothing is running.")
            return
        chat.cancel(chat.queue[-1])
        if not chat.queue:
            chat.update(ring_until=0)
        self._say("Cancelled your last request. The one before it goes on." if chat.queue else "Cancelled.")

    def _repeat(self, over_reply: bool) -> None:
        chat, last = self._mouth.chat, self._mouth.repeatable
        if over_reply:
            self._mouth.rewind(_REPEATED_MS)
        elif chat.consent.pending:
            self._approver.ask_again()
        elif isinstance(last, str):
            self._say(last)
        else:
            turns = [last] if last else chat.store.turns(chat.id, 5)
            said = [turn.heard or turn.reply for turn in turns if turn.reply]
            self._say(said[-1] if said else "I have said nothing yet.")

    def _change_rate(self, factor: float, over_reply: bool) -> None:
        was = self._mouth.chat.settings.speaking_rate
        rate = round(min(max(was * factor, min(was, _SLOWEST_BY_VOICE)), FASTEST), 2)
        self._mouth.chat.configure({"speaking_rate": rate})
        if over_reply:
            self._mouth.render_afresh()
        else:
            self._mouth.say(
                "That is as far as it goes." if rate == was else "I'll speak like this.", repeatable=False
            )

    def _change_sounds(self, command: Command, over_reply: bool) -> None:
        was = self._mouth.chat.settings.cue_volume
        volume = {
            Command.SOUNDS_OFF: 0,
            Command.SOUNDS_ON: was or 1,
            Command.SOUNDS_QUIETER: was and max(was / _VOLUME_STEP, _QUIETEST),
            Command.SOUNDS_LOUDER: min(was * _VOLUME_STEP, _LOUDEST) or 1,
        }[command]
        self._mouth.chat.configure({"cue_volume": volume})
        self._mouth.cue(cues.CHIME, before_words=True)
        if not volume and not over_reply:
            self._mouth.say("Sounds are off.", repeatable=False)

    def _start_over(self) -> None:
        self._mouth.chat.reset()
        self._say("We're starting afresh.")

    async def _list_projects(self) -> None:
        await self._directory.look_around()
        self._say(reports.projects(self._directory.projects))
