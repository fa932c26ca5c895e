"""Who may use the API: checks Host, Origin, token and size before any of a request's body is read."""

import asyncio
import contextlib
import ipaddress
import secrets
import time
from collections.abc import Callable, Collection
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gateway.api.credentials import Device, Devices

# A token of this length is out of reach of guessing over a network.
_UNGUESSABLE_CHARS = 20
# For a shorter one, guesses are counted for all clients together, since a proxy gives them one address.
# After the free ones, each is answered a second later than the last, and only so many may be waiting.
FREE_GUESSES, WAITING_GUESSES, _GUESS_S = 100, 10, 1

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


def _unauthorized() -> HTTPException:
    detail = "The token is missing, wrong or signed out. Open the link that `orderwire` prints."
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


class Tokens:
    """Tells whose token a request carries, and limits the guessing of a short main token."""

    def __init__(self, main_token: str, devices: Devices) -> None:
        self._main_token, self._devices = main_token.encode(), devices
        # A leaky bucket, to which each wrong guess adds _GUESS_S.
        self._bucket_empty_at = 0.0

    async def check(self, scope: Scope) -> Device | None:
        """The device that sent the request, or None for the main token. Raises HTTPException."""
        token = _token_in(scope)
        if device := self._devices.identify(token):
            return device
        is_guess = bool(token) and max(len(token), len(self._main_token)) < _UNGUESSABLE_CHARS
        if is_guess and self._wait_s() > WAITING_GUESSES * _GUESS_S:
            detail = (
                "Too many wrong tokens are being tried. Try again soon, or set a VOICE_AUTH_TOKEN "
                f"of {_UNGUESSABLE_CHARS} characters or more, which needs no such limit."
            )
            raise HTTPException(429, detail)
        if secrets.compare_digest(token, self._main_token):
            return None
        if is_guess:
            self._bucket_empty_at = max(self._bucket_empty_at, time.monotonic()) + _GUESS_S
            await asyncio.sleep(self._wait_s())
        raise _unauthorized()

    def _wait_s(self) -> float:
        return self._bucket_empty_at - time.monotonic() - FREE_GUESSES * _GUESS_S


def _token_in(scope: Scope) -> bytes:
    """A page cannot set a WebSocket's headers, so it offers the token as a protocol."""
    scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip().encode()
    for protocol in scope.get("subprotocols", []):
        if protocol.startswith("token."):
            with contextlib.suppress(ValueError):
                return bytes.fromhex(protocol.removeprefix("token."))
    return b""


def _headers_to_add(headers: Headers) -> dict[str, str]:
    """Scripts and stylesheets get fewer: the page's policy covers them, and there are fifty."""
    is_asset = headers.get("content-type", "").startswith(("text/javascript", "text/css"))
    return _NO_SNIFFING if is_asset and "immutable" in headers.get("cache-control", "") else _RESPONSE_HEADERS


def _check_size(scope: Scope, size: int) -> None:
    is_upload = (scope.get("method"), scope["path"]) == ("POST", "/api/talk")
    limit = MAX_UPLOAD_BYTES if is_upload else MAX_BODY_BYTES
    if size > limit:
        raise HTTPException(413, f"The request's body is over the limit of {limit} bytes.")


def _error_response(error: HTTPException) -> JSONResponse:
    return JSONResponse({"detail": error.detail}, error.status_code, error.headers)


async def _sender(connection: HTTPConnection) -> Device | None:
    return connection.scope.get("device")


# For a route: the device that sent the request, or None for the main token.
Sender = Annotated[Device | None, Depends(_sender)]


class _SignedOut(Exception):
    """Ends a response that was under way when its device was signed out."""


class Guard:
    """ASGI middleware that admits or refuses each request, and adds the security headers."""

    def __init__(
        self, app: ASGIApp, tokens: Tokens, host_names: Collection[str], public_url: Callable[[], str | None]
    ) -> None:
        self._public_url = public_url
        self._app, self._tokens, self._host_names = app, tokens, {name.lower() for name in host_names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(scope, received)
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
            await _error_response(error)(scope, receive, send_with_headers)
            return
        # A WebSocket ends with its call. A device that signs itself out must still get the answer.
        if device and scope["type"] == "http" and scope["method"] != "DELETE":
            await self._serve_device(device, scope, receive_within_limit, send_with_headers)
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
        _check_size(scope, int(headers.get("content-length", 0)))
        return device

    async def _serve_device(self, device: Device, scope: Scope, receive: Receive, send: Send) -> None:
        """Once the device is signed out, no more of its upload is taken, and no more is sent to it.

        The route is not cancelled, since that could leave a change half made.
        """
        started = False

        async def receive_from_device() -> Message:
            message = await receive()
            if device.signed_out and message["type"] == "http.request":
                raise _unauthorized()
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
                await _error_response(_unauthorized())(scope, receive, send)

    def _is_ours(self, host: str) -> bool:
        """Another site can point a name of its own at us (DNS rebinding), but not an IP address."""
        with contextlib.suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            public = urlsplit(self._public_url() or "").hostname
            return name in self._host_names or name == public or bool(ipaddress.ip_address(name))
        return False
