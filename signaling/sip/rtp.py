"""A call's two media sockets: RTP and RTCP (RFC 3550), under SRTP (RFC 3711) where it was agreed."""

import asyncio
import contextlib
import secrets
import socket
from collections.abc import Callable

import pylibsrtp
from aiortc import clock
from aiortc.rtcrtpreceiver import StreamStatistics
from aiortc.rtp import (
    RtcpByePacket,
    RtcpPacket,
    RtcpReceiverInfo,
    RtcpSdesPacket,
    RtcpSenderInfo,
    RtcpSrPacket,
    RtpPacket,
    is_rtcp,
)

from signaling.sip.flow import Address
from signaling.sip.latch import Latch
from signaling.sip.listeners import datagrams
from signaling.sip.negotiation import Agreement
from signaling.sip.sdp import SUITES, Crypto

# libsrtp takes no more.
_MAX_PACKET_BYTES = 1500


class RtpSession:
    def __init__(self, sockets: list[socket.socket], latch: Latch, take: Callable[[RtpPacket], None]) -> None:
        self._rtp, self._rtcp = sockets
        self._latch, self._take = latch, take
        self._loop = asyncio.get_running_loop()
        self._agreement: Agreement | None = None
        self._protecting: pylibsrtp.Session | None = None
        self._checking: pylibsrtp.Session | None = None
        self._ssrc, self._timestamp = secrets.randbits(32), secrets.randbits(32)
        # Low, so that SRTP's roll-over count is right even if the first packets are lost (RFC 4568, 6.4).
        self._sequence = secrets.randbits(15)
        self._cname = secrets.token_urlsafe(12)
        self._packets = self._octets = 0
        self._rtcp_source: Address | None = None
        self._received: tuple[int, StreamStatistics] | None = None
        # The middle of the peer's last report's time, and when it came (6.4.1).
        self._last_report: tuple[int, float] | None = None
        self.heard_at = self._loop.time()
        for sock in sockets:
            sock.setblocking(False)
            self._loop.add_reader(sock, self._read, sock)

    def agree(self, agreement: Agreement, signalling: str) -> None:
        before, self._agreement = self._agreement, agreement
        # An unchanged key keeps its session, with its roll-over count and its guard against replay.
        if _secret(agreement.our_key) != _secret(before.our_key if before else None):
            self._protecting = _srtp(agreement.our_key, pylibsrtp.Policy.SSRC_ANY_OUTBOUND)
        if _secret(agreement.their_key) != _secret(before.their_key if before else None):
            self._checking = _srtp(agreement.their_key, pylibsrtp.Policy.SSRC_ANY_INBOUND)
        self._rtcp_source, self.heard_at = None, self._loop.time()
        self._latch.expect(agreement.address, signalling, self.heard_at)

    def send(self, payload: bytes, ticks: int) -> None:
        self._timestamp = (self._timestamp + ticks) % 2**32
        if not self._agreement or self._agreement.held:
            return
        self._sequence = (self._sequence + 1) % 2**16
        kind, first = self._agreement.payload_type, not self._packets
        data = RtpPacket(kind, first, self._sequence, self._timestamp, self._ssrc, payload).serialize()
        self._packets, self._octets = self._packets + 1, self._octets + len(payload)
        with contextlib.suppress(OSError):
            self._rtp.sendto(self._protecting.protect(data) if self._protecting else data, self._latch.target)

    def report(self, leaving: bool = False) -> None:
        """6.1. It goes out on hold too (RFC 3264, 5.1)."""
        if not self._agreement or not self._packets:
            return
        sent = RtcpSenderInfo(clock.current_ntp_time(), self._timestamp, self._packets, self._octets % 2**32)
        parts = [
            RtcpSrPacket(self._ssrc, sent, self._reception()),
            RtcpSdesPacket.cname(self._ssrc, self._cname),
        ]
        data = b"".join(map(bytes, parts)) + bytes(RtcpByePacket([self._ssrc])) * leaving  # type: ignore[arg-type]
        data = self._protecting.protect_rtcp(data) if self._protecting else data
        with contextlib.suppress(OSError):
            if (port := self._agreement.rtcp_port) is None:
                self._rtp.sendto(data, self._latch.target)
            else:
                self._rtcp.sendto(data, self._rtcp_source or (self._latch.target[0], port))

    def close(self) -> None:
        self.report(leaving=True)
        self._agreement = None
        for sock in (self._rtp, self._rtcp):
            self._loop.remove_reader(sock)
            sock.close()

    def _read(self, sock: socket.socket) -> None:
        for data, source in datagrams(sock, _MAX_PACKET_BYTES):
            with contextlib.suppress(ValueError, pylibsrtp.Error):
                if is_rtcp(data):
                    self._read_report(data, source)
                elif sock is self._rtp:
                    self._read_media(data, source)

    def _read_media(self, data: bytes, source: Address) -> None:
        packet = RtpPacket.parse(self._checking.unprotect(data) if self._checking else data)
        now = self._loop.time()
        if not self._agreement or not self._latch.admits(source, packet.ssrc, bool(self._checking), now):
            return
        self.heard_at = now
        if not self._received or self._received[0] != packet.ssrc:
            self._received = (
                packet.ssrc,
                StreamStatistics(48_000 if self._agreement.codec == "opus" else 8000),
            )
        self._received[1].add(packet)
        self._take(packet)

    def _read_report(self, data: bytes, source: Address) -> None:
        if source[0] != self._latch.target[0]:
            return
        for part in RtcpPacket.parse(self._checking.unprotect_rtcp(data) if self._checking else data):
            if self._received and getattr(part, "ssrc", None) != self._received[0]:
                continue
            self.heard_at = self._loop.time()
            if self._received:
                self._rtcp_source = source
            if isinstance(part, RtcpSrPacket):
                self._last_report = part.sender_info.ntp_timestamp >> 16 & 0xFFFFFFFF, self.heard_at

    def _reception(self) -> list[RtcpReceiverInfo]:
        if not self._received:
            return []
        ssrc, seen = self._received
        middle, at = self._last_report or (0, self._loop.time())
        highest, delay = (
            (seen.cycles + (seen.max_seq or 0)) % 2**32,
            int((self._loop.time() - at) * 2**16) % 2**32,
        )
        jitter = min(seen.jitter, 2**32 - 1)
        return [RtcpReceiverInfo(ssrc, seen.fraction_lost, seen.packets_lost, highest, jitter, middle, delay)]


def _secret(crypto: Crypto | None) -> tuple[str, bytes] | None:
    return (crypto.suite, crypto.key) if crypto else None


def _srtp(crypto: Crypto | None, direction: int) -> pylibsrtp.Session | None:
    if not crypto:
        return None
    return pylibsrtp.Session(pylibsrtp.Policy(crypto.key, direction, srtp_profile=SUITES[crypto.suite][0]))
