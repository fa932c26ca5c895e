"""A chat's server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Any

from gateway.agents.agent import Text, ToolUsed
from gateway.api.shapes import TurnShape
from gateway.chats import events
from gateway.chats.chat import Chat

_UNSENT_EVENTS = 10_000


async def stream(chat: Chat, stopping: asyncio.Event) -> AsyncIterator[str]:
    """Streams the open turns, then each event. A client that falls behind is cut off, and reads afresh."""
    unsent: asyncio.Queue[dict[str, Any]] = asyncio.Queue(_UNSENT_EVENTS)
    over = False

    def send(event: events.ChatEvent) -> None:
        nonlocal over
        if unsent.full():
            over = True
        elif not over and (record := _record(event)):
            unsent.put_nowait(record)
            over = record["type"] == "deleted"

    with chat.bus.subscribe(send, chat.id):
        for turn in chat.queue:
            send(events.TurnChanged(chat.id, turn))
        if chat.calls and chat.call_state:
            send(chat.call_state)
        yield ": open\n\n"
        while not (unsent.empty() and (over or stopping.is_set())):
            try:
                records = [await asyncio.wait_for(unsent.get(), 1)]
            except TimeoutError:
                yield ": idle\n\n"
                continue
            # All that waits goes at once. One to each round of a busy event loop would fall seconds behind.
            records += (unsent.get_nowait() for _ in range(unsent.qsize()))
            yield "".join(f"data: {json.dumps(record)}\n\n" for record in records)


def _record(event: events.ChatEvent) -> dict[str, Any] | None:
    """None for an event that is not public."""
    match event:
        case events.TurnChanged(turn=turn):
            return {"type": "turn", "id": str(turn.id), "turn": TurnShape.of(turn).model_dump(mode="json")}
        case events.TurnRemoved(turn=turn):
            return {"type": "removed", "id": str(turn.id)}
        case events.AgentOutput(turn=turn, output=Text() | ToolUsed() as output):
            kind = "text" if isinstance(output, Text) else "tool"
            return {"type": kind, "id": str(turn.id), **asdict(output)}
        case events.Speaking(_, turn, start, end):
            return {"type": "speaking", "id": str(turn.id), "start": start, "end": end}
        case events.CallState(_, call, state, reason, moved_to):
            return {"type": "call", "call": call, "state": state, "reason": reason, "chat": moved_to}
        case events.ChatUpdated() | events.ChatReset():
            return {"type": "chat"}
        case events.ChatDeleted():
            return {"type": "deleted"}
    return None
