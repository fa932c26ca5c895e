"""The SIP routes."""

from fastapi import APIRouter, HTTPException

from gateway.chats.chats import Chats
from gateway.chats.projects import NO_PROJECTS
from gateway.language.errors import SpokenError
from gateway.sip.service import SipService, SipStatus


def router(exchange: SipService, chats: Chats) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.get("/sip")
    async def sip_status() -> SipStatus:
        return exchange.status()

    @routes.post("/ring")
    async def ring() -> SipStatus:
        """Rings VOICE_SIP_OWNER, for the most recent chat. `GET /api/sip` tells what came of it."""
        if not (chat := chats.most_recent()):
            raise HTTPException(404, NO_PROJECTS)
        try:
            await exchange.ring(chat)
        except SpokenError as error:
            raise HTTPException(409, f"{error.sentence} {error.detail}".strip()) from error
        return exchange.status()

    return routes
