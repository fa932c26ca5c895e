"""Who may speak. No I/O, no tasks and no clock: events go in and actions come out."""

from collections.abc import Generator, Iterator
from dataclasses import replace

from gateway.floor import actions, events
from gateway.floor.actions import Action, FloorState, RunCommand
from gateway.floor.dictation import Dictation
from gateway.floor.drafts import Drafts, EndpointingDelay
from gateway.floor.intent_matcher import IntentMatcher, Questions, TakeBack
from gateway.floor.options import Timing, TurnOptions
from gateway.floor.playback import MAY_BE_ECHO, SURELY_ECHO, IdleCues, PlaybackState
from gateway.floor.utterance import Heard, Utterance, WakeWord
from gateway.language.en.grammar import COMMANDS, NOT_UNDERSTOOD, parse
from gateway.language.intents import Command, Intent
from gateway.stt.transcripts import FinalTranscript, InterimTranscript, TranscriptionFailed
from gateway.stt.turn_detector import TurnSoFar

_KEY_COMMANDS = {"*": Intent(Command.STOP), "#": Intent(Command.REPEAT)}


class Floor:
    def __init__(self, options: TurnOptions) -> None:
        self._wake_word = WakeWord(options.name)
        self._playback, self._questions, self._cues = PlaybackState(), Questions(), IdleCues()
        self._matcher = IntentMatcher(self._playback, self._questions)
        self._drafts = Drafts(options.patience, self._playback, self._questions, self._cues)
        self._utterance: Utterance | None = None
        self._dictation: Dictation | None = None
        # The audio time, and the end of the speech that has been dealt with.
        self._now_ms = self._closed_ms = 0
        # Words that were taken for a command, and go before a request that begins by this time.
        self._prefix, self._prefix_until_ms = "", 0
        # The reply waits for a sound to prove itself speech, unless the place has lately shown itself noisy.
        self._sound_pending, self._noisy_until_ms = False, 0
        # When the score that is awaited was asked for.
        self._scoring_ms: int | None = None
        self._state, self._may_play, self._hung_up = FloorState.SETTLED, True, False

    def on(self, now_ms: int, event: events.Event) -> list[Action]:
        self._now_ms = now_ms
        self._questions.observe(now_ms, event)
        decided = list(self._observe(event))
        for action in self._decide():
            # Of words that the end of the line cut off, a "no" counts, but not half of a reason.
            approval = self._questions.approval if self._hung_up else None
            if approval and isinstance(action, actions.KeepUnfinished) and parse(action.text).request.refuses:
                decided.append(RunCommand(Intent(Command.REFUSE, approval)))
            decided.append(action)
        # A score may come within the same frame, and the playout must not be paused just for that.
        if self._scoring_ms != now_ms:
            decided.extend(self._update_playout())
        return decided

    def _observe(self, event: events.Event) -> Iterator[Action]:
        now_ms, utterance, playback = self._now_ms, self._utterance, self._playback
        if isinstance(event, events.SpeechBegan | TranscriptionFailed | events.Pressed | events.HungUp):
            yield from self._drafts.discard_interim()
        match event:
            case events.SoundBegan():
                listening = not self._wake_word.required and now_ms >= self._noisy_until_ms
                self._sound_pending = playback.replying and listening
            case events.SoundEnded():
                self._sound_pending, self._noisy_until_ms = False, now_ms + Timing.noisy_ms
            case events.SpeechBegan(at_ms):
                yield from self._speech_began(at_ms)
            case events.SpeechPaused(at_ms) if utterance:
                yield from utterance.pause(at_ms, now_ms, bool(self._dictation))
            case InterimTranscript(span, text) if utterance:
                utterance.add_interim(span, text)
            case FinalTranscript(span, text, likeness) if utterance:
                if text and playback.is_echo(text, likeness):
                    # "Wait" can sound like the end of "now or wait?". It is no turn, but is asked for again.
                    event = FinalTranscript(span, "", unsure=likeness < SURELY_ECHO)
                    yield actions.IgnoreEcho()
                elif not text and likeness >= MAY_BE_ECHO:
                    event = replace(event, unsure=False)
                utterance.add_final(event)
            case TranscriptionFailed(span) if utterance:
                utterance.add_final(FinalTranscript(span, ""))
                utterance.incomplete = True
            case events.TurnEndScored(turn, probability) if utterance:
                utterance.scores[turn], self._scoring_ms = probability, None
            case events.LookedUp(intent, found) if utterance:
                utterance.found[intent] = found
            case events.Offered(said):
                self._prefix, self._prefix_until_ms = said, now_ms + Timing.offer_ms
            case events.ChatBusy():
                self._drafts.chat = event
            case events.PatienceSet(patience) if patience != self._drafts.delay.patience:
                self._drafts.delay = EndpointingDelay(patience)
            case events.PhraseBegan(text, by_agent):
                playback.phrase_began(text, by_agent)
                self._cues.expect_no_reply()
                if by_agent:
                    self._cues.words_heard(now_ms)
            case events.VoiceEnded():
                playback.replying = False
            case events.Pressed(key):
                yield from self._key_pressed(key)
            case events.HungUp():
                self._hung_up, self._sound_pending = True, False
                if utterance and utterance.speaking:
                    utterance.incomplete = True
                    yield from utterance.pause(now_ms, now_ms, bool(self._dictation))

    def _speech_began(self, at_ms: int) -> Iterator[Action]:
        self._sound_pending = False
        if self._utterance:
            yield from self._utterance.resume(at_ms)
        else:
            start_ms = max(at_ms - Timing.preroll_ms, self._closed_ms)
            continues = self._dictation or (self._drafts.open and not self._others_around)
            for_us = bool(continues) or not self._wake_word.required
            self._utterance = Utterance(start_ms, at_ms, self._playback.replying, for_us)

    def _key_pressed(self, key: str) -> Iterator[Action]:
        self._cues.words_heard(self._now_ms)
        yield from self._end_hold()
        if self._dictation:
            if self._dictation.may_be_over and key in ("1", "2", "#"):
                self._questions.command_ran(Intent(Command.NO if key == "2" else Command.YES), self._now_ms)
            self._dictation.press(key)
            return
        answer = self._questions.answer_by_key(key == "1", self._now_ms) if key in ("1", "2") else None
        if intent := answer or _KEY_COMMANDS.get(key):
            yield from self._run(intent, None)

    def _decide(self) -> Iterator[Action]:
        if (utterance := self._utterance) and (text := utterance.text) is not None:
            yield from self._drafts.discard_interim(unless=text)
            yield from self._judge(utterance, text)
            if self._scoring_ms is None:
                yield from self._drafts.discard_interim()
        elif utterance and utterance.interim:
            yield from self._judge_interim(utterance, utterance.interim)
        draft, utterance, dictation = self._drafts.open, self._utterance, self._dictation
        if dictation and not utterance and (dictation.closed or self._hung_up):
            self._dictation = None
            yield dictation.finish()
        # Speech that began before the draft was due may yet turn out to be a correction.
        if draft and not (utterance and (utterance.for_us or utterance.span.start_ms < draft.due.commit_ms)):
            yield from self._drafts.settle(draft, self._now_ms, self._hung_up)

    def _judge_interim(self, utterance: Utterance, text: str) -> Iterator[Action]:
        """Asks a request that stands alone, and would be asked now if its words were final."""
        alone = not (self._drafts.open or self._dictation or utterance.earlier or utterance.over_reply)
        unfit = self._hung_up or utterance.incomplete or self._wake_word.required or not self._drafts.can_ask
        if alone and not unfit and not self._matcher.command(Heard(text, utterance.onset_ms)):
            if (probability := (yield from self._score(utterance, text))) is None:
                return
            due = self._drafts.delay.deadlines(utterance.paused_ms, probability)
            if self._now_ms >= due.ask_ms:
                yield from self._drafts.ask_on_interim(text, due)
        utterance.interim = None

    def _judge(self, utterance: Utterance, text: str) -> Iterator[Action]:
        """The caller has paused, and `text` is all that they said. It runs on each event until it closes."""
        addressed = None if self._dictation else self._wake_word.request_in(text, utterance.ended_hold)
        utterance.for_us |= addressed is not None
        if not utterance.for_us:
            if parse(text).words:
                self._wake_word.others_until_ms = self._now_ms + Timing.chatter_ms
            self._close_after(0)
            return
        if parse(text).words:
            self._cues.words_heard(self._now_ms)
        text = text if addressed is None else addressed
        heard = utterance.heard(text, bool(self._drafts.open), self._drafts.chat.busy, self._hung_up)
        if self._wake_word.on_hold and not heard.parsed.words:
            if self._close_after(Timing.careful_ms):
                yield from self._end_hold(Command.CALLED)
        elif self._dictation:
            yield from self._dictate(utterance, heard)
        elif (opening := heard.parsed.note.opening) is not None and not utterance.earlier:
            yield from self._dictate(utterance, replace(heard, text=opening))
        else:
            yield from self._judge_words(utterance, heard, by_name=addressed is not None)

    def _judge_words(self, utterance: Utterance, heard: Heard, by_name: bool) -> Iterator[Action]:
        """They are a take-back, a command, a backchannel or a request, in that order."""
        failed = utterance.incomplete and not heard.cut_off
        take_back, intent = (None, None) if failed else self._matcher.match(heard)
        if intent and COMMANDS[intent.name].needs_look_up:
            if intent not in utterance.found:
                utterance.found[intent] = None
                yield actions.LookUp(intent)
            if utterance.found[intent] is None:
                return
            if not utterance.found[intent]:
                take_back = intent = None
        may_be_no_turn = utterance.earlier is None and not utterance.incomplete
        brings_back = intent == Intent(Command.GO_ON) and self._playback.dropped_for_turns
        listens = heard.over_reply and self._matcher.is_backchannel(intent, heard)
        if take_back:
            yield from self._take_back(utterance, heard, take_back, then=intent)
        elif intent and self._matcher.is_for_the_call(intent, heard):
            spec = COMMANDS[intent.name]
            wait_ms = Timing.careful_ms if spec.hard_to_undo else Timing.command_ms
            closed = self._close_after(Timing.unclear_ms if intent.name == Command.UNCLEAR else wait_ms)
            if closed and (spec.outlives_line or not self._hung_up):
                yield from self._run(intent, heard, utterance.earlier)
        elif may_be_no_turn and (listens or brings_back or not (heard.parsed.words or by_name)):
            if self._close_after(Timing.resume_ms):
                yield from self._end_hold()
                if brings_back:
                    # The speech that cut the reply was a passenger's, so its draft is dropped.
                    self._playback.dropped_for_turns = 0
                    yield from self._drafts.abandon()
                    yield actions.BringBack()
        else:
            yield from self._judge_request(utterance, heard, intent)

    def _judge_request(self, utterance: Utterance, heard: Heard, intent: Intent | None) -> Iterator[Action]:
        draft, earlier = self._drafts.open, utterance.earlier
        if earlier is None:
            prefix = self._prefix if utterance.onset_ms < self._prefix_until_ms else ""
            earlier = draft.text if draft else prefix
        text = f"{earlier} {heard.text}".strip()
        other = self._wake_word.request_in(heard.alternative, utterance.ended_hold) or heard.alternative
        probability = yield from self._score(utterance, text, other and f"{earlier} {other}")
        if probability is None:
            return
        if utterance.earlier is None:
            # A barge-in: the request ends the reply, and takes over the words of an open draft.
            utterance.earlier, utterance.ended_hold = earlier, self._wake_word.on_hold
            if not draft:
                self._prefix = ""
            # This request may be a passenger's, so "go on" still brings the reply back after its turn.
            yield from self._drop_reply(for_turns=0 if draft else 2)
            yield from self._drafts.reopen()
            yield from self._end_hold()
        stops = intent == Intent(Command.STOP) and earlier
        retraction = Command.STOP if stops else self._matcher.retraction(heard)
        if retraction is Command.CANCEL:
            yield from self._take_back(utterance, heard, TakeBack.OWN_REQUEST)
            return
        due = self._drafts.delay.deadlines(utterance.paused_ms, probability)
        if self._others_around and not self._drafts.can_ask:
            # With others talking, a silence long enough to commit may never come.
            due = replace(due, commit_ms=due.play_ms)
        # After "no, wait", the request is left unsent unless more follows.
        may_run = parse(text).words and not retraction and not utterance.incomplete
        if self._close_after(due.commit_ms - due.paused_ms):
            if may_run and self._now_ms >= due.play_ms:
                yield from self._drafts.commit(text, due, reopened=bool(earlier))
            elif parse(text).words:
                yield self._drafts.keep_unfinished(text)
        elif may_run and self._close_after(due.ask_ms - due.paused_ms):
            yield from self._drafts.begin(text, due, reopened=bool(earlier))

    def _score(
        self, utterance: Utterance, text: str, alternative: str = ""
    ) -> Generator[Action, None, float | None]:
        """The probability that the turn has ended. None until the turn detector has answered."""
        turn = TurnSoFar(text, alternative, self._playback.agent_asked)
        if turn not in utterance.scores:
            utterance.scores[turn], self._scoring_ms = None, self._now_ms
            yield actions.ScoreTurnEnd(turn)
        return utterance.scores[turn]

    def _take_back(
        self, utterance: Utterance, heard: Heard, take_back: TakeBack, then: Intent | None = None
    ) -> Iterator[Action]:
        """Cancels a request. Whatever else was said is kept, and never run."""
        if not self._close_after(Timing.careful_ms):
            return
        unasked = utterance.earlier or ""
        joins = take_back is TakeBack.OWN_REQUEST and not self._drafts.open
        if joins:
            unasked = f"{unasked} {heard.text}".strip()
        yield from self._run(Intent(Command.CANCEL), heard, unasked)
        if take_back is not TakeBack.EARLIER_REQUEST and not joins:
            yield self._drafts.keep_unfinished(heard.text)
        if then and not self._hung_up:
            yield from self._run(then, replace(heard, over_reply=False))

    def _dictate(self, utterance: Utterance, heard: Heard) -> Iterator[Action]:
        dictation, questions = self._dictation or Dictation(), self._questions
        if utterance.incomplete and not heard.cut_off:
            heard = replace(heard, text=f"{NOT_UNDERSTOOD} {heard.text}".strip())
        asked = dictation.may_be_over and questions.awaits_yes_or_no(heard.onset_ms)
        note, wait_ms = dictation.with_more(heard, asked)
        if heard.cut_off:
            # It was the line that ended the sentence there.
            note = replace(note, may_be_over=False)
        if not self._close_after(0 if dictation.closed else wait_ms):
            return
        if asked and not heard.unsure and heard.parsed.command == Intent(Command.HANG_UP):
            # The end of the call settles the note, and no dictation can follow it.
            if not self._hung_up:
                yield from self._run(Intent(Command.HANG_UP), heard)
            return
        if dictation.may_be_over and questions.is_lost_answer(heard):
            questions.asked_again += 1
        elif self._dictation and not heard.parsed.words:
            return
        elif dictation.may_be_over and note.state == "ended":
            questions.command_ran(Intent(Command.YES), self._now_ms)
        else:
            questions.move_on()
        # A request just before the note is no part of it, and runs.
        yield from self._drop_reply(for_turns=2)
        yield from self._end_hold()
        dictation.update(note)
        self._dictation = dictation if note.state == "open" else None
        yield note

    def _run(self, intent: Intent, heard: Heard | None, unasked: str | None = None) -> Iterator[Action]:
        """Hands a command to the call. A key has no `heard`. `unasked` is a request that is no draft."""
        over_reply = heard.over_reply if heard else self._playback.replying
        name, spec = intent.name, COMMANDS[intent.name]
        yield from self._end_hold()
        self._questions.command_ran(intent, self._now_ms)
        if name not in (Command.UNCLEAR, Command.REPEAT, Command.REPEATED):
            self._prefix, self._prefix_until_ms = spec.prefix, self._closed_ms + Timing.reopen_ms
        if not spec.keeps_reply and not (name == Command.REPEAT and over_reply):
            if name != Command.UNCLEAR:
                self._playback.close_question()
            # The caller cut the reply on purpose, so "go on" brings it back only until their next turn.
            yield from self._drop_reply(for_turns=1)
        took_back = name in (Command.CANCEL, Command.HOLD) and bool(self._drafts.open or unasked)
        if took_back and self._drafts.open:
            yield from self._drafts.abandon()
        elif took_back and unasked:
            yield self._drafts.keep_unfinished(unasked)
        self._wake_word.on_hold = name == Command.HOLD
        request = heard.parsed.request if heard else None
        yield RunCommand(intent, over_reply, took_back, by_key=not heard, request=request)

    def _end_hold(self, command: Command = Command.WAKE) -> Iterator[Action]:
        if self._wake_word.on_hold:
            self._wake_word.on_hold = False
            yield RunCommand(Intent(command))

    def _drop_reply(self, for_turns: int) -> Iterator[Action]:
        if self._playback.replying:
            self._playback.replying, self._playback.dropped_for_turns = False, for_turns
            yield actions.DropReply()

    def _close_after(self, silence_ms: int) -> bool:
        """Closes the utterance if so much silence has followed it, or the line is gone. True if it did."""
        assert self._utterance
        paused_ms = self._utterance.paused_ms
        if self._now_ms - paused_ms < silence_ms and not self._hung_up:
            return False
        self._utterance, self._closed_ms, self._scoring_ms = None, paused_ms, None
        return True

    @property
    def _others_around(self) -> bool:
        return self._now_ms < self._wake_word.others_until_ms

    def _update_playout(self) -> Iterator[Action]:
        """Reports the floor's state, pauses or resumes the reply, and fills a silence."""
        speaks = bool(self._utterance and self._utterance.for_us)
        state = FloorState.UNDECIDED if self._utterance or self._drafts.open else FloorState.SETTLED
        if (state := FloorState.CALLER_SPEAKS if speaks else state) is not self._state:
            self._state = state
            yield actions.StateChanged(state)
        may_play = not (speaks or self._sound_pending or self._drafts.holds_reply(self._now_ms))
        if may_play != self._may_play:
            self._may_play = may_play
            yield actions.Play() if may_play else actions.Pause()
        quiet = may_play and not self._playback.replying and not self._hung_up
        working = self._drafts.chat.busy and not (self._questions.approval or self._wake_word.on_hold)
        yield from self._cues.due(self._now_ms, quiet, working, bool(self._dictation))
