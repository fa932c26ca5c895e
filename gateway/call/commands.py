"""Carries out the caller's commands, and the floor's cues. None of them needs a model."""

import time
from typing import TYPE_CHECKING

from gateway.audio import cues
from gateway.chats.approvals import Decision
from gateway.chats.chat import Chat
from gateway.chats.events import EndReason
from gateway.floor.actions import Cue, RunCommand
from gateway.language.en import calls as sentences
from gateway.language.en.agents import progress
from gateway.language.en.grammar import HOLD_NAME
from gateway.tts.engine import FASTEST
from gateway.tts.text import say_name

if TYPE_CHECKING:
    from gateway.call.call import Call

_RATE_STEP, _SLOWEST_BY_VOICE = 1.15, 0.5
_VOLUME_STEP, _QUIETEST, _LOUDEST = 2, 0.125, 4
# "Say that again" in mid-reply goes back about a sentence.
_REPEATED_MS = 3000


class CommandHandler:
    def __init__(self, call: "Call") -> None:
        self._call, self._output, self._say = call, call.output, call.output.say
        self._name = call.services.options.name or HOLD_NAME

    @property
    def _chat(self) -> Chat:
        return self._call.chats.focus

    def run(self, command: RunCommand) -> None:
        """Has a case for each name in the grammar."""
        call, switcher, settings = self._call, self._call.switcher, self._chat.settings
        about, over_reply = command.intent.about, command.over_reply
        match command.intent.name:
            case "approve" | "approve_edits" | "refuse" as decision:
                self._decide(about, decision, command.by_key)
            case "too_soon":
                self._say(sentences.HEAR_IT_OUT)
            case "unclear":
                self._ask_again(about)
            case "repeated":
                pass
            case "yes" if about:
                self._say(sentences.YES_IS_NOT_ENOUGH)
            case "yes" | "no" as answer:
                call.yes_no.answer(answer == "yes")
            case "stop":
                self._stop(over_reply)
            case "cancel":
                self._cancel(command.took_back)
            case "repeat":
                self._repeat(over_reply)
            case "slower":
                self._change_rate(1 / _RATE_STEP, over_reply)
            case "faster":
                self._change_rate(_RATE_STEP, over_reply)
            case "sounds_off":
                self._set_cue_volume(0, over_reply)
            case "sounds_on":
                self._set_cue_volume(settings.cue_volume or 1, over_reply)
            case "sounds_quieter":
                quieter = max(settings.cue_volume / _VOLUME_STEP, _QUIETEST) if settings.cue_volume else 0
                self._set_cue_volume(quieter, over_reply)
            case "sounds_louder":
                self._set_cue_volume(min(settings.cue_volume * _VOLUME_STEP, _LOUDEST) or 1, over_reply)
            case "status":
                self._say_status(over_reply)
            case "hold":
                self._output.hold(True)
                self._say(sentences.HOLDING.format(name=self._name))
            case "wake":
                self._output.hold(False)
            case "called":
                self._say(sentences.HERE, repeatable=False)
                self._output.hold(False)
            case "projects":
                call.later(switcher.say_projects())
            case "switch" if command.request:
                switcher.switch(about, command.request)
            case "switch_back":
                switcher.switch_back()
            case "sessions":
                call.later(switcher.say_running())
            case "session_said":
                call.later(switcher.say_last_reply(about))
            case "resume" if command.request:
                switcher.resume(about, command.request)
            case "catch_up":
                call.later(switcher.catch_up(asked=True))
            case "start_over":
                call.yes_no.ask(sentences.SHALL_I_START_OVER, self._start_over)
            case "help":
                self._say(sentences.HELP)
            case "hang_up":
                self.say_goodbye()
            case "perhaps_hang_up":
                call.yes_no.ask(sentences.SHALL_I_HANG_UP, self.say_goodbye, self._ask_again)
            case "call_back":
                call.submitter.promise_call_back()
            case "edit_mode" if settings.edit_mode:
                self._say(sentences.EDIT_MODE_ALREADY)
            case "edit_mode":
                self._say(sentences.EDIT_MODE_NOT_BY_VOICE)
            case name:
                raise LookupError(f"The command {name} has no handler.")

    def cue(self, cue: Cue) -> None:
        match cue.kind:
            case "taken" | "pulse":
                self._output.cue(cues.TAKEN if cue.kind == "taken" else cues.PULSE)
            case "progress" if self._chat.settings.cue_volume:
                self._say(self._doing(), repeatable=False)
            case "still_noting":
                self._say(sentences.NOTE_REMINDER, repeatable=False)
            case "still_there" if self._output.holding or self._call.services.options.name:
                self._say(sentences.STILL_THERE_BY_NAME.format(name=self._name))
            case "still_there":
                # Any answer shows the floor that somebody is there.
                self._call.yes_no.ask(sentences.STILL_THERE, lambda: None, lambda: None)

    def go_on(self) -> None:
        """Brings back what was interrupted last, in place of whatever is being said."""
        interrupted = self._output.interrupted
        self._output.interrupt()
        if not self._output.resume(interrupted):
            self._say(sentences.THAT_WAS_ALL)

    def say_goodbye(self, reason: EndReason = "hung_up") -> None:
        self._call.end(sentences.GOODBYE_WHILE_WORKING if self._chat.queue else sentences.GOODBYE, reason)

    def _decide(self, approval_id: str, decision: Decision, by_key: bool) -> None:
        why_not = self._chat.approvals.decide(approval_id, decision, "key" if by_key else "voice")
        self._say(why_not or sentences.DECIDED[decision], repeatable=False)

    def _ask_again(self, heard: str = "") -> None:
        if heard:
            self._call.submitter.keep_unfinished(heard)
        asking = self._call.yes_no.asking
        # A waiting change is described again by its own prompt.
        question_follows = asking or self._chat.approvals.pending
        sentence = sentences.NOT_CAUGHT if question_follows else sentences.NOT_CAUGHT_SAY_AGAIN
        self._say(sentence, repeatable=False)
        if asking:
            self._call.yes_no.ask_again()

    def _stop(self, over_reply: bool) -> None:
        if over_reply:
            self._call.backlog.stopped()
            self._output.stop()
        if self._chat.approvals.pending:
            self._call.approval_prompt.rest()
        elif self._chat.queue and not over_reply:
            self._say(sentences.WORK_GOES_ON)
        elif not over_reply:
            self._output.cue(cues.TAKEN)

    def _cancel(self, took_back: bool) -> None:
        chat = self._chat
        if took_back:
            # "That's the wrong branch, never mind" may have been meant for the work, which this leaves alone.
            self._say(sentences.CANCELLED_ONLY_WORDS if chat.busy else sentences.CANCELLED_WORDS)
        elif self._call.yes_no.asking:
            self._call.yes_no.drop()
        elif not chat.queue:
            self._say(sentences.NOTHING_RUNNING)
        else:
            chat.cancel(chat.queue[-1])
            if not chat.queue:
                chat.update(ring_until=0)
            self._say(sentences.CANCELLED_LAST if chat.queue else sentences.CANCELLED)

    def _repeat(self, over_reply: bool) -> None:
        chat, last = self._chat, self._output.repeatable
        if over_reply:
            self._output.rewind(_REPEATED_MS)
        elif chat.approvals.pending:
            self._call.approval_prompt.ask_again()
        elif last and not last.turn:
            self._say(last.text)
        else:
            turns = [last.turn] if last and last.turn else chat.store.turns(chat.id, 5)
            said = [turn.heard or turn.reply for turn in turns if turn.reply]
            self._say(said[-1] if said else sentences.NOTHING_SAID_YET)

    def _change_rate(self, factor: float, over_reply: bool) -> None:
        was = self._chat.settings.speaking_rate
        rate = round(min(max(was * factor, min(was, _SLOWEST_BY_VOICE)), FASTEST), 2)
        self._chat.configure({"speaking_rate": rate})
        if over_reply:
            self._output.render_afresh()
        else:
            self._say(sentences.RATE_AT_ITS_LIMIT if rate == was else sentences.NEW_RATE, repeatable=False)

    def _set_cue_volume(self, volume: float, over_reply: bool) -> None:
        self._chat.configure({"cue_volume": volume})
        self._output.cue(cues.CHIME, before_words=True)
        if not volume and not over_reply:
            self._say(sentences.SOUNDS_OFF, repeatable=False)

    def _say_status(self, over_reply: bool) -> None:
        chat = self._chat
        if chat.queue:
            doing = sentences.AWAITING_DECISION if chat.approvals.pending else self._doing()
            self._say(sentences.status(doing, time.time() - chat.queue[0].created_at, len(chat.queue) - 1))
            return
        if over_reply:
            # The reply that "are you done?" cut is the answer to it.
            self._output.resume([handle for handle in self._output.interrupted if handle.turn])
        self._say(sentences.IDLE_STATUS.format(project=say_name(chat.name)))

    def _doing(self) -> str:
        tools = self._chat.running.tools if self._chat.running else ()
        return progress(tools[-1].name, tools[-1].subject) if tools else sentences.STILL_THINKING

    def _start_over(self) -> None:
        self._chat.reset()
        self._say(sentences.STARTING_AFRESH)
