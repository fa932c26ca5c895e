"""From a URI to the addresses to try, best first (RFC 3263, without NAPTR)."""

import asyncio
import contextlib
import socket
from typing import cast

import dns.asyncresolver
import dns.exception
from dns.rdtypes.IN.SRV import SRV
from sipmessage import URI

from signaling.sip.flow import Address, as_ip, transport_of

_SERVICES = {"udp": "_sip._udp", "tcp": "_sip._tcp", "tls": "_sips._tcp"}
_SRV_TIMEOUT_S = 4


async def locate(uri: URI) -> list[Address]:
    """Raises OSError."""
    if (transport := transport_of(uri)) not in _SERVICES:
        raise OSError(f"{transport} is not a transport that we speak")
    targets = [(uri.host, uri.port or (5061 if transport == "tls" else 5060))]
    if address := as_ip(uri.host):
        return [(address, targets[0][1])]
    if not uri.port:
        with contextlib.suppress(dns.exception.DNSException):
            name = f"{_SERVICES[transport]}.{uri.host}"
            records = await dns.asyncresolver.resolve(name, "SRV", lifetime=_SRV_TIMEOUT_S)
            # By priority, then at random by weight (RFC 2782).
            ordered = cast(list[SRV], records.rrset.processing_order() if records.rrset else [])
            targets = [(record.target.to_text(omit_final_dot=True), record.port) for record in ordered]
    found: list[Address] = []
    for host, port in targets:
        with contextlib.suppress(OSError, UnicodeError):
            entries = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_DGRAM)
            found += [(str(entry[4][0]), port) for entry in entries]
    if not found:
        raise OSError(f"{uri.host} has no address in DNS")
    return list(dict.fromkeys(found))
