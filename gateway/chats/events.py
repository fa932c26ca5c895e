"""What a chat tells those who follow it."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from gateway.agents.agent import AgentEvent

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Changed:
    """The turn is new, or its state is."""


@dataclass(frozen=True)
class Removed:
    """The turn was a draft, and its words are now in a later turn."""


@dataclass(frozen=True)
class Speaking:
    """A call has begun to say this part of the turn's reply."""

    start: int
    end: int


ChatEvent = AgentEvent | Changed | Removed | Speaking


@dataclass(frozen=True)
class Updated:
    """The chat's own fields have changed."""


@dataclass(frozen=True)
class Reset:
    """The agent has a new session."""


@dataclass(frozen=True)
class Deleted:
    pass


@dataclass(frozen=True)
class TakenOver:
    """A call is joining, so any other must leave."""


@dataclass(frozen=True)
class KeyPressed:
    """On the page or a headset, for the chat's call."""

    symbol: str


EndReason = Literal["hung_up", "taken_over", "shutdown", "idle", "dropped"]


@dataclass(frozen=True)
class CallState:
    call: str
    state: Literal["listening", "thinking", "speaking", "moved", "ended"]
    reason: EndReason | None = None
    # Where a call has moved to.
    chat: str | None = None


News = Updated | Reset | Deleted | TakenOver | KeyPressed | CallState

About = TypeVar("About")
Event = TypeVar("Event")


class Audience(Generic[About, Event]):
    def __init__(self, parent: "Audience[About, Event] | None" = None) -> None:
        """`parent`'s members hear everything too."""
        self._members: list[Callable[[About, Event], None]] = [parent.tell] if parent else []

    @contextlib.contextmanager
    def __call__(self, member: Callable[[About, Event], None]) -> Iterator[None]:
        self._members.append(member)
        try:
            yield
        finally:
            self._members.remove(member)

    def tell(self, about: About, event: Event) -> None:
        for member in tuple(self._members):
            try:
                member(about, event)
            except Exception:
                log.exception("A listener hit a fault on %s", type(event).__name__)
