"""The sessions of the user's terminals."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel

from gateway.agents.agent import AgentKind
from gateway.agents.sessions import Sessions
from gateway.api.chats import describe
from gateway.api.shapes import ChatDetail
from gateway.chats.chats import Chats
from gateway.language.errors import SpokenError


class SessionShape(BaseModel):
    id: str
    agent: AgentKind
    project: str
    project_dir: str
    title: str
    modified_at: float
    running: bool


class SessionList(BaseModel):
    sessions: list[SessionShape]


def router(chats: Chats, sessions: Sessions) -> APIRouter:
    routes = APIRouter(prefix="/api/sessions")

    @routes.get("")
    def list_sessions(q: str = "", limit: Annotated[int, Query(ge=1)] = 50) -> SessionList:
        """Newest first. Each word of `q` must be in the title or the project's name."""
        return SessionList(
            sessions=[
                SessionShape(**vars(session), project=session.folder.name, project_dir=str(session.folder))
                for session in sessions.recent(q, limit)
            ]
        )

    @routes.post("/{session_id}/resume")
    async def resume(session_id: str) -> ChatDetail:
        """The chat that works on a fork of the session, made if need be."""
        if not (session := await asyncio.to_thread(sessions.find, session_id)):
            raise HTTPException(404, "There is no such session. GET /api/sessions lists them.")
        try:
            chat = chats.resume(session)
        except SpokenError as error:
            raise HTTPException(409, f"{error.sentence} {error.detail}") from error
        return await describe(chats, chat, sessions)

    return routes
