"""Everything that a call says, replies and notices alike, in one queue of segments."""

import asyncio
from collections import deque
from collections.abc import Callable

import numpy as np

from gateway.agents.agent import Notice, Text
from gateway.audio import cues
from gateway.audio.playout import Playout
from gateway.call.events import OutputChanged, OutputEvent, SegmentBegan
from gateway.call.focus import CallChats
from gateway.call.services import Engines
from gateway.call.stopwatch import Stopwatch
from gateway.chats.chat import Chat
from gateway.chats.events import AgentOutput, TurnChanged, TurnEvent
from gateway.chats.reply import ReplyHandle, Segment
from gateway.chats.turn import State, Turn
from gateway.floor.events import Event, PhraseBegan, VoiceEnded, YesOrNoAsked
from gateway.language.en.chats import NOTHING_TO_READ
from gateway.language.en.workspace import without_approving_word
from gateway.tts.synthesizer import Synthesizer
from signaling.line import Pcm

# After this much silence, an answer would startle.
_CHIME_AFTER_MS = 10_000
# More than fit in the longest outage that a call survives.
_REMEMBERED_SEGMENTS = 64

_Emit = Callable[[OutputEvent | Event], None]


class SpeechOutput:
    """Decides the order of what is said. What was heard of each thing is its `ReplyHandle`'s to know."""

    def __init__(self, chats: CallChats, engines: Engines, stopwatch: Stopwatch, emit: _Emit) -> None:
        self._chats, self._stopwatch, self._emit = chats, stopwatch, emit
        self.playout = Playout(self._began, self._ended)
        self.synthesizer = Synthesizer(
            engines.tts,
            engines.tts_workers,
            self.playout,
            lambda: chats.focus.settings.voice_choice,
            self._rendered,
        )
        # The segment that began last, and what "say that again" means.
        self.latest: Segment | None = None
        self.repeatable: ReplyHandle | None = None
        # What the last barge-in cut: one reply, or else our own notices.
        self.interrupted: list[ReplyHandle] = []
        # The next segment of a reply that the last barge-in spared, because it had barely begun.
        self._spared: Segment | None = None
        # The replies that are still being written, by turn id.
        self._writing: dict[int, ReplyHandle] = {}
        # Replies wait here while the caller is on hold or dictating. None at other times.
        self._held: list[Segment] | None = None
        # The segment that sounds, or the last one while its message goes on, and the floor's text of it.
        self._current: Segment | None = None
        self._reported_text = ""
        # Each with the audio time at which it ended.
        self._played: deque[tuple[int, Segment]] = deque(maxlen=_REMEMBERED_SEGMENTS)
        self._now_ms = self._busy_ms = 0

    @property
    def idle(self) -> bool:
        return not self.playout.queue and not self.holding

    @property
    def holding(self) -> bool:
        return self._held is not None

    def has(self, turn: Turn) -> bool:
        """Whether this call has taken the turn's reply up, and has yet to say all of it."""
        turns = (segment.handle.turn for segment in self._unplayed())
        return turn.id in self._writing or any(each and each.id == turn.id for each in turns)

    def pull(self, now_ms: int) -> Pcm:
        """The next frame for the line."""
        self._now_ms = now_ms
        if self.playout.queue or self.playout.paused:
            self._busy_ms = now_ms
            self.synthesizer.wake()
        return self.playout.pull()

    def say(self, text: str, repeatable: bool = True, then: Callable[[], None] | None = None) -> ReplyHandle:
        """Queues a notice. `then` is called if it is played to its end."""
        handle = ReplyHandle()
        if segments := handle.write_notice(text, repeatable):
            segments[-1].on_played = then
        self._append(segments)
        return handle

    def ask_yes_or_no(self, text: str, repeatable: bool = True) -> ReplyHandle:
        return self.say(text, repeatable, then=lambda: self._emit(YesOrNoAsked()))

    def say_reply(self, chat: Chat, turn: Turn, intro: str = "") -> bool:
        """Queues what no call has played of a reply, and the rest as it comes. False if there is none yet."""
        handle = ReplyHandle(chat, turn, asyncio.get_running_loop().time)
        segments = handle.introduce(intro, handle.catch_up())
        if turn.state.open:
            self._writing[turn.id] = handle
        if not segments:
            handle.record(more_to_play=False)
        self._append(segments)
        return bool(segments)

    def follow(self, event: TurnEvent) -> None:
        """Takes an event of the chat in focus."""
        turn, handle = event.turn, self._writing.get(event.turn.id)
        if isinstance(event, TurnChanged) and turn.state in (State.UNFINISHED, State.CANCELLED):
            self._writing.pop(turn.id, None)
            self._remove(lambda each: each.turn is turn)
            if self._current and self._current.handle.turn is turn:
                self._fall_silent()
        elif handle:
            self._append(handle.follow(event))
            if isinstance(event, TurnChanged) and not turn.state.open:
                del self._writing[turn.id]
                if not handle.has_words:
                    self.say(NOTHING_TO_READ)
                self._record(handle)
        elif isinstance(event, AgentOutput) and isinstance(event.output, Text):
            self._stopwatch.lap(turn, "model")
            self.say_reply(self._chats.focus, turn)
        if isinstance(event, AgentOutput) and isinstance(event.output, Notice):
            self.say(event.output.sentence)
        self._report_voice()

    def cue(self, sound: Pcm, before_words: bool = False) -> None:
        if volume := self._chats.focus.settings.cue_volume:
            self.playout.cue(sound * np.float32(volume), before_words)

    def chime_if_late(self) -> None:
        if self._now_ms - self._busy_ms >= _CHIME_AFTER_MS:
            self._busy_ms = self._now_ms
            self.cue(cues.CHIME, before_words=True)

    def interrupt(self) -> None:
        """For a barge-in: cuts the reply under way, and our own notices, whose moment has passed.

        A reply that had barely begun is not what the caller answered, so it will begin again.
        """
        reply = self._current.handle if self._current and self._current.handle.turn else None
        notices = list(dict.fromkeys(each.handle for each in self.playout.queue if not each.handle.turn))
        self._current, self._spared = None, None
        self._played.clear()
        self._cut(notices)
        if not reply or not reply.turn:
            return
        if reply.turn.draft or not (first := self._unnoticed(reply)):
            self._cut([reply])
            return
        self._spared, self.interrupted = first, []
        rest = [segment for segment in self._remove_of(reply) if segment.source]
        self._prepend(reply.introduce(first.intro, rest))

    def stop(self) -> None:
        """Follows `interrupt` for a "stop": even a spared reply is cut, but what was owed stays owed."""
        first, self._spared = self._spared, None
        if first:
            self._cut([first.handle])
            if first.intro:
                first.handle.keep_owed()

    def resume(self, interrupted: list[ReplyHandle]) -> bool:
        """Goes on with these, ahead of all else. False if nothing is left to say."""
        segments = [segment for handle in interrupted for segment in handle.resume()]
        self._prepend(segments)
        return bool(segments or self._spared)

    def withdraw(self, notice: ReplyHandle) -> None:
        self._remove_of(notice)
        self._report_voice()

    def rewind(self, by_ms: int) -> None:
        """Goes back to the start of the segment that was playing so long ago."""
        segments = [self.playout.queue.popleft()] if self.playout.queue else []
        while self._played and self._played[-1][0] > self._now_ms - by_ms:
            segments.insert(0, segment := self._played.pop()[1])
            segment.handle.rewound(segment)
        self._prepend(segments)

    def render_afresh(self) -> None:
        """Starts the queue again from the beginning of its first segment, with the settings of now."""
        segments = list(self.playout.queue)
        self.playout.queue.clear()
        self._prepend(segments)

    def hold(self, holding: bool) -> None:
        """Keeps replies back, or lets them through again. Notices are said either way."""
        held, self._held = self._held or [], None
        if holding:
            queued = self._remove(lambda handle: bool(handle.turn))
            self._held = [segment.afresh() for segment in queued] + held
            self._report_voice()
        else:
            self._append(held)
        self._queue_changed()

    def guard_approval(self) -> None:
        """Takes the approving word out of what was queued before a change began to wait."""
        if any(self._safe_text(segment) != segment.text for segment in self.playout.queue):
            self.render_afresh()

    def leave(self) -> None:
        """Records that the caller heard no more of the chat in focus, and that the rest is owed to them."""
        chat = self._chats.focus
        # A reply that an earlier call began, and this one has not taken up, stays as that one left it.
        unbegun = {turn.id: ReplyHandle(chat, turn) for turn in chat.queue if not turn.resume_at}
        unheard = {each.handle.turn.id: each.handle for each in self._unplayed() if each.handle.turn}
        sounding = self._current.handle if self._current and self._current.source else None
        for handle in (unbegun | self._writing | unheard).values():
            under_way = handle is sounding and not self._unnoticed(handle)
            handle.hung_up(self._remove_of(handle), under_way)
        self._writing, self.interrupted, self._held = {}, [], None
        self.repeatable = self._spared = None
        self._played.clear()
        self._queue_changed()
        self._report_voice()

    def _unplayed(self) -> list[Segment]:
        return [*self.playout.queue, *(self._held or [])]

    def _unnoticed(self, reply: ReplyHandle) -> Segment | None:
        """The reply's next segment, if the caller has heard too little to know what the reply is."""
        first = next((each for each in self._unplayed() if each.handle is reply and each.source), None)
        return first if first and first.unnoticed else None

    def _cut(self, handles: list[ReplyHandle]) -> None:
        self.interrupted = handles
        for handle in handles:
            handle.interrupt(self._remove_of(handle))

    def _record(self, handle: ReplyHandle) -> None:
        handle.record(more_to_play=any(segment.handle is handle for segment in self._unplayed()))

    def _append(self, segments: list[Segment]) -> None:
        if not segments:
            return
        turn = segments[0].handle.turn
        if turn and self._held is not None:
            self._held += segments
            return
        if turn:
            self.chime_if_late()
        self.playout.queue.extend(map(self._made_safe, segments))
        self._stopwatch.lap(turn, "opening")
        self._queue_changed()

    def _prepend(self, segments: list[Segment]) -> None:
        self.playout.queue.extendleft(self._made_safe(segment.afresh()) for segment in reversed(segments))
        self._queue_changed()

    def _remove_of(self, handle: ReplyHandle) -> list[Segment]:
        return self._remove(lambda each: each is handle)

    def _remove(self, belongs: Callable[[ReplyHandle], bool]) -> list[Segment]:
        removed = [segment for segment in self._unplayed() if belongs(segment.handle)]
        for segment in removed:
            (self._held if self._held and segment in self._held else self.playout.queue).remove(segment)
        self._queue_changed()
        return removed

    def _safe_text(self, segment: Segment) -> str:
        """While a change waits, the word that approves it is never played, since its echo could approve."""
        return without_approving_word(segment.text) if self._chats.focus.approvals.pending else segment.text

    def _made_safe(self, segment: Segment) -> Segment:
        segment.text = self._safe_text(segment)
        return segment

    def _rendered(self, segment: Segment) -> None:
        if segment.degraded:
            segment.handle.degraded()
        if len(segment.samples):
            self._stopwatch.lap(segment.handle.turn, "voice")

    def _began(self, segment: Segment) -> None:
        self._current, self._reported_text, self.latest = segment, "", segment
        if segment.handle.repeatable:
            self.repeatable = segment.handle
        self._emit(SegmentBegan(segment))
        self._report_voice()
        segment.handle.began(segment)
        self._stopwatch.lap(segment.handle.turn, "wait", last=True)

    def _ended(self, segment: Segment) -> None:
        self._played.append((self._now_ms, segment.afresh()))
        segment.handle.played(segment)
        self._record(segment.handle)
        self._queue_changed()
        self._report_voice()
        if segment.on_played:
            segment.on_played()

    def _queue_changed(self) -> None:
        self.synthesizer.wake()
        self._emit(OutputChanged(queued=bool(self.playout.queue)))

    def _report_voice(self) -> None:
        """Tells the floor of a new or completed phrase, or that the voice has ended."""
        if not (segment := self._current):
            return
        if not self.playout.queue and not segment.handle.mid_message:
            self._fall_silent()
        elif not self._reported_text or (segment.whole and segment.text != self._reported_text):
            self._reported_text = segment.text
            self._emit(PhraseBegan(segment.text, by_agent=bool(segment.handle.turn)))

    def _fall_silent(self) -> None:
        self._current = None
        self._emit(VoiceEnded())
