"""Signing another device in, and what it needs in order to reach us."""

import segno
from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from gateway.errors import StartError
from gateway.phone.codes import LIFETIME_S, Codes, link
from gateway.phone.reach import Reach


class Pairing(BaseModel):
    code: str
    expires_in: int = Field(description="Seconds.")
    url: str | None = Field(description="Null until `orderwire phone` has set a public URL.")
    qr: list[str] | None = Field(description="The rows of the URL's QR code, with 1 for dark.")


class Code(BaseModel):
    code: str


class Token(BaseModel):
    token: str


class Reached(BaseModel):
    public_url: str | None


class IceServer(BaseModel):
    urls: list[str]
    username: str | None = None
    credential: str | None = None


class Ice(BaseModel):
    ice_servers: list[IceServer]


def router(reach: Reach, codes: Codes, token: str) -> APIRouter:
    routes = APIRouter()

    @routes.post("/api/pairings")
    def make_code() -> Pairing:
        """A code that signs one device in."""
        code, public_url = codes.new(), reach.settings.voice_public_url
        url = link(public_url, code) if public_url else None
        qr = ["".join(map(str, row)) for row in segno.make_qr(url).matrix] if url else None
        return Pairing(code=code, expires_in=LIFETIME_S, url=url, qr=qr)

    @routes.post("/pair")
    def redeem_code(given: Code) -> Token:
        """Trades a code for the token. It needs no token itself."""
        if not codes.redeem(given.code):
            raise HTTPException(
                403, "That code is wrong, used or expired. Run `orderwire phone` for a new one."
            )
        return Token(token=token)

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
