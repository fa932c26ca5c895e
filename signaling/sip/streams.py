"""One TCP or TLS connection: cuts it into messages (RFC 3261, 18.3), within limits."""

import asyncio
import contextlib
import re
import socket
from collections.abc import Callable

from signaling.sip.flow import Address, Flow
from signaling.sip.messages import MAX_MESSAGE_BYTES

_MAX_UNSENT_BYTES = 16 * MAX_MESSAGE_BYTES
_LENGTH = re.compile(rb"\r\n(?:content-length|l)[ \t]*:[ \t]*([0-9]{1,9})[ \t]*\r\n", re.I)


class Stream(asyncio.Protocol):
    def __init__(
        self, flow_for: Callable[["Stream", Address, Address], Flow], take: Callable[[bytes, Flow], None]
    ) -> None:
        self._flow_for, self._take = flow_for, take
        self._buffer = b""
        self.gone = asyncio.Event()
        self.flow: Flow | None = None
        self._transport: asyncio.Transport | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport, sock = transport, transport.get_extra_info("socket")
        try:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            self.flow = self._flow_for(self, sock.getsockname()[:2], sock.getpeername()[:2])
        except OSError:
            self.close()

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        while self.flow and not self.flow.closed:
            # A keep-alive and its answer (RFC 5626, 4.4.1).
            if self._buffer.startswith(b"\r\n\r\n"):
                self._take(b"", self.flow)
                self.write(b"\r\n")
                self._buffer = self._buffer[4:]
                continue
            if self._buffer.startswith(b"\r\n") and self._buffer[2:] != b"\r":
                self._buffer = self._buffer[2:]
                continue
            end = self._buffer.find(b"\r\n\r\n", 0, MAX_MESSAGE_BYTES)
            stated = _LENGTH.search(self._buffer, 0, end + 2) if end >= 0 else None
            size = end + 4 + int(stated[1] if stated else 0) if end >= 0 else len(self._buffer) + 1
            if size > MAX_MESSAGE_BYTES:
                self.close()
            if size > min(len(self._buffer), MAX_MESSAGE_BYTES):
                return
            message, self._buffer = self._buffer[:size], self._buffer[size:]
            self._take(message, self.flow)

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()

    def write(self, data: bytes, _: Address | None = None) -> None:
        if self._transport and not self.gone.is_set():
            self._transport.write(data)
            if self._transport.get_write_buffer_size() > _MAX_UNSENT_BYTES:
                self.close()

    def close(self) -> None:
        self.gone.set()
        if self.flow:
            self.flow.closed = True
        if transport := self._transport:
            self._transport = None
            with contextlib.suppress(OSError):
                transport.abort()
