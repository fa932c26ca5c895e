"""Whether some words are a command, which depends on what has just been said."""

from dataclasses import dataclass, replace

from gateway.floor.questions import Questions
from gateway.floor.voice import OwnVoice
from gateway.language.en.grammar import (
    Command,
    Intent,
    ends_by_taking_back,
    has_a_refusal,
    is_padding,
    order_in,
    split_after_a_cancel,
)
from gateway.language.en.syntax import Kind, kind_of, sentences, words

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
    *(Command.SOUNDS_QUIETER, Command.SOUNDS_LOUDER, Command.REPEATED),
}
# These count even if the line ends on their last syllable. Any other might have become "approve... no, wait".
OUTLIVES_THE_LINE = {Command.CANCEL, Command.HOLD, Command.REFUSE, Command.CALL_BACK}
# Just after a request, any other command is taken as the rest of it: "make it retry... faster".
_ENDS_A_REQUEST = {
    Command.STOP,
    Command.GO_ON,
    Command.BACKCHANNEL,
    Command.CANCEL,
    Command.HOLD,
    Command.HANG_UP,
}
# "Never mind, keep going" wants the work to go on.
_NEEDS_THE_WORK = {Command.GO_ON, Command.CALL_BACK}
# After a take-back, these only say it again.
_ADDS_NOTHING = {Command.CANCEL, Command.STOP, Command.BACKCHANNEL}
_HALTING_WORDS = {"wait", "stop", "cancel", "abort"}
# These only ever do less, so they are obeyed however unsure the words are.
_SAFE_IF_MISHEARD = {Command.STOP, Command.CANCEL, Command.REPEAT}
# While a change waits, so few words are more likely a misheard decision than a request.
_DECISION_WORDS = 2
_CONSENTS = {Command.APPROVE, Command.APPROVE_EDITS}
_OPENS_SENTENCES = {Command.HELP: "Help", Command.STATUS: "Status"}


@dataclass(frozen=True)
class Said:
    """The caller's words, and when they came."""

    text: str
    onset_ms: int
    # The caller's last request can still be added to.
    goes_on: bool = False
    over_reply: bool = False
    while_working: bool = False
    # Empty where no second reading changed it.
    first_reading: str = ""
    # Whisper thought poorly of these words, or heard a voice and kept none.
    unsure: bool = False
    # The last few words came after a pause.
    has_an_afterthought: bool = False


@dataclass(frozen=True)
class TakeBack:
    """One that more words follow, as in "Never mind, hang up"."""

    # Whether the request that it takes back is in the same utterance.
    with_its_request: bool
    then: Intent | None
    # Whether what follows it is the start of something else, which the end of the line cut off.
    is_cut_off: bool


def obey_after_ms(order: Intent) -> int:
    if order.command is Command.UNCLEAR:
        return _UNCLEAR_MS
    return CAREFUL_MS if order.command in _HARD_TO_UNDO else _AT_ONCE_MS


class Meaning:
    def __init__(self, voice: OwnVoice, questions: Questions) -> None:
        self._voice, self._questions = voice, questions
        self._lead_in, self._lead_in_until_ms = "", 0

    def of(self, said: Said) -> Intent | None:
        text = said.text
        if not words(text):
            asked = self._voice.asked or self._questions.awaits_answer(said.onset_ms)
            return Intent(Command.UNCLEAR) if asked and self.is_a_lost_answer(said) else None
        if not said.goes_on and (answer := self._questions.answer_in(text, said.onset_ms)):
            consents = answer.command in _CONSENTS or answer == Intent(Command.YES)
            # A second reading never turns a refusal into consent.
            doubted = consents and (said.unsure or has_a_refusal(said.first_reading))
            return Intent(Command.UNCLEAR, text) if doubted else answer
        # Whisper's spellings of a lone "no".
        misheard_no = words(text) in (["now"], ["know"]) and not said.goes_on
        if not (order := Intent(Command.STOP) if misheard_no else order_in(text)):
            unclear = self._questions.awaits_decision(said.onset_ms) and len(words(text)) <= _DECISION_WORDS
            asks = text.endswith("?") and "approv" not in text.lower()
            return Intent(Command.UNCLEAR, text) if unclear and not said.goes_on and not asks else None
        if said.goes_on and (order.command not in _ENDS_A_REQUEST or self._repeats_the_question(text)):
            return None
        if self._voice.asked and self._answers_the_agent(order.command, said):
            return None
        in_doubt = order.command is Command.HANG_UP or (
            self._voice.asked and order.command not in _SAFE_IF_MISHEARD
        )
        if said.unsure and in_doubt:
            return Intent(Command.UNCLEAR, text)
        # Whisper can be sure of a lone word and wrong, and after a question it is likely an answer.
        if order.command is Command.HANG_UP and self._voice.asked and len(words(text)) == 1:
            return Intent(Command.PERHAPS_HANG_UP)
        return order

    def taken_back_within(self, said: Said) -> Intent | None:
        """The command that ends "Delete the notes. Never mind.", where both came as one utterance."""
        # "No, never mind" is an answer as a whole, and holds nothing to take back.
        if order_in(said.text) and not said.goes_on and {"yes", "yeah"}.isdisjoint(words(said.text)):
            return None
        *before, last = sentences(said.text)
        if said.has_an_afterthought and before and kind_of(before[-1], False) is not Kind.UNFINISHED:
            order = None if self._repeats_the_question(last) else order_in(last)
            # "No" and "that's enough" may be what the sentence before them led up to.
            halts = not self._voice.asked and not _HALTING_WORDS.isdisjoint(words(last))
            if order and (order.command is Command.CANCEL or (order.command is Command.STOP and halts)):
                return order
        return Intent(Command.CANCEL) if ends_by_taking_back(said.text) else None

    def take_back_before_more(self, said: Said, cut_off: bool) -> TakeBack | None:
        """Only a command or a courtesy may follow it, or a clause that the end of the line has `cut_off`."""
        first, rest = split_after_a_cancel(said.text)
        if not words(rest) or order_in(said.text):
            return None
        then, opening = order_in(rest), replace(said, text=first)
        is_cut_off = cut_off and not then and not is_padding(rest) and rest[0] != " "
        fits = then.command not in _NEEDS_THE_WORK if then else is_padding(rest) or is_cut_off
        alone = self.of(opening) == Intent(Command.CANCEL)
        if not fits or not (alone or self.taken_back_within(opening) == Intent(Command.CANCEL)):
            return None
        if then and (then.command in _ADDS_NOTHING or (said.unsure and then.command is Command.HANG_UP)):
            then = None
        return TakeBack(not alone, then, is_cut_off)

    def is_a_lost_answer(self, said: Said) -> bool:
        """Whether a voice gave no words at a time when an answer would have come."""
        lost = said.unsure and not (words(said.text) or said.over_reply or said.goes_on)
        return lost and self._questions.may_ask_again(said.onset_ms)

    def is_for_the_line(self, order: Intent, said: Said) -> bool:
        if order.command is Command.STOP:
            return not said.goes_on and (said.over_reply or not _says_no(said.text))
        return order.command not in (Command.GO_ON, Command.BACKCHANNEL)

    def only_listening(self, said: Said, command: Command | None) -> bool:
        if command or self._voice.asked or said.goes_on:
            return command in (Command.BACKCHANNEL, Command.GO_ON)
        # One word that asks for nothing is most often an "okay" misheard. So are two,
        # if read differently each time.
        spoken, first = words(said.text), words(said.first_reading)
        most = 2 if first and not set(first) & set(spoken) else 1
        asks_nothing = kind_of(said.text, False) is Kind.STATEMENT
        return 0 < len(spoken) <= most and spoken[0].isalpha() and asks_nothing

    def obeyed(self, order: Intent, until_ms: int) -> None:
        if order.command not in (Command.UNCLEAR, Command.REPEAT, Command.REPEATED):
            self.may_lead_in(_OPENS_SENTENCES.get(order.command, ""), until_ms)

    def may_lead_in(self, text: str, until_ms: int) -> None:
        self._lead_in, self._lead_in_until_ms = text, until_ms

    def lead_in(self, onset_ms: int) -> str:
        """What was taken for a command, where it turns out to have opened this request."""
        lead_in, self._lead_in = self._lead_in, ""
        return lead_in if onset_ms < self._lead_in_until_ms else ""

    def _repeats_the_question(self, text: str) -> bool:
        """As in "Shall I cancel the job?", "Yes... cancel it", which takes nothing back."""
        return bool(_HALTING_WORDS & set(words(text)) & set(words(self._voice.question)))

    def _answers_the_agent(self, command: Command, said: Said) -> bool:
        """Whether words that could be a command are the answer to the question that the agent has asked."""
        offered = self._voice.offered(said.text)
        if command in (Command.STOP, Command.CANCEL):
            if said.goes_on:
                return False
            if said.over_reply:
                return _says_no(said.text) and command is Command.STOP
            # With no work and no voice, there is nothing else that they could stop.
            return offered or not said.while_working or (command is Command.STOP and _says_no(said.text))
        if offered or command in (Command.GO_ON, Command.BACKCHANNEL):
            return True
        # Any one word can be a name or a number.
        return len(words(said.text)) == 1 and command is not Command.REPEAT and self._voice.asked_openly


def _says_no(said: str) -> bool:
    return words(said)[0] in ("no", "nope", "wrong", "now", "know") and "stop" not in words(said)
