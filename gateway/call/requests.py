"""The caller's words on their way into the chat's queue."""

from gateway.call.commands import CommandHandler
from gateway.call.output import SpeechOutput
from gateway.chats.store import State, Turn
from gateway.language.en.grammar import refuses, steering_in, without_call_back
from gateway.language.errors import SpokenError


class Requests:
    def __init__(self, mouth: SpeechOutput, operator: CommandHandler) -> None:
        self._mouth, self._operator = mouth, operator
        # It stays here once withdrawn, until the whole request takes its place.
        self._draft: Turn | None = None
        # The call may move on before a draft is settled.
        self._drafts_chat = mouth.chat
        # The draft asked for a call back. That is promised once it can no longer be taken back.
        self._calls_back = False
        self._misheard: Turn | None = None

    def ask(self, text: str, draft: bool) -> Turn | None:
        """None where the words went to the running turn."""
        chat, withdrawn, self._draft = self._mouth.chat, self._draft, None
        request, pending, turn = without_call_back(text), chat.consent.pending, None
        refused = pending if refuses(request) else None
        if chat.running and not withdrawn and (steering := request if refused else steering_in(request)):
            chat.steer(steering, refusing=refused.approval.id if refused else None)
            self._mouth.say("Left undone, and I've passed that on." if refused else "I've passed that on.")
        else:
            turn = chat.submit(request, draft=draft, replaces=withdrawn, aloud=True)
            self._draft, self._drafts_chat = turn if draft else None, chat
            if turn is not chat.queue[0]:
                self._mouth.say("That's next in line.", repeatable=False)
        self._calls_back = request != text
        if self._calls_back and not self._draft:
            self._operator.promise_call_back()
        return turn

    def keep_unfinished(self, text: str) -> None:
        withdrawn, self._draft = self._draft, None
        self._mouth.chat.submit(text, State.UNFINISHED, replaces=withdrawn)

    def honour_refusal(self, text: str) -> None:
        """For words that the end of the line cut off. Their "no" counts, but not half of a reason."""
        consent = self._mouth.chat.consent
        if consent.pending and refuses(text):
            consent.decide(consent.pending.approval.id, "refuse", "voice")

    def confirm(self) -> None:
        draft, self._draft = self._draft, None
        if draft and draft.draft:
            self._drafts_chat.confirm(draft)
            if self._calls_back:
                self._operator.promise_call_back()

    def withdraw(self) -> None:
        if self._draft and self._draft.draft:
            self._drafts_chat.withdraw(self._draft)

    def discard(self) -> None:
        self.withdraw()
        draft, self._draft = self._draft, None
        if draft:
            self._drafts_chat.remove(draft)

    def misheard(self, error: Exception) -> None:
        """One sentence can fail in several spans, but the caller is told once."""
        if self._misheard and self._misheard.owed_until:
            return
        chat = self._mouth.chat
        failure = SpokenError("I could not make that out, so please say it again.", repr(error))
        try:
            self._misheard = chat.submit("", State.TRANSCRIBING, aloud=True)
        except SpokenError as refusal:
            self._mouth.say(refusal.sentence)
        else:
            chat.fail(self._misheard, failure)
