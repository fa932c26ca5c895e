"""Routes that place and end calls. Those for WebRTC are in the manner of WHIP (RFC 9725)."""

import contextlib
from collections import deque
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response, WebSocket, WebSocketDisconnect, status

from gateway.api.chats import find_chat
from gateway.api.credentials import Device
from gateway.api.guard import Sender
from gateway.api.shapes import Ok
from gateway.call.switchboard import Switchboard
from gateway.chats.chat import Chat
from gateway.chats.chats import NO_PROJECTS, Chats
from gateway.language.en.calls import SHUTTING_DOWN
from gateway.language.errors import SpokenError
from gateway.sip.service import SipService, SipStatus
from signaling.line import Line
from signaling.network import Network
from signaling.webrtc import BadOfferError, WebRtcLine
from signaling.websocket import WebSocketLine

_SDP = "application/sdp"
_BUSY = "Every line is taken. Hang one up, or raise VOICE_MAX_CALLS."
_TAKEN = "Another call has taken over this chat."
# 4000 and up are the application's own (RFC 6455, 7.4.2).
_WS_TAKEN = 4409
_CALLS_REMEMBERED = 1024
_CallerId = Annotated[str, Query(max_length=64, description="Any id, the same for a call and its redials.")]
_Redial = Annotated[bool, Query(description="Give way to a call that another caller has on the chat.")]
_SDP_IN_AND_OUT: dict[str, Any] = {
    "openapi_extra": {"requestBody": {"required": True, "content": {_SDP: {"schema": {"type": "string"}}}}},
    "responses": {
        201: {
            "description": "The SDP answer.",
            "headers": {"Location": {"description": "DELETE it to hang up.", "schema": {"type": "string"}}},
        },
    },
}


class _Sdp(Response):
    media_type = _SDP


def _chat_to_call(chats: Chats, chat_id: str = "") -> Chat:
    if chat_id:
        return find_chat(chats, chat_id)
    if chat := chats.most_recent():
        return chat
    raise HTTPException(404, NO_PROJECTS)


def call_routes(
    switchboard: Switchboard, chats: Chats, network: Callable[[], Network], sip: SipService
) -> APIRouter:
    routes = APIRouter(prefix="/api")
    # The id of each recent call, with its caller's.
    placed: deque[tuple[str, str]] = deque(maxlen=_CALLS_REMEMBERED)

    def taken_over(caller: str, chat: Chat) -> bool:
        """Whether another caller has the chat. One whose line was down may not have been told."""
        latest = chat.call_state
        return bool(chat.calls and latest and (latest.call, caller) not in placed)

    def connect(line: Line, chat: Chat, caller: str, device: Device | None) -> str | None:
        # It may have been signed out while its line was being set up.
        if device and device.signed_out:
            return None
        if call_id := switchboard.connect(line, chat, device.id if device else None):
            placed.append((call_id, caller))
        return call_id

    def refusal() -> str:
        return SHUTTING_DOWN if switchboard.closed else _BUSY

    @routes.post("/calls", status_code=201, response_class=_Sdp, **_SDP_IN_AND_OUT)
    async def place_call(
        request: Request, sender: Sender, chat: str = "", caller: _CallerId = "", redial: _Redial = False
    ) -> _Sdp:
        """Answers a complete SDP offer. Without `chat`, it calls the most recent one."""
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != _SDP:
            raise HTTPException(415, f"Send the SDP offer as the body, with Content-Type: {_SDP}.")
        offer = (await request.body()).decode(errors="replace")
        called = _chat_to_call(chats, chat)
        if redial and taken_over(caller, called):
            raise HTTPException(409, _TAKEN)
        line, call_id = WebRtcLine(network()), None
        try:
            answer = await line.answer(offer)
            call_id = connect(line, called, caller, sender)
        except BadOfferError as error:
            raise HTTPException(400, str(error)) from error
        finally:
            if not call_id:
                await line.hang_up()
        if not call_id:
            raise HTTPException(503, refusal())
        return _Sdp(answer, 201, {"Location": f"/api/calls/{call_id}"})

    @routes.websocket("/calls/socket")
    async def place_call_by_socket(
        socket: WebSocket,
        sender: Sender,
        rate: Annotated[int, Query(ge=8000, le=384_000)],
        chat: str = "",
        caller: _CallerId = "",
        redial: _Redial = False,
    ) -> None:
        called, line = _chat_to_call(chats, chat), WebSocketLine(socket, rate)
        await socket.accept("orderwire")
        if redial and taken_over(caller, called):
            await socket.close(_WS_TAKEN, _TAKEN)
            return
        if connected := connect(line, called, caller, sender):
            with contextlib.suppress(WebSocketDisconnect):
                await socket.send_json({"call": connected})
            await line.carry()
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):
            if connected:
                await socket.close()
            else:
                await socket.close(status.WS_1013_TRY_AGAIN_LATER, refusal())

    @routes.delete("/calls/{call_id}")
    async def hang_up(call_id: str) -> Ok:
        if not await switchboard.hang_up(call_id):
            raise HTTPException(404, "There is no such call. It may have ended already.")
        return Ok()

    @routes.get("/sip")
    async def sip_status() -> SipStatus:
        return sip.status()

    @routes.post("/ring")
    async def ring() -> SipStatus:
        """Rings VOICE_SIP_OWNER, for the most recent chat. `GET /api/sip` tells what came of it."""
        chat = _chat_to_call(chats)
        try:
            await sip.ring(chat)
        except SpokenError as error:
            raise HTTPException(409, f"{error.sentence} {error.detail}".strip()) from error
        return sip.status()

    return routes
