"""Who may talk to the gateway. It decides before any of a request's body is read."""

import contextlib
import ipaddress
import secrets
from collections.abc import Callable, Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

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


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        token: str,
        host_names: Collection[str],
        public_url: Callable[[], str | None] = lambda: None,
    ) -> None:
        self._public_url = public_url
        self._app, self._token, self._host_names = app, token.encode(), {name.lower() for name in host_names}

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

        await (self._refusal(scope) or self._app)(scope, receive_within_limit, send_with_headers)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            detail = "This gateway does not answer to that Host. Use its address, or run `orderwire phone`."
            return JSONResponse({"detail": detail}, 403)
        # A proxy may put our own address in Host.
        origins = (f"http://{host}", f"https://{host}", self._public_url())
        if headers.get("origin", origins[0]).lower() not in origins:
            return JSONResponse({"detail": "Requests from another site's pages are refused."}, 403)
        if scope["path"].startswith("/api") and not self._has_token(headers, scope.get("subprotocols", [])):
            detail = "The token is missing or wrong. Open the link that `orderwire` prints."
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        # The HTTP parser has checked that it is a number.
        if int(headers.get("content-length", 0)) > _body_limit(scope):
            return JSONResponse({"detail": _too_large(scope)}, 413)
        return None

    def _has_token(self, headers: Headers, protocols: list[str]) -> bool:
        """A page cannot set a WebSocket's headers, so it offers the token as a protocol."""
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return secrets.compare_digest(token.strip().encode(), self._token)
        expected = f"token.{self._token.hex()}".encode()
        return any(secrets.compare_digest(protocol.encode(), expected) for protocol in protocols)

    def _is_ours(self, host: str) -> bool:
        """Another site can point a name of its own at us (DNS rebinding), but not an address."""
        with contextlib.suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            public = urlsplit(self._public_url() or "").hostname
            return name in self._host_names or name == public or bool(ipaddress.ip_address(name))
        return False
