"""A recorded call's journal: what its agent and its workers did and when, a JSON object to a line.

The recorded microphone holds the echo of what was played. So the replay has to speak when the real call
did, and for that its agent and workers have to take as long as the real ones took.
"""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from gateway.agents.agent import AgentEvent, MessageEnded, Notice, Request, Text, ToolUsed
from gateway.base.errors import StartError
from gateway.replay.agents import StandIn
from gateway.replay.clock import now_ms, sleep_until

# The jobs of STT and of TTS.
Job = Literal["listening", "speaking"]
# "typed" is a turn that did not come by voice. "asked" and "done" enclose the agent's work on a turn.
Kind = Job | Literal["no_model", "typed", "asked", "text", "message_ended", "tool", "notice", "done"]

_EVENTS: dict[Kind, Callable[[str], AgentEvent]] = {
    "text": Text,
    "message_ended": lambda _: MessageEnded(),
    "tool": ToolUsed,
    "notice": Notice,
}


class Entry(BaseModel):
    at_ms: float
    kind: Kind
    turn: int = 0
    text: str = ""
    # When a job that ended at `at_ms` began.
    began_ms: float = 0


def kind_and_text(event: AgentEvent) -> tuple[Kind, str] | None:
    """How an event is journalled. None for one that a replay has no use for."""
    match event:
        case Text(delta):
            return "text", delta
        case MessageEnded():
            return "message_ended", ""
        case ToolUsed(name):
            return "tool", name
        case Notice(sentence):
            return "notice", sentence
    return None


class Journal(StandIn):
    """An agent that answers as the recorded agent did."""

    def __init__(self, file: Path | None) -> None:
        try:
            # What follows the last line feed was cut short by a crash.
            lines = file.read_text("utf-8-sig").split("\n")[:-1] if file else []
            self._entries = [Entry.model_validate_json(line) for line in lines if line.strip()]
        except (OSError, UnicodeError, ValidationError):
            raise StartError(f"{file} is not a journal that `orderwire serve --record` wrote.") from None

    def entries(self, kind: Kind) -> list[Entry]:
        return [entry for entry in self._entries if entry.kind == kind]

    def jobs(self, kind: Job) -> list[tuple[float, float]]:
        return [(entry.began_ms, entry.at_ms) for entry in self.entries(kind)]

    async def start(self) -> bool:
        return not self.entries("no_model")

    async def ask(self, request: Request, emit: Callable[[AgentEvent], None]) -> None:
        # A changed floor may ask in other words, or at another time.
        asked = min(
            self.entries("asked"),
            key=lambda entry: (entry.text != request.text, abs(entry.at_ms - now_ms())),
            default=None,
        )
        if not asked:
            return
        late_ms = max(0, now_ms() - asked.at_ms)
        for entry in self._entries:
            if entry.turn == asked.turn and (entry.kind in _EVENTS or entry.kind == "done"):
                await sleep_until(entry.at_ms + late_ms)
                if entry.kind == "done":
                    return
                emit(_EVENTS[entry.kind](entry.text))
        # The work outlasted the recorded call.
        await asyncio.Event().wait()
