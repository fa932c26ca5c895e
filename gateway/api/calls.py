"""Placing and ending calls. The WebRTC routes are in the manner of WHIP (RFC 9725)."""

import contextlib
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response, WebSocket, WebSocketDisconnect, status

from gateway.api.chats import find_chat
from gateway.api.shapes import Ok
from gateway.call.switchboard import Switchboard
from gateway.chats.chats import Chats
from signaling.network import Network
from signaling.webrtc import BadOfferError, WebRtcLine
from signaling.websocket import WebSocketLine

_SDP = "application/sdp"
_BUSY = "Every line is taken. Hang one up, or raise VOICE_MAX_CALLS."
_PLACING: dict[str, Any] = {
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


def router(switchboard: Switchboard, chats: Chats, network: Callable[[], Network]) -> APIRouter:
    routes = APIRouter(prefix="/api")

    def most_recent_chat_id() -> str:
        if chat := chats.most_recent():
            return chat.id
        raise HTTPException(404, "There are no projects. Set DEVELOPER_DIR, or start Orderwire in a repo.")

    @routes.post("/calls", status_code=201, response_class=_Sdp, **_PLACING)
    async def place_call(request: Request, chat: str = "") -> _Sdp:
        """Answers a complete SDP offer. Without `chat`, it calls the most recent one."""
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != _SDP:
            raise HTTPException(415, f"Send the SDP offer as the body, with Content-Type: {_SDP}.")
        offer = (await request.body()).decode(errors="replace")
        called = find_chat(chats, chat or most_recent_chat_id())
        line, call_id = WebRtcLine(network()), None
        try:
            answer = await line.answer(offer)
            call_id = switchboard.connect(line, called)
        except BadOfferError as error:
            raise HTTPException(400, str(error)) from error
        finally:
            if not call_id:
                await line.hang_up()
        if not call_id:
            raise HTTPException(503, _BUSY)
        return _Sdp(answer, 201, {"Location": f"/api/calls/{call_id}"})

    @routes.websocket("/calls/socket")
    async def place_call_by_socket(
        socket: WebSocket, rate: Annotated[int, Query(ge=8000, le=384_000)], chat: str = ""
    ) -> None:
        called, line = find_chat(chats, chat or most_recent_chat_id()), WebSocketLine(socket, rate)
        await socket.accept("orderwire")
        if connected := switchboard.connect(line, called):
            with contextlib.suppress(WebSocketDisconnect):
                await socket.send_json({"call": connected})
            await line.carry()
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):
            await (socket.close() if connected else socket.close(status.WS_1013_TRY_AGAIN_LATER, _BUSY))

    @routes.delete("/calls/{call_id}")
    async def hang_up(call_id: str) -> Ok:
        if not await switchboard.hang_up(call_id):
            raise HTTPException(404, "There is no such call. It may have ended already.")
        return Ok()

    return routes
