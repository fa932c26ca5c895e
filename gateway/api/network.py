"""Where the gateway listens: its HTTP port, HTTPS in front of that, and the addresses for media.

Commands import this too, so it imports neither FastAPI nor uvicorn.
"""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import AsyncIterator
from pathlib import Path

from gateway.base.errors import StartError
from gateway.base.settings import PhoneSettings, load_settings
from signaling.network import Network
from signaling.sip.flow import host_port

_MAX_CONNECTIONS = 256
_HANDSHAKE_LIMIT_S = 10
_CHUNK_BYTES = 64 * 1024


def bind(host: str, port: int) -> socket.socket:
    """The socket for HTTP. It takes no connection before `listen`."""
    # asyncio turns Nagle's 40 ms delay off only on sockets that name their protocol.
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except (OSError, TypeError) as error:
        listener.close()
        raise _cannot_listen(host, port, error) from error
    return listener


def listen(listener: socket.socket) -> None:
    """On Linux, two gateways that start together can both bind a port, and the later one fails here."""
    try:
        listener.listen()
    except OSError as error:
        host, port = listener.getsockname()[:2]
        raise _cannot_listen(host, port, error) from error


def _cannot_listen(host: str, port: int, error: Exception) -> StartError:
    return StartError(f"Cannot listen on VOICE_HOST {host}, VOICE_PORT {port}: {error}.")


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


class HttpsProxy:
    """Serves HTTPS with the user's certificate, and forwards each connection to the HTTP port.

    That port stays plain, since the commands and the desktop's page reach it by a name in no certificate.
    """

    def __init__(self, http: tuple[str, int]) -> None:
        self._http = http
        self._server: asyncio.Server | None = None
        self._connections: set[asyncio.StreamWriter] = set()

    async def apply(self, settings: PhoneSettings) -> None:
        """Listens afresh, or not at all if there is no certificate. Open connections go on."""
        cert, addresses, port = settings.voice_tls_cert, settings.voice_media_address, settings.public_port
        context = await asyncio.to_thread(tls_context, cert, settings.voice_tls_key) if cert else None
        if self._server:
            self._server.close()
        if not context:
            return
        try:
            self._server = await asyncio.start_server(
                self._forward, addresses, port, ssl=context, ssl_handshake_timeout=_HANDSHAKE_LIMIT_S
            )
        except OSError as error:
            raise StartError(
                f"Cannot serve HTTPS on {', '.join(addresses)}, port {port}: {error.strerror or error}. "
                "Give VOICE_PUBLIC_URL a free port above 1023, such as :8443."
            ) from error

    def close(self) -> None:
        if self._server:
            self._server.close()
        for connection in self._connections:
            connection.close()

    async def _forward(self, from_browser: asyncio.StreamReader, to_browser: asyncio.StreamWriter) -> None:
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


class RemoteAccess:
    """How other devices reach the running gateway. `orderwire phone` changes it without a restart."""

    def __init__(self, settings: PhoneSettings, http: tuple[str, int]) -> None:
        """`http` is the address and port that HTTP listens on."""
        self.settings, self.network = settings, media_network(settings, http[0])
        self._http_address = http[0]
        self._https = HttpsProxy((_loopback_for(http[0]), http[1]))

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with contextlib.closing(self._https):
            await self._https.apply(self.settings)
            yield

    async def reload(self) -> None:
        """Applies the settings as they are now. On a StartError, the earlier ones stay in effect."""
        settings = await asyncio.to_thread(load_settings)
        try:
            await self._https.apply(settings)
        except Exception:
            await self._https.apply(self.settings)
            raise
        self.settings, self.network = settings, media_network(settings, self._http_address)


def media_network(settings: PhoneSettings, http_address: str) -> Network:
    ports = settings.voice_media_ports
    return Network(
        [http_address, *settings.voice_media_address],
        settings.voice_stun_url,
        public_address=settings.voice_media_public_address,
        ports=range(ports[0], ports[1] + 1) if ports else None,
    )


def _loopback_for(host: str) -> str:
    """The address at which this machine reaches what listens on `host`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)


def local_url(host: str, port: int) -> str:
    return f"http://{host_port((_loopback_for(host), port))}"
