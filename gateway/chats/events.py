"""The one event bus, and what chats publish on it."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from gateway.agents.agent import AgentEvent
from gateway.chats.turn import Turn

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ChatEvent:
    chat_id: str


@dataclass(frozen=True)
class TurnEvent(ChatEvent):
    turn: Turn


class TurnChanged(TurnEvent):
    """The turn is new, or has been stored again."""


class TurnRemoved(TurnEvent):
    """The turn was a draft, and is gone. Any words of the caller's are in a later turn."""


@dataclass(frozen=True)
class AgentOutput(TurnEvent):
    output: AgentEvent


@dataclass(frozen=True)
class Speaking(TurnEvent):
    """A call has begun to say this part of the turn's reply."""

    start: int
    end: int


class ApprovalChanged(ChatEvent):
    """A change has begun to wait for a decision, or waits no longer."""


class ChatUpdated(ChatEvent):
    """The chat's settings or pending notices have changed."""


class ChatReset(ChatEvent):
    """The agent has a new session."""


class ChatDeleted(ChatEvent):
    pass


class TakenOver(ChatEvent):
    """A call is joining, so any other must leave."""


@dataclass(frozen=True)
class KeyPressed(ChatEvent):
    """A key on the page or a headset, for the chat's call."""

    symbol: str


EndReason = Literal["hung_up", "taken_over", "shutdown", "idle", "dropped"]


@dataclass(frozen=True)
class CallState(ChatEvent):
    """What a call on the chat is doing, for the page to show."""

    call: str
    state: Literal["listening", "thinking", "speaking", "moved", "ended"]
    reason: EndReason | None = None
    moved_to: str | None = None


class EventBus:
    """Delivers each event at once, in the order of subscription. One subscriber's fault stops no other."""

    def __init__(self) -> None:
        self._subscribers: list[tuple[Callable[[ChatEvent], None], str | None]] = []

    @contextlib.contextmanager
    def subscribe(self, handler: Callable[[ChatEvent], None], chat_id: str | None = None) -> Iterator[None]:
        """To one chat's events, or else to all."""
        self._subscribers.append((handler, chat_id))
        try:
            yield
        finally:
            self._subscribers.remove((handler, chat_id))

    def publish(self, event: ChatEvent) -> None:
        for handler, chat_id in tuple(self._subscribers):
            if chat_id in (None, event.chat_id):
                try:
                    handler(event)
                except Exception:
                    log.exception("A subscriber hit a fault on %s", type(event).__name__)
