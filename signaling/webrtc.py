"""A Line over aiortc."""

import asyncio
from collections.abc import AsyncIterator
from fractions import Fraction
from typing import Any

import av
from aiortc import (
    MediaStreamTrack,
    RTCBundlePolicy,
    RTCConfiguration,
    RTCIceServer,
    RTCPeerConnection,
    RTCSessionDescription,
)
from aiortc.exceptions import OperationError
from aiortc.rtp import RtpPacket
from aiortc.sdp import SessionDescription

from signaling.aiortc_internals import divert_packets, gather_only_on
from signaling.line import FRAME_MS, Pcm, Signal
from signaling.media.codecs import CODECS, Encoder
from signaling.media.jitter import JitterBuffer
from signaling.media.pacing import UNSENT_PACKETS, frame_ticks
from signaling.media.reception import Reception
from signaling.network import Network

_CONNECT_TIMEOUT_S = 15


class BadOfferError(ValueError):
    pass


class _PacketTrack(MediaStreamTrack):
    kind = "audio"

    def __init__(self) -> None:
        super().__init__()
        self._packets: asyncio.Queue[av.Packet[Any]] = asyncio.Queue(UNSENT_PACKETS)
        self._count = 0

    def put(self, payload: bytes) -> None:
        packet = av.Packet(payload)
        packet.pts, packet.time_base = self._count, Fraction(FRAME_MS, 1000)
        self._count += 1
        if not self._packets.full():
            self._packets.put_nowait(packet)

    async def recv(self) -> "av.Packet[Any]":
        return await self._packets.get()


class WebRtcLine:
    def __init__(self, network: Network) -> None:
        self._network = network
        # Without a list of its own, aiortc asks Google's STUN server.
        servers = [RTCIceServer(network.stun_url)] if network.stun_url else []
        self._peer = RTCPeerConnection(RTCConfiguration(servers, bundlePolicy=RTCBundlePolicy.MAX_BUNDLE))
        self._track = _PacketTrack()
        self._reception = Reception()
        self._settled = asyncio.Event()
        self._peer.on("connectionstatechange", self._on_state)

    async def answer(self, offer_sdp: str) -> str:
        """Takes a complete offer. Raises BadOfferError."""
        try:
            await self._peer.setRemoteDescription(RTCSessionDescription(_usable(offer_sdp), "offer"))
            (audio,) = self._peer.getTransceivers()
            self._peer.addTrack(self._track)
            gather_only_on(audio, self._network)
            await self._peer.setLocalDescription(await self._peer.createAnswer())
        # aiortc lets whatever a malformed line causes escape.
        except (ValueError, AssertionError, LookupError, AttributeError, TypeError, OperationError) as error:
            raise BadOfferError(f"The offer is not usable SDP: {str(error) or 'it is malformed.'}") from error
        sdp = self._peer.localDescription.sdp

        (media,) = (media for media in SessionDescription.parse(sdp).media if media.kind == "audio")
        codecs = {codec.payloadType: CODECS[codec.name.lower()] for codec in media.rtp.codecs}
        self._codec = codecs[media.rtp.codecs[0].payloadType]
        self._encode, self._jitter = Encoder(self._codec), JitterBuffer(self._codec)

        def take(packet: RtpPacket) -> None:
            # The caller may use any codec of the answer, and change it (RFC 3264, 7).
            if (codec := codecs[packet.payload_type]) != self._codec:
                self._codec, self._jitter = codec, JitterBuffer(codec)
            self._reception.arrived(packet.ssrc, packet.sequence_number)
            self._jitter.push(packet.ssrc, packet.timestamp, packet.payload)

        divert_packets(audio.receiver, take)
        return sdp

    async def frames(self) -> AsyncIterator[Pcm]:
        try:
            await asyncio.wait_for(self._settled.wait(), _CONNECT_TIMEOUT_S)
        except TimeoutError:
            return
        watchdog = asyncio.create_task(self._until_peer_vanishes())
        try:
            async for _ in frame_ticks():
                if watchdog.done():
                    self._reception.timed_out(self._network.peer_timeout_s)
                if self._peer.connectionState != "connected" or watchdog.done():
                    return
                self._reception.tick()
                yield self._jitter.pull()
        finally:
            watchdog.cancel()
            self._reception.end()

    def send(self, frame: Pcm) -> None:
        for payload in self._encode(frame):
            self._track.put(payload)

    def signals(self) -> list[Signal]:
        return self._reception.signals()

    async def hang_up(self) -> None:
        self._reception.end()
        await self._peer.close()

    def _on_state(self) -> None:
        if self._peer.connectionState in ("connected", "failed", "closed"):
            self._settled.set()

    async def _until_peer_vanishes(self) -> None:
        """Counts RTCP too, since a caller may send no audio in silence. aiortc alone would wait 33 s."""
        received, quiet_s = -1, 0
        while quiet_s < self._network.peer_timeout_s:
            await asyncio.sleep(1)
            stats = await self._peer.getReceivers()[0].getStats()
            count = sum(entry.packetsReceived for entry in stats.values() if entry.type == "transport")
            received, quiet_s = count, quiet_s + 1 if count == received else 0


def _usable(offer_sdp: str) -> str:
    """The offer without its candidates: the caller's own checks tell us where it is (RFC 8445, 7.3.1.3).

    So an offer can neither aim our packets at a third party nor set off multicast look-ups of .local names.
    """
    tracks = [media for media in SessionDescription.parse(offer_sdp).media if media.kind != "application"]
    if [(media.kind, media.direction or "sendrecv") for media in tracks] != [("audio", "sendrecv")]:
        raise ValueError("it must have one audio track that sends and receives, and no video.")
    if not any(codec.name.lower() in CODECS for codec in tracks[0].rtp.codecs):
        raise ValueError(f"it has none of the codecs {', '.join(CODECS)}.")
    if not tracks[0].dtls or not tracks[0].dtls.fingerprints:
        raise ValueError("it has no DTLS fingerprint.")
    lines = offer_sdp.splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith(("a=candidate:", "a=end-of-candidates")))
