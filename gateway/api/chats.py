"""Routes for projects, chats and turns, and for the terminals' sessions that become chats."""

import asyncio
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, HTTPException, Query
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, ValidationError

from gateway.agents.registry import KINDS
from gateway.agents.sessions import Sessions
from gateway.api.events import stream
from gateway.api.patchbay import settings_changes
from gateway.api.shapes import ChatDetail, ChatShape, Ok, TurnShape
from gateway.chats.approvals import Decision
from gateway.chats.chat import Chat
from gateway.chats.chats import Chats
from gateway.chats.events import KeyPressed
from gateway.chats.settings import ChatSettings
from gateway.chats.store import Origin
from gateway.language.errors import SpokenError
from gateway.workspace import notes

_LARGEST_ID = 2**63 - 1
# A long history is read in pages, so that the event loop can move a call's frames between them.
_TURNS_AT_ONCE = 200


class Projects(BaseModel):
    projects: list[str]


class NewChat(BaseModel):
    project_dir: str = Field(description="A name from /api/projects.")


class ChatList(BaseModel):
    chats: list[ChatShape]


class Turns(BaseModel):
    turns: list[TurnShape]
    more: bool = Field(description="Whether there are older ones.")


class Models(BaseModel):
    aliases: dict[str, str | None]
    models: list[str]


class Decided(BaseModel):
    decision: Decision


class Press(BaseModel):
    key: Literal["*", "#", "1", "2"]


class SessionShape(BaseModel):
    id: str
    agent: str = Field(json_schema_extra={"enum": list(KINDS)})
    project: str
    project_dir: str
    title: str
    modified_at: float
    running: bool


class SessionList(BaseModel):
    sessions: list[SessionShape]


class _Events(StreamingResponse):
    media_type = "text/event-stream"


def find_chat(chats: Chats, chat_id: str) -> Chat:
    if chat := chats.get(chat_id):
        return chat
    raise HTTPException(404, "There is no such chat. GET /api/chats lists them.")


def _check_notes(project: Path, now: ChatSettings, wanted: ChatSettings) -> None:
    """Refuses a change of the notes' settings that could not work in this project."""

    def refuse(field: str, why_not: str | None) -> None:
        if why_not:
            raise RequestValidationError([{"loc": (field,), "msg": why_not.removesuffix(".")}])

    abilities, branch = notes.abilities(project), wanted.auto_commit_branch
    if wanted.save_path != now.save_path:
        refuse("save_path", notes.why_not_save_path(project, wanted.save_path))
    if branch != now.auto_commit_branch and not abilities.why_not_commit:
        refuse("auto_commit_branch", notes.why_not_branch(project, branch))
    if wanted.auto_push and not now.auto_push and abilities.why_not_push:
        raise HTTPException(409, abilities.why_not_push)
    turns_commits_on = wanted.auto_commit and not now.auto_commit
    if turns_commits_on and (why_not := abilities.why_not_commit or notes.why_not_branch(project, branch)):
        raise HTTPException(409, why_not)


def chat_routes(chats: Chats, sessions: Sessions, stopping: asyncio.Event) -> APIRouter:
    routes = APIRouter(prefix="/api")

    async def chat_in_path(chat_id: str) -> Chat:
        return find_chat(chats, chat_id)

    ChatInPath = Annotated[Chat, Depends(chat_in_path)]

    async def describe(chat: Chat) -> ChatDetail:
        abilities = await asyncio.to_thread(notes.abilities, chat.folder)
        behind = bool(await chats.moved_on(chat, sessions))
        shape = ChatShape.of(chat.row, abilities, chat)
        return ChatDetail(**vars(shape), terminal_command=chat.runner.terminal_command(), behind=behind)

    @routes.get("/projects")
    def list_projects() -> Projects:
        return Projects(projects=list(chats.projects.by_name()))

    @routes.get("/models")
    async def list_models(chat: str = "") -> Models:
        """Those that the chat's agent knows. Without `chat`, the most recent one's."""
        asked = find_chat(chats, chat) if chat else chats.most_recent()
        models = await asked.agent.models() if asked and await asked.runner.warm() else []
        return Models(aliases=dict(chats.model_aliases), models=models)

    @routes.get("/chats")
    async def list_chats() -> ChatList:
        rows = chats.store.chats()
        abilities = await asyncio.to_thread(lambda: [notes.abilities(Path(row.folder)) for row in rows])
        opened = {chat.id: chat for chat in chats.opened()}
        pairs = zip(rows, abilities, strict=True)
        return ChatList(chats=[ChatShape.of(row, can, opened.get(row.id)) for row, can in pairs])

    @routes.post("/chats")
    async def open_chat(new: NewChat) -> ChatDetail:
        """The project's default chat, made if need be."""
        if not (chat := chats.for_project(new.project_dir)):
            raise HTTPException(404, "There is no such project. GET /api/projects lists them.")
        return await describe(chat)

    @routes.get("/chats/{chat_id}")
    async def get_chat(chat: ChatInPath) -> ChatDetail:
        return await describe(chat)

    @routes.delete("/chats/{chat_id}")
    async def delete_chat(chat: ChatInPath) -> Ok:
        await chats.delete(chat)
        return Ok()

    @routes.post("/chats/{chat_id}/reset")
    async def reset_chat(chat: ChatInPath) -> ChatDetail:
        """Clears the agent's context. The turns stay."""
        chat.reset()
        return await describe(chat)

    @routes.post("/chats/{chat_id}/catch-up")
    async def catch_up(chat: ChatInPath) -> ChatDetail:
        if newer := await chats.moved_on(chat, sessions):
            chat.reset(Origin.of(newer))
        return await describe(chat)

    @routes.patch("/chats/{chat_id}/settings")
    async def change_settings(chat: ChatInPath, changes: Annotated[dict[str, Any], Body()]) -> ChatDetail:
        """Takes any fields of ChatSettings. Null restores a default."""
        try:
            wanted = chat.settings.changed(changes := settings_changes(changes))
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from error
        await asyncio.to_thread(_check_notes, chat.folder, chat.settings, wanted)
        chat.configure(changes)
        return await describe(chat)

    @routes.post("/chats/{chat_id}/cancel")
    async def cancel_turn(chat: ChatInPath) -> Ok:
        """Stops the running turn, if there is one."""
        if chat.running:
            chat.cancel(chat.running)
        return Ok()

    @routes.post("/chats/{chat_id}/approvals/{approval_id}")
    async def decide(chat: ChatInPath, approval_id: str, decided: Decided) -> Ok:
        if why_not := chat.approvals.decide(approval_id, decided.decision, "page"):
            raise HTTPException(409, why_not)
        return Ok()

    @routes.post("/chats/{chat_id}/keys")
    async def press_key(chat: ChatInPath, press: Press) -> Ok:
        if not chat.calls:
            raise HTTPException(409, "There is no call on this chat.")
        chats.bus.publish(KeyPressed(chat.id, press.key))
        return Ok()

    @routes.get("/chats/{chat_id}/turns")
    async def list_turns(
        chat: ChatInPath,
        limit: Annotated[int | None, Query(ge=1, lt=_LARGEST_ID)] = None,
        before: Annotated[int | None, Query(ge=0, le=_LARGEST_ID)] = None,
    ) -> Turns:
        """Oldest first: all of them, or the latest `limit` whose id is under `before`."""
        shown: list[TurnShape] = []
        while True:
            wanted = min(_TURNS_AT_ONCE, limit - len(shown)) if limit else _TURNS_AT_ONCE
            turns = chats.store.turns(chat.id, wanted + 1, before)
            shown += [TurnShape.of(chat.live(turn)) for turn in reversed(turns[-wanted:])]
            if len(turns) <= wanted or len(shown) == limit:
                return Turns(turns=shown[::-1], more=len(turns) > wanted)
            before = shown[-1].id
            await asyncio.sleep(0)

    @routes.get("/chats/{chat_id}/events", response_class=_Events)
    async def stream_events(chat: ChatInPath) -> _Events:
        return _Events(stream(chat, stopping))

    @routes.get("/sessions")
    def list_sessions(q: str = "", limit: Annotated[int, Query(ge=1)] = 50) -> SessionList:
        """Newest first. Each word of `q` must be in the title or the project's name."""
        found = [
            SessionShape(**vars(session), project=session.folder.name, project_dir=str(session.folder))
            for session in sessions.recent(q, limit)
        ]
        return SessionList(sessions=found)

    @routes.post("/sessions/{session_id}/resume")
    async def resume(session_id: str) -> ChatDetail:
        """The chat that works on a fork of the session, made if need be."""
        if not (session := await asyncio.to_thread(sessions.find, session_id)):
            raise HTTPException(404, "There is no such session. GET /api/sessions lists them.")
        try:
            chat = chats.resume(session)
        except SpokenError as error:
            raise HTTPException(409, f"{error.sentence} {error.detail}") from error
        return await describe(chat)

    return routes
