"""Whose token a request carries: the main one, or a device's."""

import asyncio
import contextlib
import secrets
import time

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Scope

from gateway.phone.devices import Device, Devices

# A token of this length is out of reach of guessing over a network.
_UNGUESSABLE_CHARS = 20
# For a shorter one, guesses are counted for all clients together, since a proxy gives them one address.
# After the free ones, each is answered a second later than the last, and only so many may be waiting.
FREE_GUESSES, WAITING_GUESSES, _GUESS_S = 100, 10, 1


def unauthorized() -> HTTPException:
    detail = "The token is missing, wrong or signed out. Open the link that `orderwire` prints."
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


class Tokens:
    def __init__(self, main_token: str, devices: Devices) -> None:
        self._main_token, self._devices = main_token.encode(), devices
        self._guesses_paid_at = 0.0

    async def check(self, scope: Scope) -> Device | None:
        """The device that sent the request, or None for the main token. Raises HTTPException."""
        token = _offered(scope)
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
            self._guesses_paid_at = max(self._guesses_paid_at, time.monotonic()) + _GUESS_S
            await asyncio.sleep(self._wait_s())
        raise unauthorized()

    def _wait_s(self) -> float:
        return self._guesses_paid_at - time.monotonic() - FREE_GUESSES * _GUESS_S


def _offered(scope: Scope) -> bytes:
    """A page cannot set a WebSocket's headers, so it offers the token as a protocol."""
    scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip().encode()
    for protocol in scope.get("subprotocols", []):
        if protocol.startswith("token."):
            with contextlib.suppress(ValueError):
                return bytes.fromhex(protocol.removeprefix("token."))
    return b""
