"""What the caller missed while away: replies that are owed to them, and failures that nobody heard."""

import re
import time
from collections.abc import Callable
from enum import Enum, auto
from functools import partial

from gateway.call.focus import CallChats
from gateway.call.output import SpeechOutput
from gateway.chats.chats import Chats
from gateway.chats.reply import REST_OWED_S
from gateway.language.en import calls as sentences
from gateway.tts.text import say_name

_QUESTION = re.compile(r"\S\?(?![\w.])")


class _Stage(Enum):
    # A call that was taken over has yet to record what it left unheard.
    WAITING = auto()
    OWED_REPLIES_QUEUED = auto()
    CATCH_UP_OFFERED = auto()


class Backlog:
    def __init__(
        self, chats: CallChats, all_chats: Chats, output: SpeechOutput, offer_catch_up: Callable[[], None]
    ) -> None:
        self._chats, self._all_chats, self._output = chats, all_chats, output
        self._offer_catch_up = offer_catch_up
        self._stage = _Stage.WAITING
        # Notices that the caller has stopped. They wait for the next call.
        self._stopped_notices = ""

    @property
    def begun(self) -> bool:
        return self._stage is not _Stage.WAITING

    def focus_changed(self) -> None:
        self._stage = _Stage.WAITING

    def advance(self, floor_settled: bool) -> None:
        """Says whatever has become due."""
        chat, output = self._chats.focus, self._output
        if self._stage is _Stage.WAITING and chat.calls == 1:
            self._stage = _Stage.OWED_REPLIES_QUEUED
            if chat.settings.edit_mode and not chat.queue:
                output.say(sentences.EDIT_MODE_IS_ON, repeatable=False)
            self._say_owed_replies()
            if not self._chats.previous:
                self._say_other_chats_results()
        # The offer waits for quiet, since whatever was said after it would take its answer.
        if self._stage is _Stage.OWED_REPLIES_QUEUED and not chat.queue and output.idle and floor_settled:
            self._stage = _Stage.CATCH_UP_OFFERED
            self._offer_catch_up()
        notices = chat.pending_notices
        if notices and notices != self._stopped_notices and output.idle and not chat.queue:
            # They stay pending until they have been played to their end.
            output.say(notices, then=partial(chat.notices_delivered, notices))

    def stopped(self) -> None:
        """The caller said "stop". If that was over the pending notices, this call repeats them no more."""
        notices = self._chats.focus.pending_notices
        if any(not handle.turn and handle.text == notices for handle in self._output.interrupted):
            self._stopped_notices = notices

    def _say_owed_replies(self) -> None:
        chat = self._chats.focus
        owed = {turn.id: chat.live(turn) for turn in chat.store.owed_turns(chat.id)}
        for turn in (owed | {turn.id: turn for turn in chat.queue}).values():
            if turn.reply and not self._output.has(turn):
                intro = sentences.AS_I_WAS_SAYING if turn.resume_at else sentences.WHILE_YOU_WERE_AWAY
                self._output.say_reply(chat, turn, intro)

    def _say_other_chats_results(self) -> None:
        """Says the results of work that was left running elsewhere. The mere rest of a reply stays there.

        One that asks something is only announced, since the answer would go to this chat's agent.
        """
        said, asking = False, dict[str, str]()
        for turn in self._all_chats.store.owed_turns():
            is_result = turn.reply and not turn.state.open and turn.owed_until > time.time() + REST_OWED_S
            if is_result and (chat := self._all_chats.get(turn.chat_id)) and not chat.calls:
                if _QUESTION.search(turn.reply, turn.resume_at):
                    asking[chat.id] = say_name(chat.name)
                else:
                    intro = sentences.WHILE_YOU_WERE_AWAY_ON.format(project=say_name(chat.name))
                    said |= self._output.say_reply(chat, turn, intro)
        for project in asking.values():
            self._output.say(sentences.OTHER_CHAT_ASKS.format(project=project))
        if said:
            here = say_name(self._chats.focus.name)
            self._output.say(sentences.THIS_CALL_IS_ON.format(project=here), repeatable=False)
