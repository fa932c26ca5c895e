"""What happened in a replayed call. Times are the call's audio time."""

from dataclasses import dataclass, field

from gateway.chats.store import Turn
from gateway.floor.actions import Action
from gateway.floor.events import Event
from signaling.line import Pcm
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
        return [
            first.start_ms
            for first, *_ in self.replies
            if any(
                sound.speech and sound.run_start_ms < first.start_ms < sound.end_ms for sound in self.sounds
            )
        ]


def heard_of(turn: Turn) -> str:
    return turn.reply if turn.heard is None else turn.heard
