"""What happened in a replayed call. Times are the call's audio time."""

from dataclasses import dataclass, field

from gateway.call.events import CallEvent, Focused, OutputChanged, SegmentBegan
from gateway.chats.chat import Chat
from gateway.chats.events import TurnChanged
from gateway.chats.reply import Segment
from gateway.chats.turn import Turn
from gateway.floor.actions import Action, Ask, BringBack, DropReply, FloorState, Pause, Play, StateChanged
from gateway.floor.events import ApprovalWanted, ChatBusy, Event, PatienceSet, PhraseBegan, Tick, VoiceEnded
from signaling.line import FRAME_MS, Pcm
from signaling.media.pcm import silence


@dataclass(frozen=True)
class Sound:
    """One of the caller's sounds, where it fell."""

    label: str
    start_ms: int
    end_ms: int
    # False for a cough or a door.
    speech: bool
    # The start of the first of the sounds that this one follows with only pauses between.
    run_start_ms: int


@dataclass
class Stretch:
    """The gateway's voice, from when it starts or resumes until it stops."""

    start_ms: int
    end_ms: int
    # The id of the turn that it answers. None for the greeting and the gateway's other sentences.
    turn: int | None
    phrases: list[str]


@dataclass(frozen=True)
class AgentRequest:
    at_ms: int
    turn: int
    text: str
    draft: bool
    # The earlier turns as the model has them: the caller's words, and as much of the reply as was heard.
    context: list[tuple[str, str]]


@dataclass(frozen=True)
class SideEffect:
    at_ms: int
    # The words of the request that caused it.
    text: str


@dataclass(frozen=True)
class Asked:
    at_ms: int
    speech_ended_ms: int


@dataclass
class Outcome:
    turns: list[Turn] = field(default_factory=list)
    # Words that were kept, but never run.
    unfinished: list[Turn] = field(default_factory=list)
    # By turn id, withdrawn drafts included.
    asked: dict[int, Asked] = field(default_factory=dict)
    requests: list[AgentRequest] = field(default_factory=list)
    side_effects: list[SideEffect] = field(default_factory=list)
    approvals_ms: list[int] = field(default_factory=list)
    # The text of each dictated note's file.
    notes: list[str] = field(default_factory=list)
    # All that the floor was told and decided, but for ticks and repeats of whether the chat is busy.
    timeline: list[tuple[int, Event | Action]] = field(default_factory=list)
    sounds: list[Sound] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)
    # When the voice was paused while it sounded, and when the rest of what it was saying was dropped.
    pauses_ms: list[int] = field(default_factory=list)
    interruptions_ms: list[int] = field(default_factory=list)
    # What the gateway received and what it sent, on one time axis.
    microphone: Pcm = field(default_factory=lambda: silence(0))
    voice: Pcm = field(default_factory=lambda: silence(0))
    length_ms: int = 0
    # Why the call could not be played to its end.
    fault: str | None = None

    @property
    def all_turns(self) -> list[Turn]:
        return sorted(self.turns + self.unfinished, key=lambda turn: turn.id)

    @property
    def replies(self) -> list[list[Stretch]]:
        """The stretches of each reply that sounded, a withdrawn draft's included."""
        by_turn: dict[int, list[Stretch]] = {}
        for stretch in self.stretches:
            if stretch.turn is not None:
                by_turn.setdefault(stretch.turn, []).append(stretch)
        return list(by_turn.values())

    @property
    def gaps(self) -> list[tuple[int, int]]:
        """From the caller's last word to the first sound of each reply."""
        gaps = []
        for first, *_ in self.replies:
            if first.turn in self.asked:
                # In noise the floor may think that speech ended later than it did.
                ended_ms = self.asked[first.turn].speech_ended_ms
                sound_ends = [sound.end_ms for sound in self.sounds if sound.start_ms < ended_ms]
                gaps.append((min(ended_ms, max(sound_ends, default=ended_ms)), first.start_ms))
        return gaps

    @property
    def overlaps(self) -> list[tuple[int, int]]:
        """When the caller's speech and the voice sounded together."""
        shared = (
            (max(sound.start_ms, stretch.start_ms), min(sound.end_ms, stretch.end_ms))
            for sound in self.sounds
            for stretch in self.stretches
            if sound.speech
        )
        return [(start_ms, end_ms) for start_ms, end_ms in shared if start_ms < end_ms]

    @property
    def talk_overs_ms(self) -> list[int]:
        """When a reply began while the caller was speaking, or had only paused."""
        speech = [sound for sound in self.sounds if sound.speech]
        starts_ms = (first.start_ms for first, *_ in self.replies)
        return [at for at in starts_ms if any(sound.run_start_ms < at < sound.end_ms for sound in speech)]


def heard_of(turn: Turn) -> str:
    return turn.reply if turn.heard is None else turn.heard


class OutcomeObserver:
    """Observes a call, and fills in its Outcome. It tells the scenario's caller when the gateway is quiet."""

    def __init__(self, outcome: Outcome, chat: Chat, patience: float) -> None:
        self._outcome, self._chat = outcome, chat
        # Whether the floor has nothing left to decide, and whether there is anything to play.
        self.settled, self._queued = True, False
        self._sounding: Stretch | None = None
        self._paused: Stretch | None = None
        # The segment that began last, and the last one that is in a stretch.
        self._segment: Segment | None = None
        self._noted: Segment | None = None
        self._asking: Asked | None = None
        # These are sent again although nothing has changed. The timeline shows only changes.
        usual = ChatBusy(False), ApprovalWanted(None), PatienceSet(patience)
        self._standing: dict[type, object] = {type(event): event for event in usual}

    @property
    def busy(self) -> bool:
        working = self._chat.queue and not self._chat.approvals.pending
        return bool(self._sounding or self._queued or working)

    def has_ended(self, stretch: Stretch) -> bool:
        """Whether the reply or notice that the stretch belongs to is over."""
        under_way = self._sounding or self._paused
        if under_way and under_way.turn == stretch.turn:
            return False
        return all(turn.id != stretch.turn for turn in self._chat.queue)

    def __call__(self, now_ms: int, event: CallEvent) -> None:
        match event:
            case Focused(chat):
                self._chat = chat
            case OutputChanged(queued):
                self._queued = queued
            case SegmentBegan(segment):
                self._segment = segment
            case TurnChanged(turn=turn) if self._asking and turn in self._chat.queue:
                if turn.id not in self._outcome.asked:
                    self._outcome.asked[turn.id], self._asking = self._asking, None
            case _ if isinstance(event, Event | Action):
                self._note_floor(now_ms, event)

    def _note_floor(self, now_ms: int, event: Event | Action) -> None:
        if self._sounding:
            self._sounding.end_ms = now_ms
        if isinstance(event, Tick) or event == self._standing.get(type(event)):
            return
        self._outcome.timeline.append((now_ms, event))
        match event:
            case _ if type(event) in self._standing:
                self._standing[type(event)] = event
            case StateChanged(state):
                self.settled = state is FloorState.SETTLED
            case Ask():
                self._asking = Asked(now_ms, event.speech_ended_ms)
            case PhraseBegan(text):
                self._note_phrase(now_ms, text)
            case Pause() if self._sounding:
                self._outcome.pauses_ms.append(now_ms)
                self._sounding, self._paused = None, self._sounding
            case Play() if self._paused and self._queued:
                self._sound(now_ms, self._paused.turn)
            case DropReply() if self._sounding or self._paused:
                self._outcome.interruptions_ms.append(now_ms)
                self._sounding = self._paused = None
            case VoiceEnded() | BringBack():
                self._sounding = self._paused = None
            case Play() if not self._queued:
                self._sounding = self._paused = None

    def _note_phrase(self, now_ms: int, text: str) -> None:
        """A phrase that began before it was whole is reported again once it is, even during a pause."""
        under_way = self._sounding or self._paused
        if under_way and self._segment is self._noted:
            under_way.phrases[-1:] = [text]
        else:
            turn = self._segment.handle.turn if self._segment else None
            self._sound(now_ms, turn.id if turn else None).phrases.append(text)
        self._noted = self._segment

    def _sound(self, now_ms: int, turn: int | None) -> Stretch:
        if not self._sounding or self._sounding.turn != turn:
            self._sounding, self._paused = Stretch(now_ms, now_ms + FRAME_MS, turn, []), None
            self._outcome.stretches.append(self._sounding)
        return self._sounding
