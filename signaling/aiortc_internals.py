"""The only place that touches private parts of aiortc and aioice. Each use has a test."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from aioice import Candidate, stun
from aioice.candidate import candidate_foundation, candidate_priority
from aioice.ice import StunProtocol, server_reflexive_candidate
from aiortc import RTCRtpReceiver, RTCRtpTransceiver
from aiortc.rtp import RtpPacket

from signaling.network import Network

_STUN_TIMEOUT_S = 5


def gather_only_on(transceiver: RTCRtpTransceiver, network: Network) -> None:
    """aioice binds every address but 127.0.0.1, and has no setting for that, a port or a public address."""
    connection: Any = transceiver.sender.transport.transport.iceGatherer._connection

    async def gather(component: int, **_: object) -> list[Candidate]:
        def candidate(kind: str, host: str, port: int, *base: Any) -> Candidate:
            foundation, priority = (
                candidate_foundation(kind, "udp", host),
                candidate_priority(component, kind),
            )
            return Candidate(foundation, component, "udp", priority, host, port, kind, *base)

        async def on(address: str) -> list[Candidate]:
            try:
                (sock,) = network.bind(address)
            except OSError:
                # A VPN's address is there only while the VPN is up.
                return []
            port, protocol = sock.getsockname()[1], StunProtocol(connection)
            await asyncio.get_running_loop().create_datagram_endpoint(lambda: protocol, sock=sock)
            protocol.local_candidate = candidate("host", address, port)
            connection._protocols.append(protocol)
            found = [protocol.local_candidate]
            if public := network.public_address_of(address):
                found.append(candidate("srflx", public, port, address, port))
            elif connection.stun_server and ":" not in address:
                with contextlib.suppress(OSError, stun.TransactionError):
                    asking = server_reflexive_candidate(protocol, connection.stun_server)
                    found.append((await asyncio.wait_for(asking, _STUN_TIMEOUT_S))[0])
            return found

        return [each for found in await asyncio.gather(*map(on, network.media_addresses())) for each in found]

    connection.get_component_candidates = gather


def divert_packets(receiver: RTCRtpReceiver, take: Callable[[RtpPacket], None]) -> None:
    """aiortc's own jitter buffer adds 80 ms, stalls on a loss and conceals nothing."""

    class Diversion:
        def add(self, packet: RtpPacket, retransmitted: bool) -> tuple[bool, list[object]]:
            take(packet)
            return False, []

    vars(receiver)["_RTCRtpReceiver__jitter_buffer"] = Diversion()
