"""HTTPS from the user's certificate, in front of the gateway's own HTTP port.

That port stays plain, since the commands and the desktop's page reach it by a name that no certificate has.
"""

import asyncio
import contextlib
import ssl
from pathlib import Path

from gateway.base.errors import StartError

_MAX_CONNECTIONS = 256
_HANDSHAKE_LIMIT_S = 10
_CHUNK_BYTES = 64 * 1024


def tls_context(cert: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # With no password given, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(cert, key, password="")
    except OSError as error:
        cause = "" if isinstance(error, ssl.SSLError) else f" ({error.strerror})"
        raise StartError(
            f"VOICE_TLS_CERT, VOICE_TLS_KEY: cannot use {cert} and {key or 'the key in it'}{cause}. "
            "Give a PEM certificate and its own unencrypted key."
        ) from error
    return context


class Https:
    def __init__(self, http: tuple[str, int]) -> None:
        self._http = http
        self._server: asyncio.Server | None = None
        self._connections: set[asyncio.StreamWriter] = set()

    async def listen(self, context: ssl.SSLContext, addresses: list[str], port: int) -> None:
        self.stop_listening()
        try:
            self._server = await asyncio.start_server(
                self._carry, addresses, port, ssl=context, ssl_handshake_timeout=_HANDSHAKE_LIMIT_S
            )
        except OSError as error:
            raise StartError(
                f"Cannot serve HTTPS on {', '.join(addresses)}, port {port}: {error.strerror or error}. "
                "Give VOICE_PUBLIC_URL a free port above 1023, such as :8443."
            ) from error

    def stop_listening(self) -> None:
        if self._server:
            self._server.close()

    def close(self) -> None:
        self.stop_listening()
        for connection in self._connections:
            connection.close()

    async def _carry(self, from_browser: asyncio.StreamReader, to_browser: asyncio.StreamWriter) -> None:
        with contextlib.closing(to_browser), contextlib.suppress(OSError):
            if len(self._connections) >= _MAX_CONNECTIONS:
                return
            self._connections.add(to_browser)
            try:
                from_gateway, to_gateway = await asyncio.open_connection(*self._http)
                await asyncio.gather(_copy(from_browser, to_gateway), _copy(from_gateway, to_browser))
            finally:
                self._connections.remove(to_browser)


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with contextlib.closing(sink), contextlib.suppress(OSError):
        while chunk := await source.read(_CHUNK_BYTES):
            sink.write(chunk)
            await sink.drain()
