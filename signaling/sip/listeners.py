"""The sockets on which SIP waits to be called."""

import contextlib
import socket
from collections.abc import Iterator, Sequence

from signaling.network import family
from signaling.sip.flow import Address, host_port

# A busy machine that read one for each turn of its loop would let the socket overflow.
_DATAGRAMS_PER_READ = 16

# Each with its transport.
Listeners = list[tuple[str, socket.socket]]


def bind(places: Sequence[tuple[str, Address]]) -> Listeners:
    """All of them, or none. Raises OSError."""
    listeners = []
    with contextlib.ExitStack() as opened:
        for transport, address in places:
            kind = socket.SOCK_DGRAM if transport == "udp" else socket.SOCK_STREAM
            try:
                sock = opened.enter_context(socket.socket(family(address[0]), kind))
                sock.setblocking(False)
                if sock.family == socket.AF_INET6:
                    sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
                sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, transport != "udp")
                sock.bind(address)
                if transport != "udp":
                    sock.listen()
            except OSError as error:
                raise OSError(f"{transport}:{host_port(address)}: {error.strerror}") from error
            listeners.append((transport, sock))
        opened.pop_all()
    return listeners


def datagrams(sock: socket.socket, max_bytes: int) -> Iterator[tuple[bytes, Address]]:
    """Those that are waiting, each with its source."""
    for _ in range(_DATAGRAMS_PER_READ):
        try:
            data, source = sock.recvfrom(max_bytes)
        except OSError:
            return
        yield data, source[:2]
