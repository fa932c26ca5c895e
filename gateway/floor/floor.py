"""Who may speak. No I/O, no tasks and no clock: events go in and actions come out."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from gateway.floor.actions import (
    Action,
    Ask,
    BringBack,
    Confirm,
    Cue,
    DropReply,
    KeepUnfinished,
    Pause,
    Play,
    Withdraw,
)
from gateway.floor.commands import Command, command_in
from gateway.floor.echoes import is_echo
from gateway.floor.events import (
    ChatBusy,
    Event,
    HungUp,
    PhraseBegan,
    SoundBegan,
    SoundEnded,
    SpeechBegan,
    SpeechPaused,
    Transcribed,
    TranscriptionFailed,
    VoiceEnded,
)
from gateway.floor.manners import Manners
from gateway.floor.name import addressed_to
from gateway.floor.patience import Patience
from gateway.floor.sentences import Kind, kind_of, words
from gateway.floor.timing import Timing
from gateway.floor.utterance import Utterance


@dataclass(frozen=True)
class _Draft:
    text: str
    play_ms: int
    firm_ms: int
    reopened: bool


class Floor:
    def __init__(self, manners: Manners) -> None:
        self._name, self._timing = manners.name, Timing()
        self._patience = Patience(self._timing, manners.patience)
        self._utterance: Utterance | None = None
        self._draft: _Draft | None = None
        # Audio before this has been dealt with.
        self._used_ms = 0
        self._chat_busy = False
        self._may_play = True
        self._replying = False
        self._phrases: deque[str] = deque(maxlen=3)
        # A question stands for this many more phrases: "Shall I? Say yes or no."
        self._question_phrases = 0
        # "Go on" brings a dropped reply back until this many more turns have passed.
        self._dropped_for_turns = 0
        self._cue_ms = 0
        # Until then, other people count as being around.
        self._chatter_ms = 0
        # The reply waits for a sound to prove itself speech, unless the place has lately shown itself noisy.
        self._hushed, self._noisy_ms = False, 0
        self._hung_up = False

    @property
    def settled(self) -> bool:
        """Nothing that the caller said is still undecided."""
        return not self._utterance and not self._draft

    def on(self, now_ms: int, event: Event) -> list[Action]:
        return [*self._note(now_ms, event), *self._decide(now_ms), *self._gate(now_ms)]

    def _note(self, now_ms: int, event: Event) -> Iterator[Action]:
        utterance = self._utterance
        self._hushed &= not isinstance(event, SpeechBegan | HungUp)
        match event:
            case SoundBegan():
                self._hushed = self._replying and not self._name and now_ms >= self._noisy_ms
            case SoundEnded():
                self._hushed, self._noisy_ms = False, now_ms + self._timing.noisy_ms
            case SpeechBegan(at_ms) if utterance:
                yield from utterance.go_on(at_ms)
            case SpeechBegan(at_ms):
                start_ms = max(at_ms - self._timing.preroll_ms, self._used_ms)
                goes_on = bool(self._draft) and now_ms >= self._chatter_ms
                self._utterance = Utterance(start_ms, self._replying, not self._name or goes_on, self._timing)
            case SpeechPaused(at_ms) if utterance:
                yield from utterance.pause(at_ms, now_ms)
            case Transcribed(span, text, likeness) if utterance:
                utterance.transcribed(span, "" if is_echo(text, " ".join(self._phrases), likeness) else text)
            case TranscriptionFailed(span) if utterance:
                utterance.transcribed(span, "")
                utterance.incomplete = True
            case ChatBusy(busy):
                self._chat_busy = busy
            case PhraseBegan(text):
                if self._phrases and text.startswith(self._phrases[-1]):
                    self._phrases.pop()
                else:
                    self._question_phrases = max(0, self._question_phrases - 1)
                self._phrases.append(text)
                self._replying = True
                self._question_phrases = 2 if text.endswith("?") else self._question_phrases
            case VoiceEnded():
                self._replying = False
            case HungUp():
                self._hung_up = True
                if utterance and utterance.paused_ms is None:
                    utterance.incomplete = True
                    yield from utterance.pause(now_ms, now_ms)

    def _decide(self, now_ms: int) -> Iterator[Action]:
        utterance = self._utterance
        if utterance and utterance.paused_ms is not None and utterance.text is not None:
            yield from self._judge(now_ms, utterance, utterance.paused_ms, utterance.text)
        draft, utterance = self._draft, self._utterance
        # Speech that began in the window may yet turn out to be a correction.
        if draft and not (utterance and (utterance.for_us or utterance.began_ms < draft.firm_ms)):
            if now_ms >= draft.firm_ms or (self._hung_up and now_ms >= draft.play_ms):
                self._draft = None
                self._turn_taken(draft.reopened)
                yield Confirm()
            elif self._hung_up:
                yield from self._abandon_draft()

    def _judge(self, now_ms: int, utterance: Utterance, paused_ms: int, said: str) -> Iterator[Action]:
        """The caller has paused, and `said` is all that they said since they began."""
        request = addressed_to(self._name, said) if self._name else None
        utterance.for_us |= request is not None
        if not utterance.for_us:
            if words(said):
                self._chatter_ms = now_ms + self._timing.chatter_ms
            self._close(paused_ms)
            return
        said = said if request is None else request
        command = self._command(said, utterance)
        brief_pause_over = now_ms - paused_ms >= self._timing.resume_ms or self._hung_up
        brings_back = command is Command.GO_ON and self._dropped_for_turns

        if utterance.earlier is None and not utterance.incomplete:
            listening = utterance.over_reply and self._only_listening(said, command)
            if listening or brings_back or not (words(said) or request is not None):
                if brief_pause_over:
                    self._close(paused_ms)
                    yield from self._bring_back() if brings_back else ()
                return
        if utterance.earlier is None:
            yield from self._give_floor(utterance)
        if command is Command.STOP and utterance.over_reply and not utterance.earlier:
            if brief_pause_over:
                self._close(paused_ms)
                # No turn of a passenger's stands between this and a "go on".
                self._dropped_for_turns, self._question_phrases = 1, 0
        else:
            # After "no, wait", the request is left unsent unless more follows.
            taken_back = command is Command.STOP and bool(utterance.earlier)
            text = f"{utterance.earlier} {said}".strip()
            yield from self._end_turn(now_ms, utterance, paused_ms, text, taken_back)

    def _command(self, said: str, utterance: Utterance) -> Command | None:
        # Whisper's spellings of a lone "no".
        misheard_no = words(said) in (["now"], ["know"]) and not (self._draft or utterance.earlier)
        command = Command.STOP if misheard_no else command_in(said)
        # An answer to the agent's question is for the agent, whatever else its words could mean.
        if self._was_asked and (
            command is not Command.STOP or misheard_no or words(said)[0] in ("no", "nope")
        ):
            return None
        return command

    def _only_listening(self, said: str, command: Command | None) -> bool:
        if command or self._was_asked or self._draft:
            return command in (Command.BACKCHANNEL, Command.GO_ON)
        # One word that asks for nothing is most often an "okay" misheard.
        return len(words(said)) == 1 and words(said)[0].isalpha() and kind_of(said, False) is Kind.STATEMENT

    def _end_turn(
        self, now_ms: int, utterance: Utterance, paused_ms: int, text: str, taken_back: bool
    ) -> Iterator[Action]:
        kind, silent_ms = kind_of(text, self._was_asked), now_ms - paused_ms
        wait_ms, window_ms = self._patience.wait_ms(kind), self._patience.window_ms(kind)
        if self._chat_busy and now_ms < self._chatter_ms:
            # With others talking, the silence for a whole window may never come.
            window_ms = wait_ms
        may_run = words(text) and not taken_back and not utterance.incomplete
        if self._hung_up or silent_ms >= window_ms:
            self._close(paused_ms)
            if may_run and silent_ms >= wait_ms:
                self._question_phrases = 0
                self._turn_taken(bool(utterance.earlier))
                yield Ask(text, False, paused_ms)
            elif words(text):
                yield KeepUnfinished(text)
        elif may_run and not self._chat_busy and silent_ms >= wait_ms - self._timing.draft_lead_ms:
            self._close(paused_ms)
            self._question_phrases = 0
            self._draft = _Draft(text, paused_ms + wait_ms, paused_ms + window_ms, bool(utterance.earlier))
            yield Ask(text, True, paused_ms)

    def _give_floor(self, utterance: Utterance) -> Iterator[Action]:
        utterance.earlier = self._draft.text if self._draft else ""
        if self._replying:
            self._replying = False
            self._dropped_for_turns = 0 if self._draft else 2
            yield DropReply()
        if self._draft:
            self._draft = None
            self._patience.turn_reopened()
            yield Withdraw()

    def _bring_back(self) -> Iterator[Action]:
        """Whatever cost the reply was not meant for the agent."""
        self._dropped_for_turns = 0
        yield from self._abandon_draft()
        yield BringBack()

    def _abandon_draft(self) -> Iterator[Action]:
        if draft := self._draft:
            self._draft = None
            yield from (Withdraw(), KeepUnfinished(draft.text))

    def _turn_taken(self, reopened: bool) -> None:
        self._dropped_for_turns = max(0, self._dropped_for_turns - 1)
        if not reopened:
            self._patience.turn_held()

    def _gate(self, now_ms: int) -> Iterator[Action]:
        too_soon = self._draft and now_ms < self._draft.play_ms
        may_play = not (self._caller_has_floor() or self._hushed or too_soon)
        if may_play != self._may_play:
            self._may_play = may_play
            yield Play() if may_play else Pause()
        if self._replying or not may_play or self._hung_up:
            self._cue_ms = now_ms + self._timing.first_cue_ms
        elif self._chat_busy and now_ms >= self._cue_ms:
            self._cue_ms = now_ms + self._timing.cue_every_ms
            yield Cue()

    @property
    def _was_asked(self) -> bool:
        return self._question_phrases > 0

    def _caller_has_floor(self) -> bool:
        return bool(self._utterance and self._utterance.for_us)

    def _close(self, paused_ms: int) -> None:
        self._utterance, self._used_ms = None, paused_ms
