"""Whether some words are a command, which depends on what has just been said."""

from collections.abc import Callable

from gateway.floor.commands import Command, Order, has_a_refusal, order_in
from gateway.floor.questions import Questions
from gateway.floor.sentences import Kind, kind_of, words
from gateway.floor.voice import OwnVoice

# The silence before a command is obeyed. It is longer where that is hard to undo, since the same words can
# open a sentence: "hold on... which file was that?".
_AT_ONCE_MS, CAREFUL_MS, _UNCLEAR_MS = 300, 700, 1500
_HARD_TO_UNDO = {
    *(
        Command.CANCEL,
        Command.HOLD,
        Command.HANG_UP,
        Command.CATCH_UP,
        Command.APPROVE,
        Command.APPROVE_EDITS,
    ),
    *(Command.SWITCH, Command.RESUME, Command.REFUSE),
}
# A reply that one of these paused goes on.
LEAVES_THE_REPLY = {
    *(Command.SLOWER, Command.FASTER, Command.SOUNDS_OFF, Command.SOUNDS_ON),
    *(Command.SOUNDS_QUIETER, Command.SOUNDS_LOUDER),
}
# Just after a request, any other command is taken as the rest of it: "make it retry... faster".
_ENDS_A_REQUEST = {
    Command.STOP,
    Command.GO_ON,
    Command.BACKCHANNEL,
    Command.CANCEL,
    Command.HOLD,
    Command.HANG_UP,
}
# While a change waits, so few words are more likely a misheard decision than a request.
_DECISION_WORDS = 2
_CONSENTS = {Command.APPROVE, Command.APPROVE_EDITS}
_OPENS_SENTENCES = {Command.HELP: "Help", Command.STATUS: "Status"}


def obey_after_ms(order: Order) -> int:
    if order.command is Command.UNCLEAR:
        return _UNCLEAR_MS
    return CAREFUL_MS if order.command in _HARD_TO_UNDO else _AT_ONCE_MS


class Meaning:
    def __init__(self, voice: OwnVoice, questions: Questions, is_project: Callable[[str], bool]) -> None:
        self._voice, self._questions, self._is_project = voice, questions, is_project
        self._lead_in, self._lead_in_until_ms = "", 0

    def of(self, said: str, onset_ms: int, goes_on: bool, first_reading: str = "") -> Order | None:
        """`goes_on` is true while the caller's last request can still be added to."""
        if not goes_on and (answer := self._questions.answer_in(said, onset_ms)):
            # A second reading never turns a refusal into consent.
            doubted = answer.command in _CONSENTS and has_a_refusal(first_reading)
            return Order(Command.UNCLEAR, said) if doubted else answer
        # Whisper's spellings of a lone "no".
        misheard_no = words(said) in (["now"], ["know"]) and not goes_on
        if not (order := Order(Command.STOP) if misheard_no else order_in(said)):
            unclear = self._questions.awaits_decision(onset_ms) and 0 < len(words(said)) <= _DECISION_WORDS
            asks = said.endswith("?") and "approv" not in said.lower()
            return Order(Command.UNCLEAR, said) if unclear and not goes_on and not asks else None
        if order.command is Command.PERHAPS_SWITCH:
            order = Order(Command.SWITCH, order.about) if self._is_project(order.about) else None
        if not order or (goes_on and order.command not in _ENDS_A_REQUEST):
            return None
        # An answer to the agent's question is for the agent, whatever else its words could mean.
        if order.command is Command.STOP:
            return None if self._voice.asked and _says_no(said) else order
        agrees = order.command in (Command.GO_ON, Command.BACKCHANNEL)
        return None if (agrees and self._voice.asked) or self._voice.offered(said) else order

    def is_for_the_line(self, order: Order, said: str, over_reply: bool, goes_on: bool) -> bool:
        if order.command is Command.STOP:
            return not goes_on and (over_reply or not _says_no(said))
        return order.command not in (Command.GO_ON, Command.BACKCHANNEL)

    def only_listening(
        self, said: str, command: Command | None, draft_open: bool, first_reading: str
    ) -> bool:
        if command or self._voice.asked or draft_open:
            return command in (Command.BACKCHANNEL, Command.GO_ON)
        # One word that asks for nothing is most often an "okay" misheard. So are two,
        # if read differently each time.
        spoken, first = words(said), words(first_reading)
        most = 2 if first and not set(first) & set(spoken) else 1
        return 0 < len(spoken) <= most and spoken[0].isalpha() and kind_of(said, False) is Kind.STATEMENT

    def obeyed(self, order: Order, until_ms: int) -> None:
        self._lead_in, self._lead_in_until_ms = _OPENS_SENTENCES.get(order.command, ""), until_ms

    def lead_in(self, onset_ms: int) -> str:
        """The word that was taken for a command, where it turns out to have opened this sentence."""
        lead_in, self._lead_in = self._lead_in, ""
        return lead_in if onset_ms < self._lead_in_until_ms else ""


def _says_no(said: str) -> bool:
    return words(said)[0] in ("no", "nope", "wrong", "now", "know") and "stop" not in words(said)
