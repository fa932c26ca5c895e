"""The socket that HTTP listens on, and uvicorn behind it."""

import contextlib
import socket
from collections.abc import Iterator

import uvicorn
from starlette.types import ASGIApp

from gateway.api.guard import MAX_BODY_BYTES
from gateway.base.errors import StartError


class HttpServer(uvicorn.Server):
    def __init__(self, app: ASGIApp) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                lifespan="off",
                ws="websockets-sansio",
                ws_max_size=MAX_BODY_BYTES,
                ws_per_message_deflate=False,
                ws_ping_interval=5,
                ws_ping_timeout=5,
                log_config=None,
                access_log=False,
                timeout_graceful_shutdown=2,
            )
        )

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are ours, since the calls must say goodbye before HTTP stops."""
        yield


def bind(host: str, port: int) -> socket.socket:
    # asyncio turns Nagle's 40 ms delay off only on sockets that name their protocol.
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except (OSError, TypeError) as error:
        listener.close()
        raise _refusal(host, port, error) from error
    return listener


def listen(listener: socket.socket) -> None:
    """On Linux, two gateways that start together can both bind a port. The later one fails only here."""
    try:
        listener.listen()
    except OSError as error:
        host, port = listener.getsockname()[:2]
        raise _refusal(host, port, error) from error


def _refusal(host: str, port: int, error: Exception) -> StartError:
    return StartError(f"Cannot listen on VOICE_HOST {host}, VOICE_PORT {port}: {error}.")
