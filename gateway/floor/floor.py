"""Who may speak. No I/O, no tasks and no clock: events go in and actions come out."""

from collections.abc import Iterator
from dataclasses import dataclass

from gateway.floor.actions import Action, Ask, Confirm, DropReply, KeepUnfinished, Pause, Play, Withdraw
from gateway.floor.events import (
    ChatBusy,
    Event,
    HungUp,
    PhraseBegan,
    SpeechBegan,
    SpeechPaused,
    Transcribed,
    VoiceEnded,
)
from gateway.floor.manners import Manners
from gateway.floor.sentences import Kind, is_backchannel, is_stop, kind_of, words
from gateway.floor.timing import Timing
from gateway.floor.utterance import Utterance


@dataclass(frozen=True)
class _Draft:
    text: str
    play_ms: int
    firm_ms: int


class Floor:
    def __init__(self, manners: Manners) -> None:
        self._manners, self._timing = manners, Timing()
        self._utterance: Utterance | None = None
        self._draft: _Draft | None = None
        # Audio before this has been dealt with.
        self._used_ms = 0
        self._chat_busy = False
        self._may_play = True
        self._replying = False
        self._last_phrase = ""
        self._hung_up = False

    @property
    def settled(self) -> bool:
        """Nothing that the caller said is still undecided."""
        return not self._utterance and not self._draft

    def on(self, now_ms: int, event: Event) -> list[Action]:
        return [*self._note(now_ms, event), *self._decide(now_ms), *self._gate(now_ms)]

    def _note(self, now_ms: int, event: Event) -> Iterator[Action]:
        utterance = self._utterance
        match event:
            case SpeechBegan(at_ms) if utterance:
                yield from utterance.go_on(at_ms)
            case SpeechBegan(at_ms):
                start_ms = max(at_ms - self._timing.preroll_ms, self._used_ms)
                self._utterance = Utterance(start_ms, self._replying, self._timing)
            case SpeechPaused(at_ms) if utterance:
                yield from utterance.pause(at_ms, now_ms)
            case Transcribed(span, text) if utterance:
                utterance.transcribed(span, text)
            case ChatBusy(busy):
                self._chat_busy = busy
            case PhraseBegan(text):
                self._replying, self._last_phrase = True, text
            case VoiceEnded():
                self._replying = False
            case HungUp():
                self._hung_up = True
                if utterance:
                    yield from utterance.pause(now_ms, now_ms)

    def _decide(self, now_ms: int) -> Iterator[Action]:
        utterance = self._utterance
        if utterance and utterance.paused_ms is not None and utterance.text is not None:
            yield from self._judge(now_ms, utterance, utterance.paused_ms, utterance.text)
        if self._draft and not self._utterance:
            draft = self._draft
            if now_ms >= draft.firm_ms or (self._hung_up and now_ms >= draft.play_ms):
                self._draft = None
                yield Confirm()
            elif self._hung_up:
                self._draft = None
                yield from (Withdraw(), KeepUnfinished(draft.text))

    def _judge(self, now_ms: int, utterance: Utterance, paused_ms: int, new: str) -> Iterator[Action]:
        timing, silent_ms = self._timing, now_ms - paused_ms
        if utterance.earlier is None:
            if not words(new) or (utterance.over_reply and is_backchannel(new) and not self._was_asked()):
                if silent_ms >= timing.resume_ms or self._hung_up:
                    self._close(paused_ms)
                return
            yield from self._give_floor(utterance)

        text = f"{utterance.earlier} {new}".strip()
        wait_ms = self._wait_ms(text)
        firm_after_ms = max(wait_ms, timing.reopen_ms)
        stops = is_stop(new) and (utterance.earlier or (utterance.over_reply and not self._was_asked()))
        if stops or not words(text):
            # Whatever follows a "no, wait" still belongs to the request that it stopped.
            if silent_ms >= (firm_after_ms if utterance.earlier else timing.resume_ms) or self._hung_up:
                self._close(paused_ms)
                if utterance.earlier:
                    yield KeepUnfinished(text)
        elif self._hung_up and silent_ms < wait_ms:
            self._close(paused_ms)
            yield KeepUnfinished(text)
        elif self._hung_up or silent_ms >= firm_after_ms:
            self._close(paused_ms)
            yield Ask(text, False, paused_ms)
        elif not self._chat_busy and silent_ms >= wait_ms - timing.draft_lead_ms:
            self._close(paused_ms)
            self._draft = _Draft(text, paused_ms + wait_ms, paused_ms + firm_after_ms)
            yield Ask(text, True, paused_ms)

    def _give_floor(self, utterance: Utterance) -> Iterator[Action]:
        utterance.earlier = self._draft.text if self._draft else ""
        if self._replying:
            self._replying = False
            yield DropReply()
        if self._draft:
            self._draft = None
            yield Withdraw()

    def _gate(self, now_ms: int) -> Iterator[Action]:
        may_play = not self._utterance and not (self._draft and now_ms < self._draft.play_ms)
        if may_play != self._may_play:
            self._may_play = may_play
            yield Play() if may_play else Pause()

    def _close(self, paused_ms: int) -> None:
        self._utterance, self._used_ms = None, paused_ms

    def _was_asked(self) -> bool:
        return self._last_phrase.endswith("?")

    def _wait_ms(self, text: str) -> int:
        return {
            Kind.REQUEST: self._timing.request_wait_ms,
            Kind.STATEMENT: self._timing.statement_wait_ms,
            Kind.UNFINISHED: self._timing.unfinished_wait_ms,
        }[kind_of(text, self._was_asked())]
