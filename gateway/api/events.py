"""A chat's server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Any

from gateway.agents.agent import Text, ToolUsed
from gateway.api.shapes import TurnShape
from gateway.chats.chat import Chat
from gateway.chats.events import (
    CallState,
    Changed,
    ChatEvent,
    Deleted,
    News,
    Removed,
    Reset,
    Speaking,
    Updated,
)
from gateway.chats.store import Turn

_UNSENT_EVENTS = 10_000


async def stream(chat: Chat, stopping: asyncio.Event) -> AsyncIterator[str]:
    """It ends if the client falls too far behind, which then reads the turns afresh."""
    unsent: asyncio.Queue[dict[str, Any]] = asyncio.Queue(_UNSENT_EVENTS)
    over = False

    def send(record: dict[str, Any] | None) -> None:
        nonlocal over
        if unsent.full():
            over = True
        elif record and not over:
            unsent.put_nowait(record)
            over = record["type"] == "deleted"

    with (
        chat.listening(lambda turn, event: send(_of_turn(turn, event))),
        chat.watching(lambda _, news: send(_of_chat(news))),
    ):
        for turn in chat.queue:
            send(_of_turn(turn, Changed()))
        if chat.calls and chat.call_state:
            send(_of_chat(chat.call_state))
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


def _of_turn(turn: Turn, event: ChatEvent) -> dict[str, Any] | None:
    if isinstance(event, Changed):
        return {"type": "turn", "id": str(turn.id), "turn": TurnShape.of(turn).model_dump(mode="json")}
    kind = {Text: "text", ToolUsed: "tool", Removed: "removed", Speaking: "speaking"}.get(type(event))
    return {"type": kind, "id": str(turn.id), **asdict(event)} if kind else None


def _of_chat(news: News) -> dict[str, Any] | None:
    kind = {Updated: "chat", Reset: "chat", Deleted: "deleted", CallState: "call"}.get(type(news))
    return {"type": kind, **asdict(news)} if kind else None
