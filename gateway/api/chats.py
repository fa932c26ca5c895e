"""Projects, chats and turns."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

from fastapi import APIRouter, HTTPException
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from gateway.agents.agent import Text, ToolUsed
from gateway.chats.chat import Changed, Chat, ChatEvent, Removed
from gateway.chats.chats import Chats
from gateway.chats.projects import Projects, remotes
from gateway.chats.store import ChatRow, State, Turn

_UNSENT_EVENTS = 10_000


class NewChat(BaseModel):
    project_dir: str


def find_chat(chats: Chats, chat_id: str) -> Chat:
    if chat := chats.get(chat_id):
        return chat
    raise HTTPException(404, "There is no such chat. GET /api/chats lists them.")


def router(chats: Chats, projects: Projects, stopping: asyncio.Event) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.get("/projects")
    def list_projects() -> dict[str, list[str]]:
        return {"projects": list(projects.by_name())}

    @routes.get("/chats")
    async def list_chats() -> dict[str, Any]:
        return {"chats": await asyncio.to_thread(list, map(_chat_json, chats.store.chats()))}

    @routes.post("/chats")
    async def open_chat(new: NewChat) -> dict[str, Any]:
        folder = (await asyncio.to_thread(projects.by_name)).get(new.project_dir)
        if not folder:
            raise HTTPException(404, "There is no such project. GET /api/projects lists them.")
        return await asyncio.to_thread(_chat_json, chats.store.default_chat(new.project_dir, folder))

    @routes.get("/chats/{chat_id}/turns")
    async def list_turns(chat_id: str) -> dict[str, Any]:
        # A running turn is stored only at its end.
        live = {turn.id: turn for turn in find_chat(chats, chat_id).queue}
        return {"turns": [_turn_json(live.get(turn.id, turn)) for turn in chats.store.turns(chat_id)]}

    @routes.get("/chats/{chat_id}/events")
    async def stream_events(chat_id: str) -> StreamingResponse:
        return StreamingResponse(_events(find_chat(chats, chat_id), stopping), media_type="text/event-stream")

    return routes


async def _events(chat: Chat, stopping: asyncio.Event) -> AsyncIterator[str]:
    unsent: asyncio.Queue[dict[str, Any]] = asyncio.Queue(_UNSENT_EVENTS)
    lost = False

    def take(turn: Turn, event: ChatEvent) -> None:
        nonlocal lost
        lost = lost or unsent.full()
        if not lost and (record := _event_json(turn, event)):
            unsent.put_nowait(record)

    with chat.listening(take):
        for turn in chat.queue:
            take(turn, Changed())
        yield ": open\n\n"
        while not lost and not stopping.is_set():
            try:
                yield f"data: {json.dumps(await asyncio.wait_for(unsent.get(), 1))}\n\n"
            except TimeoutError:
                yield ": idle\n\n"


def _event_json(turn: Turn, event: ChatEvent) -> dict[str, Any] | None:
    match event:
        case Changed():
            return {"type": "turn", "id": turn.id, "turn": _turn_json(turn)}
        case Text(delta):
            return {"type": "text", "id": turn.id, "delta": delta}
        case ToolUsed(name):
            return {"type": "tool", "id": turn.id, "name": name}
        case Removed():
            return {"type": "removed", "id": turn.id}
    return None


def _chat_json(row: ChatRow) -> dict[str, Any]:
    names = remotes(row.folder)
    return {
        "id": row.id,
        "name": row.name,
        "project_dir": row.folder,
        "pi_session_id": row.session_id,
        "created_at": row.created_at,
        "last_active": row.last_active,
        "can_commit": names is not None,
        "can_push": bool(names),
    }


def _turn_json(turn: Turn) -> dict[str, Any]:
    shown = ("id", "transcript", "reply", "created_at", "state", "draft", "heard", "detail", "stages_ms")
    return {name: getattr(turn, name) for name in shown} | {"failed": turn.state is State.FAILED}
