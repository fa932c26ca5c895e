"""A Line over SIP and RTP."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable

from aiortc.rtp import RtpPacket

from signaling.line import FRAME_MS, FRAME_SAMPLES, Key, Outage, Pcm, Signal
from signaling.media.codecs import CODECS, Encoder
from signaling.media.jitter import JitterBuffer
from signaling.media.pacing import frame_ticks
from signaling.media.pcm import silence
from signaling.media.reception import Reception
from signaling.sip.flow import Flow
from signaling.sip.keys import Keypad, is_key_tone
from signaling.sip.latch import Latch
from signaling.sip.negotiation import Agreement
from signaling.sip.rtp import RtpSession
from signaling.sip.sdp import EVENTS

_REPORT_EVERY_MS = 5000
# A peer that has reason to send nothing is given this many media timeouts.
_PATIENT_TIMEOUTS = 20
# This covers a tone's last part of a frame, and what concealment makes of it.
_TONE_TAIL_MS = 100
_COMFORT_NOISE = 13


class SipLine:
    def __init__(self, sockets: list[socket.socket], latch: Latch, media_timeout_s: float) -> None:
        self.port: int = sockets[0].getsockname()[1]
        # Ends the signalling, at whatever stage it is.
        self.release: Callable[[], None] = lambda: None
        # The status with which our INVITE was refused.
        self.refusal = ""
        # How long ago a key was pressed, or its tone sounded.
        self.toneless_ms = _TONE_TAIL_MS
        self._rtp = RtpSession(sockets, latch, self._take)
        self._media_timeout_s = media_timeout_s
        self._reception, self._keypad = Reception(), Keypad()
        self._agreement: Agreement | None = None
        self._encode: Encoder | None = None
        self._jitter: tuple[str, JitterBuffer] | None = None
        self._latest: RtpPacket | None = None
        self._timeline = self._now_ms = self._held_ms = 0
        self._settled = asyncio.Event()
        self.over = False

    async def established(self) -> bool:
        """Waits for the ACK, or for the answer to our INVITE. False if the call ended instead."""
        await self._settled.wait()
        return not self.over

    async def frames(self) -> AsyncIterator[Pcm]:
        await self._settled.wait()
        try:
            async for _ in frame_ticks():
                self._tick()
                if self.over:
                    return
                yield self._pull()
        finally:
            self._report_hold()
            self._reception.end()

    def send(self, frame: Pcm) -> None:
        if self._agreement and self._encode:
            for payload in self._encode(frame):
                self._rtp.send(payload, CODECS[self._agreement.codec].rtp_clock_rate * FRAME_MS // 1000)

    def signals(self) -> list[Signal]:
        return self._reception.signals()

    async def hang_up(self) -> None:
        self.release()
        self.ended()

    def agreed(self, agreement: Agreement, flow: Flow) -> None:
        if not self._agreement or self._agreement.codec != agreement.codec:
            self._encode = Encoder(CODECS[agreement.codec])
        self._agreement = agreement
        self._rtp.agree(agreement, flow.peer[0])
        if agreement.held or agreement.muted:
            self._reception.pause()
        if not agreement.held:
            self._report_hold()

    def began(self) -> None:
        self._settled.set()

    def pressed(self, symbol: str) -> None:
        self._add_key(self._keypad.info(symbol))

    def ended(self) -> None:
        if not self.over:
            self.over, self.release = True, lambda: None
            self._settled.set()
            self._reception.end()
            self._rtp.close()
            # The collector does not know how much memory the codecs hold.
            self._encode = self._jitter = None

    def _tick(self) -> None:
        if self.over or not self._agreement:
            return
        self._now_ms += FRAME_MS
        self._held_ms += FRAME_MS * self._agreement.held
        self._reception.tick()
        self._keypad.tick()
        if self._now_ms % _REPORT_EVERY_MS == _REPORT_EVERY_MS // 2:
            self._rtp.report()
        patient = self._agreement.held or self._agreement.muted or self._reception.suppresses_silence
        limit_s = self._media_timeout_s * (_PATIENT_TIMEOUTS if patient else 1)
        if asyncio.get_running_loop().time() - self._rtp.heard_at > limit_s:
            self._reception.timed_out(limit_s)
            self.release()

    def _pull(self) -> Pcm:
        """A key's tone is no speech, and may spell a PIN."""
        frame = self._jitter[1].pull() if self._jitter else silence(FRAME_SAMPLES)
        self.toneless_ms = 0 if is_key_tone(frame) else self.toneless_ms + FRAME_MS
        return silence(FRAME_SAMPLES) if self.toneless_ms < _TONE_TAIL_MS else frame

    def _take(self, packet: RtpPacket) -> None:
        if not self._agreement or self._agreement.held:
            return
        self._reception.arrived(packet.ssrc, packet.sequence_number)
        if not (kind := self._agreement.formats.get(packet.payload_type)):
            self._reception.suppresses_silence |= packet.payload_type == _COMFORT_NOISE
        elif kind.name == EVENTS:
            self._add_key(self._keypad.event(packet.ssrc, packet.timestamp, packet.payload))
        # What comes before the frames begin would only be delay.
        elif self._now_ms:
            if not self._jitter or self._jitter[0] != kind.name:
                self._jitter = kind.name, JitterBuffer(CODECS[kind.name])
            self._timeline += not self._latest or _is_new_timeline(self._latest, packet)
            self._latest = packet
            self._jitter[1].push(self._timeline, packet.timestamp, packet.payload)

    def _add_key(self, symbol: str | None) -> None:
        if symbol:
            self._reception.add(Key(symbol))
            self.toneless_ms = 0

    def _report_hold(self) -> None:
        """Nothing that we said on hold was heard."""
        if self._held_ms:
            self._reception.add(Outage(self._held_ms))
            self._held_ms = 0


def _is_new_timeline(before: RtpPacket, packet: RtpPacket) -> bool:
    """A PBX that switches its source may turn the timestamps back, while the sequence goes on."""
    later = (packet.sequence_number - before.sequence_number) % 2**16 < 2**15
    return packet.ssrc != before.ssrc or (later and (packet.timestamp - before.timestamp) % 2**32 >= 2**31)
