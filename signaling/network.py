"""Where media listens, and which address a caller is told. WebRTC and SIP share it."""

import contextlib
import errno
import random
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import ip_address

from aioice.ice import get_host_addresses

# Above the ports that services are commonly given.
_ANY_PORT = range(32768, 61000)
_BIND_TRIES = 500


@dataclass(frozen=True)
class Network:
    # Those that HTTP listens on, and any that the user set for media. WebRTC binds to these, and no wider.
    addresses: Sequence[str]
    stun_url: str | None = None
    # A WebRTC peer that has sent no media, report or check for this long is gone.
    peer_timeout_s: float = 10
    # The address of a NAT that forwards `ports` to this machine unchanged.
    public_address: str | None = None
    ports: range | None = None

    def media_addresses(self) -> list[str]:
        if any(ip_address(address).is_unspecified for address in self.addresses):
            return [*get_host_addresses(use_ipv4=True, use_ipv6=True), "127.0.0.1"]
        return list(dict.fromkeys(self.addresses))

    def public_address_of(self, local: str) -> str | None:
        return (
            self.public_address
            if self.public_address and family(self.public_address) == family(local)
            else None
        )

    def announced(self, local: str, peer: str) -> str:
        """A peer on the internet is told the public address; one on a LAN or VPN, the one it reached."""
        return (ip_address(peer).is_global and self.public_address_of(local)) or local

    def bind(self, address: str, count: int = 1) -> list[socket.socket]:
        """UDP sockets on neighbouring ports. A pair starts on an even one (RFC 3550, 11). Raises OSError."""
        ports = self.ports or _ANY_PORT
        firsts = range(ports.start + -ports.start % count, ports.stop - count + 1, count)
        # At random, so that a stranger cannot tell the next call's port.
        for first in random.SystemRandom().sample(firsts, min(len(firsts), _BIND_TRIES)):
            with contextlib.ExitStack() as opened:
                socks = [
                    opened.enter_context(socket.socket(family(address), socket.SOCK_DGRAM))
                    for _ in range(count)
                ]
                try:
                    for port, sock in enumerate(socks, first):
                        sock.bind((address, port))
                except OSError as error:
                    if error.errno == errno.EADDRINUSE:
                        continue
                    raise
                opened.pop_all()
                return socks
        raise OSError(errno.EADDRINUSE, "Every media port is taken")


def family(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET
