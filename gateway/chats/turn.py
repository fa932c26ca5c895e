"""A turn: the caller's words, and all that came of them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise
from typing import Any, Literal

from gateway.agents.agent import ToolUsed


class State(StrEnum):
    # A recording that holds its place in the queue.
    TRANSCRIBING = "transcribing"
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    # Stopped on request while it ran.
    CANCELLED = "cancelled"
    # Words that were cut off or taken back. They are never run.
    UNFINISHED = "unfinished"

    @property
    def open(self) -> bool:
        return self in (State.TRANSCRIBING, State.WAITING, State.RUNNING)


Decider = Literal["voice", "key", "page", "task", "list"]


@dataclass(frozen=True)
class Approval:
    """The record of a change that the agent asked to make."""

    id: str
    kind: str
    subject: str
    # None where it cannot be said truthfully, so that only the page can approve it.
    sentence: str | None
    diff: str
    # Whether it is of the kind that "approve edits for this task" covers.
    ordinary: bool
    decision: Literal["approved", "refused", "lapsed"] | None = None
    by: Decider | None = None
    # Why the change was not made, although it was approved.
    failure: str = ""


@dataclass(frozen=True, eq=False)
class Turn:
    """Read-only to all but its `Chat`, which updates it in place, so a reference to it stays current."""

    chat_id: str
    transcript: str
    state: State = State.WAITING
    # The caller can still add to it or take it back, so its side effects wait.
    draft: bool = False
    reply: str = ""
    # The part of the reply that the caller heard, where that was not all of it.
    heard: str | None = None
    # Why it failed: in the sentence that was spoken, and in the provider's or the program's own words.
    notice: str = ""
    detail: str = ""
    stages_ms: Mapping[str, int] = field(default_factory=dict)
    created_at: float = field(default_factory=time.time)
    id: int = 0
    # The sender's own name for it, so that it runs once however often it is sent.
    client_id: str = ""
    # Settings for this turn alone.
    overrides: Mapping[str, Any] = field(default_factory=dict)
    tools: Sequence[ToolUsed] = ()
    approvals: Sequence[Approval] = ()
    audio_degraded: bool = False
    # Until that time, the next call opens with the reply, from the offset `resume_at` on.
    owed_until: float = 0
    resume_at: int = 0
    # The agent was given it, and is to remember it.
    in_context: bool = False
    # It was said on a call, so its sender knows only as much of the reply as they have heard.
    aloud: bool = False
    # The offsets in the reply at which a message ended.
    message_ends: Sequence[int] = ()

    def messages(self) -> list[str]:
        """The reply, cut where a message ended. The last is the one still being written, and may be empty.

        Each is read aloud by itself, or a code block that one left open would swallow the rest.
        """
        return [self.reply[start:end] for start, end in pairwise([0, *self.message_ends, None])]
