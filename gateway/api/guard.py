"""Who may talk to the gateway. It decides before any of a request's body is read."""

import contextlib
import ipaddress
from collections.abc import Callable, Collection
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gateway.api.tokens import Tokens, unauthorized
from gateway.phone.devices import Device

# A browser's offer is about 2 kB.
MAX_BODY_BYTES = 256 * 1024
# A recording for POST /api/talk.
MAX_UPLOAD_BYTES = 128 * 1024 * 1024
_POLICY = (
    "default-src 'self'",
    "media-src 'self' blob:",
    "object-src 'none'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # The browser itself then refuses to take any string as markup or script.
    "require-trusted-types-for 'script'",
    "trusted-types worker",
)
_NO_SNIFFING = {"X-Content-Type-Options": "nosniff"}
_RESPONSE_HEADERS = _NO_SNIFFING | {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    # nginx would hold back a chat's events until its buffer was full.
    "X-Accel-Buffering": "no",
}


def _headers_to_add(headers: Headers) -> dict[str, str]:
    """A module or a stylesheet is under its page's policy, and the page has fifty of them."""
    is_part = headers.get("content-type", "").startswith(("text/javascript", "text/css"))
    return _NO_SNIFFING if is_part and "immutable" in headers.get("cache-control", "") else _RESPONSE_HEADERS


def _body_limit(scope: Scope) -> int:
    is_upload = (scope.get("method"), scope["path"]) == ("POST", "/api/talk")
    return MAX_UPLOAD_BYTES if is_upload else MAX_BODY_BYTES


def _too_large(scope: Scope) -> str:
    return f"The request's body is over the limit of {_body_limit(scope)} bytes."


def _refusal(error: HTTPException) -> JSONResponse:
    return JSONResponse({"detail": error.detail}, error.status_code, error.headers)


async def _sender(connection: HTTPConnection) -> Device | None:
    return connection.scope.get("device")


# For a route: the device that sent the request, or None for the main token.
Sender = Annotated[Device | None, Depends(_sender)]


class _SignedOut(Exception):
    """Ends a response that was under way when its device was signed out."""


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        tokens: Tokens,
        host_names: Collection[str],
        public_url: Callable[[], str | None] = lambda: None,
    ) -> None:
        self._public_url = public_url
        self._app, self._tokens, self._host_names = app, tokens, {name.lower() for name in host_names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > _body_limit(scope):
                raise HTTPException(413, _too_large(scope))
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _headers_to_add(headers).items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            device = scope["device"] = await self._admit(scope)
        except HTTPException as error:
            await _refusal(error)(scope, receive, send_with_headers)
            return
        # A WebSocket ends with its call. A device that deletes itself is owed the answer.
        if device and scope["type"] == "http" and scope["method"] != "DELETE":
            await self._serve_while_signed_in(device, scope, receive_within_limit, send_with_headers)
        else:
            await self._app(scope, receive_within_limit, send_with_headers)

    async def _admit(self, scope: Scope) -> Device | None:
        """The device that sent the request, if one did. Raises HTTPException."""
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            detail = "This gateway does not answer to that Host. Use its address, or run `orderwire phone`."
            raise HTTPException(403, detail)
        # A proxy may put our own address in Host.
        origins = (f"http://{host}", f"https://{host}", self._public_url())
        if headers.get("origin", origins[0]).lower() not in origins:
            raise HTTPException(403, "Requests from another site's pages are refused.")
        device = await self._tokens.check(scope) if scope["path"].startswith("/api") else None
        # The HTTP parser has checked that it is a number.
        if int(headers.get("content-length", 0)) > _body_limit(scope):
            raise HTTPException(413, _too_large(scope))
        return device

    async def _serve_while_signed_in(
        self, device: Device, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """Once the device is signed out, no more of its upload is taken, and no more is sent to it.

        The route is not cancelled, since that could leave a change half made.
        """
        started = False

        async def receive_from_device() -> Message:
            message = await receive()
            if device.signed_out and message["type"] == "http.request":
                raise unauthorized()
            return message

        async def send_to_device(message: Message) -> None:
            nonlocal started
            if device.signed_out:
                raise _SignedOut
            started = True
            await send(message)

        try:
            await self._app(scope, receive_from_device, send_to_device)
        except _SignedOut:
            if started:
                await send({"type": "http.response.body"})
            else:
                await _refusal(unauthorized())(scope, receive, send)

    def _is_ours(self, host: str) -> bool:
        """Another site can point a name of its own at us (DNS rebinding), but not an address."""
        with contextlib.suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            public = urlsplit(self._public_url() or "").hostname
            return name in self._host_names or name == public or bool(ipaddress.ip_address(name))
        return False
