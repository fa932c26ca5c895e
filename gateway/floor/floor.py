"""Who may speak. No I/O, no tasks and no clock: events go in and actions come out."""

from collections.abc import Iterator
from dataclasses import replace

from gateway.floor import actions, events
from gateway.floor.actions import Action, KeepUnfinished, RunCommand
from gateway.floor.dictation import Dictation, opening_of
from gateway.floor.drafts import Drafts
from gateway.floor.echoes import is_echo, is_surely_echo, may_be_echo
from gateway.floor.events import Event
from gateway.floor.manners import TurnOptions
from gateway.floor.meaning import (
    CAREFUL_MS,
    LEAVES_THE_REPLY,
    OUTLIVES_THE_LINE,
    Meaning,
    Said,
    TakeBack,
    obey_after_ms,
)
from gateway.floor.name import Attention
from gateway.floor.patience import Patience
from gateway.floor.questions import Questions
from gateway.floor.timing import Timing
from gateway.floor.utterance import Utterance
from gateway.floor.voice import OwnVoice
from gateway.floor.waiting import Waiting
from gateway.language.en.grammar import NAMING, Command, Intent, order_in
from gateway.language.en.syntax import kind_of, kind_of_both, words


class Floor:
    def __init__(self, manners: TurnOptions) -> None:
        self._timing = Timing()
        self._attention = Attention(manners.name, self._timing.chatter_ms)
        self._voice, self._questions, self._waiting = OwnVoice(), Questions(), Waiting()
        self._meaning = Meaning(self._voice, self._questions)
        self._utterance: Utterance | None = None
        self._drafts = Drafts(
            Patience(self._timing, manners.patience), self._voice, self._questions, self._waiting
        )
        self._dictation: Dictation | None = None
        # When the utterance's first word began, and the end of the audio that has been dealt with.
        self._onset_ms = self._used_ms = 0
        self._may_play = True
        # The reply waits for a sound to prove itself speech, unless the place has lately shown itself noisy.
        self._hushed, self._noisy_ms = False, 0
        self._hung_up = False

    @property
    def settled(self) -> bool:
        """Nothing that the caller said is still undecided."""
        return not self._utterance and not self._drafts.open

    @property
    def caller_speaks(self) -> bool:
        return bool(self._utterance and self._utterance.for_us)

    @property
    def takes_a_note(self) -> bool:
        return bool(self._dictation)

    def on(self, now_ms: int, event: Event) -> list[Action]:
        self._questions.note(now_ms, event)
        return [*self._note(now_ms, event), *self._decide(now_ms), *self._gate(now_ms)]

    def _note(self, now_ms: int, event: Event) -> Iterator[Action]:
        utterance, voice, attention = self._utterance, self._voice, self._attention
        if isinstance(
            event, events.SpeechBegan | events.TranscriptionFailed | events.Pressed | events.HungUp
        ):
            yield from self._drafts.head_start.discard()
        self._hushed &= not isinstance(event, events.SpeechBegan | events.HungUp)
        match event:
            case events.SoundBegan():
                self._hushed = voice.replying and not attention.by_name and now_ms >= self._noisy_ms
            case events.SoundEnded():
                self._hushed, self._noisy_ms = False, now_ms + self._timing.noisy_ms
            case events.SpeechBegan(at_ms) if utterance:
                yield from utterance.go_on(at_ms)
            case events.SpeechBegan(at_ms):
                start_ms = max(at_ms - self._timing.preroll_ms, self._used_ms)
                goes_on = self._dictation or (self._drafts.open and not attention.others_around(now_ms))
                for_us = bool(goes_on) or not attention.by_name
                self._utterance, self._onset_ms = (
                    Utterance(start_ms, voice.replying, for_us, self._timing),
                    at_ms,
                )
            case events.SpeechPaused(at_ms) if utterance:
                yield from utterance.pause(at_ms, now_ms)
            case events.InterimTranscript(span, guess) if utterance:
                yield from self._guess(now_ms, utterance, utterance.text_with(span, guess))
            case events.FinalTranscript(span, text, likeness, first, unsure) if utterance:
                if text and is_echo(text, voice.recent, likeness):
                    # "Wait" can sound like the end of "now or wait?". It is no turn, but is asked for again.
                    utterance.transcribed(span, "", unsure=not is_surely_echo(likeness))
                    yield actions.IgnoreEcho()
                else:
                    utterance.transcribed(
                        span, text, first, unsure and bool(text or not may_be_echo(likeness))
                    )
            case events.LookedUp(order, found) if utterance:
                utterance.found[order] = found
            case events.Offered(said):
                self._meaning.may_lead_in(said, now_ms + self._timing.offer_ms)
            case events.TranscriptionFailed(span) if utterance:
                utterance.transcribed(span, "")
                utterance.incomplete = True
            case events.ChatBusy():
                self._drafts.chat = event
            case events.PatienceSet(patience):
                self._drafts.patience = Patience(self._timing, patience)
            case events.PhraseBegan(text, agents):
                voice.began(text, agents)
                self._waiting.answered()
                if agents:
                    self._waiting.words(now_ms)
            case events.VoiceEnded():
                voice.replying = False
            case events.Pressed(key):
                yield from self._press(now_ms, key)
            case events.HungUp():
                self._hung_up = True
                if utterance and utterance.paused_ms is None:
                    utterance.incomplete = True
                    yield from utterance.pause(now_ms, now_ms)

    def _press(self, now_ms: int, key: str) -> Iterator[Action]:
        self._waiting.words(now_ms)
        yield from self._wake(spoken=False)
        if self._dictation:
            if self._dictation.may_be_over and key in ("1", "2", "#"):
                self._questions.obeyed(Intent(Command.NO if key == "2" else Command.YES), now_ms)
            self._dictation.press(key)
        elif key in ("1", "2"):
            if order := self._questions.key(key == "1", now_ms):
                yield from self._obey(now_ms, order, self._voice.replying)
        elif key in ("*", "#"):
            order = Intent(Command.STOP if key == "*" else Command.REPEAT)
            yield from self._obey(now_ms, order, self._voice.replying)

    def _guess(self, now_ms: int, utterance: Utterance, text: str | None) -> Iterator[Action]:
        """Only for a request that stands alone, and would be asked now if its words were certain."""
        drafts, paused_ms = self._drafts, utterance.paused_ms
        alone = not (drafts.open or self._dictation or utterance.earlier or utterance.over_reply)
        unfit = self._hung_up or utterance.incomplete or self._attention.by_name or not drafts.can_be_asked
        if text and paused_ms is not None and alone and not unfit:
            wait_ms = drafts.patience.wait_ms(kind_of(text, self._voice.asked))
            is_due = now_ms - paused_ms >= wait_ms - self._timing.draft_lead_ms
            if is_due and not self._meaning.of(Said(text, self._onset_ms)):
                yield from drafts.head_start.begin(text, paused_ms)

    def _decide(self, now_ms: int) -> Iterator[Action]:
        utterance = self._utterance
        if utterance and utterance.paused_ms is not None and utterance.text is not None:
            if not self._drafts.head_start.is_on(utterance.text):
                yield from self._drafts.head_start.discard()
            yield from self._judge(now_ms, utterance, utterance.paused_ms, utterance.text)
            yield from self._drafts.head_start.discard()
        draft, utterance, note = self._drafts.open, self._utterance, self._dictation
        if note and not utterance and (note.closed or self._hung_up):
            self._dictation = None
            yield note.as_it_is_left()
        # Speech that began in the window may yet turn out to be a correction.
        if draft and not (utterance and (utterance.for_us or utterance.began_ms < draft.commit_ms)):
            yield from self._drafts.settle(draft, now_ms, self._hung_up)

    def _judge(self, now_ms: int, utterance: Utterance, paused_ms: int, text: str) -> Iterator[Action]:
        """The caller has paused, and `text` is all that they said since they began."""
        request = None if self._dictation else self._attention.request_in(text)
        utterance.for_us |= request is not None
        if not utterance.for_us:
            if words(text):
                self._attention.overheard(now_ms)
            self._close(paused_ms)
            return
        if words(text):
            self._waiting.words(now_ms)
        said = self._said(utterance, text if request is None else request)
        if self._attention.on_hold and not words(said.text):
            if now_ms - paused_ms >= CAREFUL_MS or self._hung_up:
                self._close(paused_ms)
                yield from self._wake(spoken=True)
            return
        opening = said.text if self._dictation else None if utterance.earlier else opening_of(said.text)
        if opening is not None:
            yield from self._dictate(now_ms, utterance, paused_ms, replace(said, text=opening))
            return
        take_back = self._meaning.take_back_before_more(said, self._hung_up and utterance.incomplete)
        order = take_back.then if take_back else self._meaning.of(said)
        if utterance.incomplete and not self._hung_up:
            take_back = None
        if order and utterance.incomplete and not (self._hung_up and order.command in OUTLIVES_THE_LINE):
            order = None
        if order and order.command in NAMING:
            if order not in utterance.found:
                utterance.found[order] = None
                yield actions.LookUp(order)
            if utterance.found[order] is None:
                return
            if not utterance.found[order]:
                order = take_back = None
        if take_back:
            if self._hung_up or now_ms - paused_ms >= CAREFUL_MS:
                self._close(paused_ms)
                yield from self._take_back(now_ms, take_back, said, utterance.earlier or "")
                if order and not self._hung_up:
                    yield from self._obey(now_ms, order, False, said.text)
            return
        if order and self._meaning.is_for_the_line(order, said):
            if self._hung_up or now_ms - paused_ms >= obey_after_ms(order):
                self._close(paused_ms)
                if not self._hung_up or order.command in OUTLIVES_THE_LINE:
                    yield from self._wake(spoken=False)
                    yield from self._obey(now_ms, order, said.over_reply, said.text, utterance.earlier)
            return
        yield from self._judge_request(now_ms, utterance, paused_ms, said, order, named=request is not None)

    def _take_back(self, now_ms: int, take_back: TakeBack, said: Said, earlier: str) -> Iterator[Action]:
        """Whatever was said besides the command is kept, and never run."""
        joins_earlier = take_back.with_its_request and not self._drafts.open
        unasked = f"{earlier} {said.text}".strip() if joins_earlier else earlier
        yield from self._wake(spoken=False)
        yield from self._obey(now_ms, Intent(Command.CANCEL), said.over_reply, said.text, unasked)
        if (take_back.with_its_request or take_back.is_cut_off) and not joins_earlier:
            yield KeepUnfinished(said.text)

    def _said(self, utterance: Utterance, text: str) -> Said:
        return Said(
            text,
            self._onset_ms,
            goes_on=bool(self._drafts.open or utterance.earlier),
            over_reply=utterance.over_reply,
            while_working=self._drafts.chat.busy,
            first_reading=utterance.first_reading,
            unsure=utterance.unsure,
            has_an_afterthought=utterance.has_an_afterthought,
        )

    def _judge_request(
        self, now_ms: int, utterance: Utterance, paused_ms: int, said: Said, order: Intent | None, named: bool
    ) -> Iterator[Action]:
        command = order.command if order else None
        brings_back = command is Command.GO_ON and self._voice.dropped_for_turns
        if utterance.earlier is None and not utterance.incomplete:
            listening = utterance.over_reply and self._meaning.only_listening(said, command)
            if listening or brings_back or not (words(said.text) or named):
                if now_ms - paused_ms >= self._timing.resume_ms or self._hung_up:
                    self._close(paused_ms)
                    yield from self._wake(spoken=False)
                    yield from self._bring_back() if brings_back else ()
                return
        if utterance.earlier is None:
            utterance.earlier = (
                self._drafts.open.text if self._drafts.open else self._meaning.lead_in(self._onset_ms)
            )
            yield from self._give_floor()
        text = f"{utterance.earlier} {said.text}".strip()
        stops = command is Command.STOP and utterance.earlier
        take_back = order if stops else self._meaning.taken_back_within(said)
        if take_back and take_back.command is Command.CANCEL:
            if self._hung_up or now_ms - paused_ms >= CAREFUL_MS:
                self._close(paused_ms)
                yield from self._obey(now_ms, take_back, said.over_reply, said.text, unasked=text)
        else:
            # After "no, wait", the request is left unsent unless more follows.
            yield from self._end_turn(now_ms, utterance, paused_ms, text, taken_back=bool(take_back))

    def _dictate(self, now_ms: int, utterance: Utterance, paused_ms: int, said: Said) -> Iterator[Action]:
        dictation = self._dictation or Dictation()
        if utterance.incomplete and not self._hung_up:
            said = replace(said, text=f"[not understood] {said.text}".strip())
        asked = dictation.may_be_over and self._questions.awaits_yes_or_no(said.onset_ms)
        note, wait_ms = dictation.with_more(said, asked)
        if self._hung_up and utterance.incomplete:
            # It was the line that ended the sentence there.
            note = replace(note, may_be_over=False)
        if now_ms - paused_ms < wait_ms and not self._hung_up and not dictation.closed:
            return
        self._close(paused_ms)
        if asked and not said.unsure and order_in(said.text) == Intent(Command.HANG_UP):
            # The end of the call settles the note, and no dictation can follow it.
            if not self._hung_up:
                yield from self._obey(now_ms, Intent(Command.HANG_UP), said.over_reply, said.text)
            return
        lost_answer = dictation.may_be_over and self._meaning.is_a_lost_answer(said)
        if words(said.text) or lost_answer or not self._dictation:
            if lost_answer:
                self._questions.ask_again()
            elif dictation.may_be_over and note.state == "ended":
                self._questions.obeyed(Intent(Command.YES), now_ms)
            else:
                self._questions.moved_on()
            # A request just before the note is no part of it, and runs.
            yield from self._drop_reply(for_turns=2)
            yield from self._wake(spoken=False)
            dictation.take(note)
            self._dictation = dictation if note.state == "open" else None
            yield note

    def _obey(
        self, now_ms: int, order: Intent, over_reply: bool, said: str = "", unasked: str | None = None
    ) -> Iterator[Action]:
        """`unasked` is a request that was under way, and is no draft."""
        command = order.command
        self._questions.obeyed(order, now_ms)
        self._meaning.obeyed(order, self._used_ms + self._timing.reopen_ms)
        if command not in LEAVES_THE_REPLY and not (command is Command.REPEAT and over_reply):
            if command is not Command.UNCLEAR:
                self._voice.question_over()
            # No turn of a passenger's stands between this and a "go on".
            yield from self._drop_reply(for_turns=1)
        taken_back = command in (Command.CANCEL, Command.HOLD) and bool(self._drafts.open or unasked)
        if taken_back:
            yield from self._drafts.abandon() if self._drafts.open else [KeepUnfinished(unasked or "")]
        self._attention.on_hold = command is Command.HOLD
        yield RunCommand(order, over_reply, taken_back, said)

    def _wake(self, spoken: bool) -> Iterator[Action]:
        if self._attention.on_hold:
            self._attention.on_hold = False
            yield RunCommand(Intent(Command.CALLED if spoken else Command.WAKE))

    def _end_turn(
        self, now_ms: int, utterance: Utterance, paused_ms: int, text: str, taken_back: bool
    ) -> Iterator[Action]:
        drafts, silent_ms = self._drafts, now_ms - paused_ms
        first = self._attention.request_in(utterance.first_reading) or utterance.first_reading
        kind = kind_of_both(text, f"{utterance.earlier} {first}" if first else text, self._voice.asked)
        wait_ms, window_ms = drafts.patience.wait_ms(kind), drafts.patience.window_ms(kind)
        if not drafts.can_be_asked and self._attention.others_around(now_ms):
            # With others talking, the silence for a whole window may never come.
            window_ms = wait_ms
        may_run = words(text) and not taken_back and not utterance.incomplete
        if self._hung_up or silent_ms >= window_ms:
            self._close(paused_ms)
            if may_run and silent_ms >= wait_ms:
                yield from drafts.ask_firmly(text, paused_ms, bool(utterance.earlier))
            elif words(text):
                yield KeepUnfinished(text)
        elif may_run and silent_ms >= wait_ms - self._timing.draft_lead_ms:
            self._close(paused_ms)
            yield from drafts.begin(text, paused_ms, wait_ms, window_ms, bool(utterance.earlier))

    def _give_floor(self) -> Iterator[Action]:
        yield from self._drop_reply(for_turns=0 if self._drafts.open else 2)
        yield from self._drafts.reopen()
        yield from self._wake(spoken=False)

    def _drop_reply(self, for_turns: int) -> Iterator[Action]:
        if self._voice.replying:
            self._voice.replying, self._voice.dropped_for_turns = False, for_turns
            yield actions.DropReply()

    def _bring_back(self) -> Iterator[Action]:
        """Whatever cost the reply was not meant for the agent."""
        self._voice.dropped_for_turns = 0
        yield from self._drafts.abandon()
        yield actions.BringBack()

    def _gate(self, now_ms: int) -> Iterator[Action]:
        may_play = not (self.caller_speaks or self._hushed or self._drafts.holds_the_reply(now_ms))
        if may_play != self._may_play:
            self._may_play = may_play
            yield actions.Play() if may_play else actions.Pause()
        quiet = may_play and not self._voice.replying and not self._hung_up
        aside = self._questions.approval or self._attention.on_hold
        yield from self._waiting.fill(
            now_ms, quiet, self._drafts.chat.busy and not aside, bool(self._dictation)
        )

    def _close(self, paused_ms: int) -> None:
        self._utterance, self._used_ms = None, paused_ms
