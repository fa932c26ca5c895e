"""What a chat needs of a coding agent."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol


@dataclass(frozen=True)
class Text:
    """More of the reply, as Markdown."""

    delta: str


@dataclass(frozen=True)
class MessageEnded:
    """The text so far is whole. More may follow after a tool has run."""


@dataclass(frozen=True)
class ToolUsed:
    name: str


@dataclass(frozen=True)
class Notice:
    """Explains a delay. It is spoken, but is no part of the reply."""

    sentence: str


AgentEvent = Text | MessageEnded | ToolUsed | Notice


@dataclass(frozen=True)
class Request:
    turn: int
    text: str
    # Set once the turn is no draft. A tool with side effects waits for it.
    firm: asyncio.Event
    # The last turn that counts. The agent first forgets any later ones: they were withdrawn drafts.
    after_turn: int = 0
    # For recent turns whose reply was cut, the part that the caller heard.
    heard: Mapping[int, str] = field(default_factory=dict)
    save_path: str = "docs/notes"


class Agent(Protocol):
    async def start(self) -> bool:
        """Gets ready to answer. False when no model is set up. Raises SpokenError."""

    async def ask(self, request: Request, emit: Callable[[AgentEvent], None]) -> None:
        """Runs one turn to its end. Cancelling it stops the work. Raises SpokenError."""

    async def close(self) -> None:
        """Frees the process. The context is kept, and `start` brings it back."""
