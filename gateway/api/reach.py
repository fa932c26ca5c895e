"""What another device needs in order to reach us."""

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel

from gateway.base.errors import StartError
from gateway.phone.reach import Reach


class Reached(BaseModel):
    public_url: str | None


class IceServer(BaseModel):
    urls: list[str]
    username: str | None = None
    credential: str | None = None


class Ice(BaseModel):
    ice_servers: list[IceServer]


def router(reach: Reach) -> APIRouter:
    routes = APIRouter()

    @routes.post("/api/phone/reload")
    async def reload_phone_settings() -> Reached:
        """Takes up the config file's public URL, certificate, media addresses, STUN and TURN."""
        try:
            await reach.reload()
        except StartError as error:
            raise HTTPException(409, str(error)) from error
        return Reached(public_url=reach.settings.voice_public_url)

    @routes.get("/api/ice", response_model_exclude_none=True)
    async def list_ice_servers() -> Ice:
        """The user's STUN and TURN servers, in the form that RTCPeerConnection takes."""
        given = reach.settings
        servers = [IceServer(urls=[given.voice_stun_url])] if given.voice_stun_url else []
        if urls := given.voice_turn_url:
            user, password = given.voice_turn_user, given.voice_turn_password
            servers.append(IceServer(urls=urls, username=user, credential=password))
        return Ice(ice_servers=servers)

    return routes
