"""Routes for other devices: how they reach the gateway, and signing them in and out."""

import asyncio
import re
from typing import Annotated

import segno
from fastapi import APIRouter, Depends, Header, HTTPException
from pydantic import BaseModel, Field

from gateway.api.credentials import CODE_LIFETIME_S, Devices, PairingCodes, pairing_link
from gateway.api.guard import Sender
from gateway.api.network import RemoteAccess
from gateway.api.shapes import Ok
from gateway.base.errors import StartError
from gateway.call.switchboard import Switchboard

# Patterns in a User-Agent, and their names. The first match wins, since a browser also names its ancestors.
_BROWSERS = {"Edg": "Edge", "Firefox|FxiOS": "Firefox", "Chrome|CriOS": "Chrome", "AppleWebKit": "Safari"}
_SYSTEMS = {
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Android": "Android",
    "Macintosh": "Mac",
    "Windows": "Windows",
    "CrOS": "ChromeOS",
    "Linux": "Linux",
}


class Reached(BaseModel):
    public_url: str | None


class IceServer(BaseModel):
    urls: list[str]
    username: str | None = None
    credential: str | None = None


class Ice(BaseModel):
    ice_servers: list[IceServer]


class Pairing(BaseModel):
    code: str
    expires_in: int = Field(description="Seconds.")
    url: str | None = Field(description="Null until `orderwire phone` has set a public URL.")
    qr: list[str] | None = Field(description="The rows of the URL's QR code, with 1 for dark.")


class Code(BaseModel):
    code: str


class Token(BaseModel):
    token: str


class DeviceShape(BaseModel):
    id: str
    name: str
    last_seen: float = Field(description="When it last made a request, in Unix seconds.")


class DeviceList(BaseModel):
    devices: list[DeviceShape]


async def _device_name(user_agent: Annotated[str, Header(include_in_schema=False)] = "") -> str:
    """Such as "Safari on iPhone", or a program's own name."""
    browser, system = (
        next((name for pattern, name in names.items() if re.search(pattern, user_agent)), None)
        for names in (_BROWSERS, _SYSTEMS)
    )
    program = re.match(r"[A-Za-z][\w .-]{0,39}", user_agent, re.ASCII)
    name = browser or (program[0] if program else "A program")
    return f"{name} on {system}" if system else name


_Name = Annotated[str, Depends(_device_name)]


def device_routes(
    devices: Devices, codes: PairingCodes, access: RemoteAccess, switchboard: Switchboard
) -> APIRouter:
    routes = APIRouter()

    @routes.post("/api/phone/reload")
    async def reload_phone_settings() -> Reached:
        """Takes up the config file's public URL, certificate, media addresses, STUN and TURN."""
        try:
            await access.reload()
        except StartError as error:
            raise HTTPException(409, str(error)) from error
        return Reached(public_url=access.settings.voice_public_url)

    @routes.get("/api/ice", response_model_exclude_none=True)
    async def list_ice_servers() -> Ice:
        """The user's STUN and TURN servers, in the form that RTCPeerConnection takes."""
        given = access.settings
        servers = [IceServer(urls=[given.voice_stun_url])] if given.voice_stun_url else []
        if urls := given.voice_turn_url:
            user, password = given.voice_turn_user, given.voice_turn_password
            servers.append(IceServer(urls=urls, username=user, credential=password))
        return Ice(ice_servers=servers)

    async def sign_in(name: str) -> Token:
        try:
            return Token(token=await devices.add(name))
        except OSError as error:
            raise HTTPException(507, f"The device could not be stored: {error.strerror}.") from error

    @routes.post("/api/pairings")
    async def make_code(sender: Sender) -> Pairing:
        """A code that signs one device in."""
        try:
            code = codes.new(sender.id if sender else "")
        except OSError as error:
            raise HTTPException(507, f"The code could not be stored: {error.strerror}.") from error
        public_url = access.settings.voice_public_url
        url = pairing_link(public_url, code) if public_url else None
        qr = await asyncio.to_thread(_qr_rows, url) if url else None
        return Pairing(code=code, expires_in=CODE_LIFETIME_S, url=url, qr=qr)

    @routes.post("/pair")
    async def redeem_code(given: Code, name: _Name) -> Token:
        """Trades a code for a token of the device's own. It needs no token itself."""
        if not codes.redeem(given.code):
            detail = "That code is wrong, used or expired. Run `orderwire phone` for a new one."
            raise HTTPException(403, detail)
        return await sign_in(name)

    @routes.post("/api/devices")
    async def add_device(sender: Sender, name: _Name) -> Token:
        """Trades the main token for one of the device's own, so that it need not keep the main one."""
        if sender:
            raise HTTPException(409, "This device has a token of its own already.")
        return await sign_in(name)

    @routes.get("/api/devices")
    async def list_devices() -> DeviceList:
        """The one that was seen last comes first."""
        listed = sorted(devices.listed(), key=lambda device: -device.last_seen)
        return DeviceList(devices=[DeviceShape.model_validate(each, from_attributes=True) for each in listed])

    @routes.delete("/api/devices/{device_id}")
    async def remove_device(device_id: str) -> Ok:
        """Signs it out, and ends its calls, its streams and the codes that it made."""
        device = next((each for each in devices.listed() if each.id == device_id), None)
        if not device:
            raise HTTPException(404, "There is no such device. `orderwire devices` lists them.")
        try:
            devices.remove(device)
        except OSError as error:
            raise HTTPException(500, f"The device could not be signed out: {error.strerror}.") from error
        await switchboard.hang_up_device(device.id)
        return Ok()

    return routes


def _qr_rows(url: str) -> list[str]:
    return ["".join(map(str, row)) for row in segno.make_qr(url).matrix]
