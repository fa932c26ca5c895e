"""What a call shows its observer, by which replay and recording watch it."""

from collections.abc import Callable
from dataclasses import dataclass

from gateway.chats.chat import Chat
from gateway.chats.events import ChatEvent
from gateway.chats.reply import Segment
from gateway.floor.actions import Action
from gateway.floor.events import Event


@dataclass(frozen=True)
class Focused:
    chat: Chat


@dataclass(frozen=True)
class NoModel:
    """The chat in focus has no agent with a model, so the call is a line test."""


@dataclass(frozen=True)
class SegmentBegan:
    segment: Segment


@dataclass(frozen=True)
class OutputChanged:
    """Segments have been queued, played, removed or held back. `queued` says whether any are left to play."""

    queued: bool


@dataclass(frozen=True)
class CallEnded:
    """Nothing follows."""


OutputEvent = SegmentBegan | OutputChanged
# All that the floor is told and decides, the events of every chat, and the call's own.
CallEvent = Event | Action | ChatEvent | OutputEvent | Focused | NoModel | CallEnded
# It is given the audio time too.
Observer = Callable[[int, CallEvent], None]
