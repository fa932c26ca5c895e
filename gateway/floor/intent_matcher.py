"""Picks what the caller's words mean, by what has just been said and asked."""

from dataclasses import replace
from enum import Enum, auto

from gateway.floor.events import ApprovalWanted, Described, Event, PhraseBegan, VoiceEnded, YesOrNoAsked
from gateway.floor.playback import PlaybackState
from gateway.floor.utterance import Heard
from gateway.language.en.grammar import COMMANDS, ParsedText, parse
from gateway.language.intents import Command, Intent, SentenceKind

_YES_OR_NO_STANDS_MS = 30_000
# The same answer again within this long is a double tap, a held key, or a caller who doubts that they were
# heard. Once the next question has been played to its end, only the shorter time counts.
_REPEAT_MS, _REPEAT_AFTER_A_QUESTION_MS = 3000, 700
# A voice that comes later than this after a question, or more often, is probably somebody else's.
_ANSWER_EXPECTED_MS, _MOST_ASKED_AGAIN = 10_000, 2
# So few words are more likely a misheard decision, or a misheard yes or no, than a request.
_DECISION_WORDS, _ANSWER_WORDS = 2, 1
_AGREES = (Command.YES, Command.APPROVE, Command.APPROVE_EDITS)
_LISTENS = (Command.GO_ON, Command.BACKCHANNEL)


class TakeBack(Enum):
    # "Never mind."
    EARLIER_REQUEST = auto()
    # "Delete the notes. Never mind."
    OWN_REQUEST = auto()
    # "Never mind. What is", and the line ends.
    BEFORE_CUT_OFF_WORDS = auto()


class Questions:
    """The gateway's own questions: which one is open, what answers it, and whether to ask again."""

    def __init__(self) -> None:
        self.approval: str | None = None
        self.asked_again = self._voice_ended_ms = 0
        # When each kind of question ended. None until then, and again once anything else has been said.
        self._described_ms: int | None = None
        self._yes_or_no_ms: int | None = None
        # Whether the latest answer was a yes, and when it was last given.
        self._answered: tuple[bool, int] | None = None

    def observe(self, now_ms: int, event: Event) -> None:
        match event:
            case ApprovalWanted(approval):
                self.approval, self._described_ms = approval, None
            case Described(approval) if approval == self.approval:
                self._described_ms, self._yes_or_no_ms = now_ms, None
            case PhraseBegan():
                self._described_ms = self._yes_or_no_ms = None
            case YesOrNoAsked():
                self._yes_or_no_ms = now_ms
            case VoiceEnded():
                self._voice_ended_ms = now_ms

    def move_on(self) -> None:
        self._yes_or_no_ms, self.asked_again = None, 0

    def command_ran(self, intent: Intent, now_ms: int) -> None:
        if intent.name == Command.REPEATED and self._answered:
            self._answered = self._answered[0], now_ms
        elif intent.name == Command.UNCLEAR:
            self.asked_again += 1
        else:
            self.move_on()
            if (consents := _consents(intent)) or intent.name in (Command.NO, Command.REFUSE):
                self._answered = consents, now_ms

    def awaits_decision(self, onset_ms: int) -> bool:
        return self._described_ms is not None and onset_ms >= self._described_ms

    def awaits_yes_or_no(self, onset_ms: int) -> bool:
        return self._yes_or_no_ms is not None and onset_ms <= self._yes_or_no_ms + _YES_OR_NO_STANDS_MS

    def is_lost_answer(self, heard: Heard) -> bool:
        """Whether a voice gave no words at a time when an answer would have come."""
        lost = heard.unsure and not (heard.parsed.words or heard.over_reply or heard.continues)
        in_time = heard.onset_ms <= self._voice_ended_ms + _ANSWER_EXPECTED_MS
        return lost and in_time and self.asked_again < _MOST_ASKED_AGAIN

    def answer_by_key(self, yes: bool, now_ms: int) -> Intent | None:
        answer, decision = (Command.YES, Command.APPROVE) if yes else (Command.NO, Command.REFUSE)
        return self.answer(Intent(answer), Intent(decision), now_ms)

    def answer(self, answer: Intent | None, decision: Intent | None, onset_ms: int) -> Intent | None:
        """What the open question makes of a yes or no, or a decision on a change. Words can be both."""
        if not (either := decision or answer):
            return None
        if self._is_repeated(either.name in _AGREES, onset_ms):
            return Intent(Command.REPEATED)
        if answer and self.awaits_yes_or_no(onset_ms):
            return answer
        if not self.approval:
            return None
        if either.name not in _AGREES:
            return Intent(Command.REFUSE, self.approval)
        if decision:
            in_time = self.awaits_decision(onset_ms)
            return Intent(decision.name if in_time else Command.TOO_SOON, self.approval)
        # A yes decides nothing, and over the description it is just a backchannel.
        return None if self._described_ms is None else Intent(Command.YES, self.approval)

    def _is_repeated(self, yes: bool, onset_ms: int) -> bool:
        if not self._answered or self._answered[0] != yes:
            return False
        answered_ms = self._answered[1]
        asked_ms = self._described_ms if self._yes_or_no_ms is None else self._yes_or_no_ms
        asked_since = asked_ms is not None and answered_ms < asked_ms <= onset_ms
        return onset_ms < answered_ms + (_REPEAT_AFTER_A_QUESTION_MS if asked_since else _REPEAT_MS)


class IntentMatcher:
    def __init__(self, playback: PlaybackState, questions: Questions) -> None:
        self._playback, self._questions = playback, questions

    def match(self, heard: Heard) -> tuple[TakeBack | None, Intent | None]:
        """What the words take back, and the command to run after that: "Never mind, hang up" has both."""
        take_back, intent = self._take_back_before_more(heard) or (None, self.command(heard))
        if intent == Intent(Command.CANCEL):
            return TakeBack.EARLIER_REQUEST, None
        if intent and heard.cut_off and not COMMANDS[intent.name].outlives_line:
            return take_back, None
        return take_back, intent

    def command(self, heard: Heard) -> Intent | None:
        """The command that the words are as a whole."""
        parsed, questions, agent_asked = heard.parsed, self._questions, self._playback.agent_asked
        unclear = Intent(Command.UNCLEAR, heard.text)
        awaits_decision = questions.awaits_decision(heard.onset_ms)
        if not parsed.words:
            asked = agent_asked or awaits_decision or questions.awaits_yes_or_no(heard.onset_ms)
            return Intent(Command.UNCLEAR) if asked and questions.is_lost_answer(heard) else None
        intent = parsed.command
        if heard.continues:
            if not intent or not COMMANDS[intent.name].ends_request or self._repeats_the_question(parsed):
                return None
        elif answer := questions.answer(parsed.answer, parsed.decision, heard.onset_ms):
            # It is no consent if the recognizer also considered a refusal.
            doubted = heard.unsure or parse(heard.alternative).has_no
            return unclear if doubted and _consents(answer) else answer
        elif parsed.sounds_like_no:
            intent = Intent(Command.STOP)
        if not intent:
            asked = questions.awaits_yes_or_no(heard.onset_ms)
            most = _DECISION_WORDS if awaits_decision else _ANSWER_WORDS if asked else 0
            return unclear if len(parsed.words) <= most and not parsed.is_question else None
        if agent_asked and self._answers_the_agent(intent, heard):
            return None
        hangs_up = intent.name == Command.HANG_UP
        if heard.unsure and (hangs_up or (agent_asked and not COMMANDS[intent.name].safe_if_misheard)):
            return unclear
        # STT can be sure of a lone word and wrong, and after a question it is likely an answer.
        if hangs_up and agent_asked and len(parsed.words) == 1:
            return Intent(Command.PERHAPS_HANG_UP)
        return intent

    def retraction(self, heard: Heard) -> Command | None:
        """The CANCEL or STOP with which a request ends, as in "Delete the notes. Never mind."."""
        parsed = heard.parsed
        # "No, never mind" is an answer as a whole, and holds nothing to take back.
        if parsed.command and not heard.continues and not parsed.has_yes:
            return None
        last = parse(parsed.last_sentence)
        if heard.has_afterthought and last.command and not self._repeats_the_question(last):
            if last.command.name == Command.CANCEL:
                return Command.CANCEL
            # "No" and "that's enough" may be what the sentence before them led up to.
            if last.command.name == Command.STOP and last.halting_words and not self._playback.agent_asked:
                return Command.STOP
        return Command.CANCEL if parsed.ends_by_taking_back else None

    def is_for_the_call(self, intent: Intent, heard: Heard) -> bool:
        """Whether the call has to run it. Otherwise it resumes a reply, or is part of a request."""
        if intent.name == Command.STOP:
            return not heard.continues and (heard.over_reply or not heard.parsed.opens_with_no)
        return COMMANDS[intent.name].has_handler

    def is_backchannel(self, intent: Intent | None, heard: Heard) -> bool:
        if intent:
            return intent.name in _LISTENS
        if self._playback.agent_asked or heard.continues:
            return False
        # One word that asks for nothing is most often an "okay" misheard. So are two, if the alternative
        # has neither of them.
        spoken, other = heard.parsed.words, parse(heard.alternative).words
        most = 2 if other and set(other).isdisjoint(spoken) else 1
        return 0 < len(spoken) <= most and spoken[0].isalpha() and heard.parsed.kind is SentenceKind.STATEMENT

    def _take_back_before_more(self, heard: Heard) -> tuple[TakeBack, Intent | None] | None:
        """Only a command or a courtesy may follow a take-back, or a new clause that the line cut off."""
        rest = heard.parsed.after_cancel
        more, first = parse(rest), replace(heard, text=heard.text.removesuffix(rest))
        if not more.words or heard.parsed.command:
            return None
        then, is_other = more.command, not more.command and not more.is_padding
        if (then and COMMANDS[then.name].needs_work) or (is_other and (not heard.cut_off or rest[0] == " ")):
            return None
        # Some commands only say the take-back again, and unsure words never hang up.
        adds_nothing = then and then.name in (Command.CANCEL, Command.STOP, Command.BACKCHANNEL)
        if adds_nothing or (heard.unsure and then == Intent(Command.HANG_UP)):
            then = None
        if self.command(first) == Intent(Command.CANCEL):
            return TakeBack.BEFORE_CUT_OFF_WORDS if is_other else TakeBack.EARLIER_REQUEST, then
        return (TakeBack.OWN_REQUEST, then) if self.retraction(first) is Command.CANCEL else None

    def _repeats_the_question(self, parsed: ParsedText) -> bool:
        """As in "Shall I cancel the job?", "Yes... cancel it", which takes nothing back."""
        return bool(parsed.halting_words & parse(self._playback.question).halting_words)

    def _answers_the_agent(self, intent: Intent, heard: Heard) -> bool:
        """Whether words that could be a command are the answer to the question that the agent has asked."""
        spoken, question = heard.parsed.words, parse(self._playback.question)
        # "Faster or slower?", "Faster."
        offered = set(spoken) <= set(question.words)
        if intent.name in (Command.STOP, Command.CANCEL):
            says_no = intent.name == Command.STOP and heard.parsed.opens_with_no
            # With no work and no voice, there is nothing else that they could stop.
            answers = says_no or (not heard.over_reply and (offered or not heard.while_working))
            return answers and not heard.continues
        if offered or intent.name in _LISTENS:
            return True
        # Any one word can be a name or a number.
        return len(spoken) == 1 and intent.name != Command.REPEAT and question.is_open_question


def _consents(intent: Intent) -> bool:
    """A yes to a change decides nothing, so the "approve" after it is no repeat either."""
    return intent.name in _AGREES and not (intent.name == Command.YES and intent.about)
