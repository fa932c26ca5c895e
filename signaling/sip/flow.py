"""What the parts without I/O are handed: a way to a peer, and a clock."""

from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Protocol

from sipmessage import URI, Request, Response

Address = tuple[str, int]


def host_port(address: Address) -> str:
    return f"[{address[0]}]:{address[1]}" if ":" in address[0] else f"{address[0]}:{address[1]}"


def as_ip(host: str) -> str | None:
    """The address in its usual form, or None for a name."""
    try:
        return str(ip_address(host.strip("[]")))
    except ValueError:
        return None


def may_send_to(stated: str, signalling: str) -> bool:
    """A private address from a peer on the internet is behind its NAT, and must not aim us at our own LAN."""
    if not as_ip(stated):
        return False
    host, peer = ip_address(stated), ip_address(signalling)
    if host.version != peer.version or host.is_multicast or host.is_unspecified or host.is_link_local:
        return False
    return host.is_loopback == peer.is_loopback and (host.is_global or not peer.is_global)


def transport_of(uri: URI) -> str:
    return "tls" if uri.scheme == "sips" else (uri.parameters.get("transport") or "udp").lower()


@dataclass(eq=False)
class Flow:
    """A connection, or a pair of UDP addresses (RFC 5626, 3.3)."""

    transport: str
    local: Address
    peer: Address
    # Our address as that peer should use it.
    announced: Address
    write: Callable[[bytes, Address], None]
    closed: bool = False
    # Its peer was let in, so its connection may stay open.
    kept: bool = False

    @property
    def reliable(self) -> bool:
        return self.transport != "udp"

    def send(self, message: Request | Response) -> None:
        message.content_length = len(message.body)
        self.write(bytes(message), self.peer)

    def contact(self, user: str = "orderwire") -> str:
        host = host_port(self.announced)
        return f"<{URI('sip', host, user)}{f';transport={self.transport}' if self.reliable else ''}>"


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock(Protocol):
    """The event loop is one."""

    def time(self) -> float: ...

    def call_later(self, delay: float, callback: Callable[[], object], /) -> Timer: ...


def is_elsewhere(uri: URI, flow: Flow) -> bool:
    """Whether it is another machine on the internet. A private address may be the peer's, behind its NAT."""
    host, peer = as_ip(uri.host) or flow.peer[0], flow.peer[0]
    return host != peer and ip_address(host).is_global and ip_address(peer).is_global
