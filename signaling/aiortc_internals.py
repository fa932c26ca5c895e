"""The only place that touches private parts of aiortc and aioice. Each use has a test."""

from collections.abc import Callable, Sequence
from typing import Any

from aiortc import RTCRtpReceiver, RTCRtpTransceiver
from aiortc.rtp import RtpPacket


def gather_only_on(transceiver: RTCRtpTransceiver, addresses: Sequence[str]) -> None:
    """aioice binds every address but 127.0.0.1, and has no setting for it."""
    connection: Any = transceiver.sender.transport.transport.iceGatherer._connection
    gather = connection.get_component_candidates
    connection.get_component_candidates = lambda component, **_: gather(component, list(addresses))


def divert_packets(receiver: RTCRtpReceiver, take: Callable[[RtpPacket], None]) -> None:
    """aiortc's own jitter buffer adds 80 ms, stalls on a loss and conceals nothing."""

    class Diversion:
        def add(self, packet: RtpPacket, retransmitted: bool) -> tuple[bool, list[object]]:
            take(packet)
            return False, []

    vars(receiver)["_RTCRtpReceiver__jitter_buffer"] = Diversion()
