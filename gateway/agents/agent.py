"""What a chat needs of a coding agent, and what the registry needs of each kind."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

# Listing sessions imports this module, and is quicker without asyncio.
if TYPE_CHECKING:
    import asyncio

THINKING_LEVELS = ("off", "minimal", "low", "medium", "high", "xhigh", "max")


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
    # The path, pattern or command.
    subject: str = ""


@dataclass(frozen=True)
class Notice:
    """Explains a delay. It is spoken, but is no part of the reply."""

    sentence: str


@dataclass(frozen=True)
class NoteSaved:
    # Relative to the project.
    path: str


@dataclass(frozen=True)
class WriteFailed:
    """A note was not saved, or the change that was approved last was not made."""

    what: Literal["note", "change"]
    # It completes the sentence "I couldn't, because".
    cause: str


AgentEvent = Text | MessageEnded | ToolUsed | Notice | NoteSaved | WriteFailed


@dataclass(frozen=True)
class Proposal:
    """One use of a tool that changes something. If it is approved, exactly this is done."""

    kind: Literal["edit", "write", "command"]
    # Absolute, with every symlink followed. None for a command.
    path: Path | None = None
    # The whole file as it is (None if it is new), and as it would be.
    before: str | None = None
    after: str = ""
    # The reading tools would not show this file.
    hidden: bool = False
    # A line that it changes holds a secret.
    touches_secret: bool = False
    # It runs in the project's folder.
    command: str = ""
    timeout_s: float | None = None

    @property
    def subject(self) -> str:
        return str(self.path or self.command)


@dataclass(frozen=True)
class Request:
    turn: int
    text: str
    # Set once the turn is no longer a draft. A tool with side effects waits for it.
    committed: "asyncio.Event"
    # The last turn that counts. The agent first forgets any later ones: they were withdrawn drafts.
    after_turn: int = 0
    # For recent turns, the part of the reply that the caller has heard by now. None is all of it.
    heard: Mapping[int, str | None] = field(default_factory=dict)
    save_path: str = "docs/notes"
    # None is the gateway's default. A change keeps the context.
    model: str | None = None
    thinking: str | None = None
    # With this, the edit and shell tools exist. Each use waits for `committed`, then for this, one at a time.
    approve: Callable[[Proposal], Awaitable[bool]] | None = None


class Agent(Protocol):
    """A coding agent with one session. A subclass needs only `start` and `ask`: the rest have defaults."""

    # Whether it can forget a withdrawn draft. One that cannot must be given none.
    can_roll_back: bool = False

    async def start(self) -> bool:
        """Gets ready to answer. False when no model is set up. Raises SpokenError."""

    async def ask(self, request: Request, emit: Callable[[AgentEvent], None]) -> None:
        """Runs one turn to its end. Cancelling it stops the work. Raises SpokenError."""

    async def steer(self, text: str) -> bool:
        """Gives the running turn more words, which it takes after its present step. False if none runs."""
        return False

    async def models(self) -> list[str]:
        """Names for `Request.model`. Raises SpokenError."""
        return []

    def terminal_command(self) -> str:
        """A shell command that carries the session on in a terminal, with the agent's usual tools."""
        return ""

    async def close(self) -> None:
        """Frees the process. The context is kept, and `start` brings it back."""
        return


@dataclass(frozen=True)
class SessionSpec:
    """Which session an agent is to open."""

    project: Path
    # The chat's own, which holds its sessions.
    folder: Path
    # A UUID.
    session_id: str
    # A session that does not exist yet starts as a copy of this file.
    fork_of: Path | None = None


@dataclass(frozen=True)
class Backend:
    """A kind of agent, as the registry uses it."""

    name: str
    new: Callable[[SessionSpec], Agent]
    # It raises StartError if the gateway cannot run without this agent. None: it needs no model.
    has_model: Callable[[], Awaitable[bool]] | None = None
    installed: bool = True
    # Given a chat's folder, these move its sessions there from the agent's home, or delete those still in
    # that home. They block, and raise OSError.
    keep: Callable[[Path], None] = lambda _: None
    forget: Callable[[Path], None] = lambda _: None
