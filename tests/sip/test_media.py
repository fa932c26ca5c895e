"""What trunks do with RTP. SIPp sets each call up, and names a socket from which the test sends."""

import asyncio
import struct

import numpy as np
import pytest
from aiortc.rtp import RtcpByePacket, RtcpPacket, RtcpSrPacket, RtpPacket
from pylibsrtp import Policy, Session

from signaling.line import Outage
from signaling.media.codecs import CODECS, Decoder, Encoder
from signaling.media.pcm import silence
from signaling.network import Network
from signaling.sip.keys import is_key_tone
from signaling.sip.latch import Latch
from signaling.sip.negotiation import Negotiation
from signaling.sip.rtp import RtpSession
from signaling.sip.sdp import SUITES, Crypto, parse
from tests.harness.caller import recording
from tests.harness.waiting import until
from tests.sip.desk import HUM_HZ, KEY_TONES, TRUNK, Desk, key_tone, pitch, tone
from tests.sip.phone import PIN
from tests.sip.ports import drain, free_port, udp
from tests.sip.sipp import WAIT, await_bye, invite, sdp

EVENT_TYPE = 117


class Sender:
    def __init__(self, sock, to):
        self.sock, self.to, self.ssrc, self.sequence, self.timestamp = sock, to, 1, 65_500, 1_000_000

    def packet(self, kind, payload, timestamp=None):
        self.sequence = (self.sequence + 1) % 2**16
        data = RtpPacket(kind, 0, self.sequence, timestamp or self.timestamp, self.ssrc, payload).serialize()
        self.sock.sendto(data, self.to)

    async def play(self, audio, packet_ms=20):
        encode, size, loop = Encoder(CODECS["pcmu"]), packet_ms * 8, asyncio.get_running_loop()
        data, began = b"".join(encode(audio)), loop.time()
        for at in range(0, len(data), size):
            self.packet(0, data[at : at + size])
            self.timestamp += size
            await asyncio.sleep(began + (at + size) / 8000 - loop.time())

    async def press(self, key, audible_samples=0):
        """With no marker bit, and the end packet three times."""
        began = self.timestamp = self.timestamp + 160
        for flags in (0x0A, 0x0A, 0x8A, 0x8A, 0x8A):
            self.packet(EVENT_TYPE, struct.pack("!BBH", "0123456789*#".index(key), flags, 400), began)
        if audible_samples:
            await self.play(key_tone(key, audible_samples))


@pytest.fixture
async def trunk(tmp_path, run_sipp):
    """A call at the PIN prompt. SIPp sends a re-INVITE when it is nudged."""
    port = free_port()
    offer = sdp(f"rtpmap:{EVENT_TYPE} telephone-event/8000", port=port, formats=f"0 13 {EVENT_TYPE}")
    steps = [*invite(1, body=offer), WAIT, *invite(2, body=offer), *await_bye()]
    with udp(port=port) as rtp, udp(port=port + 1) as rtcp:
        async with Desk(tmp_path, **TRUNK) as desk, run_sipp(steps, to=desk.port) as peer:
            # It sends although it has had no RTP.
            _, gateway = await asyncio.get_running_loop().sock_recvfrom(rtp, 2048)
            yield desk, Sender(rtp, gateway), rtcp, peer
            desk.calls[0].end()


async def test_the_habits_of_trunks_lose_no_audio_and_no_key(trunk):
    desk, sender, rtcp, peer = trunk
    for key in PIN:
        await sender.press(key)
    call = await desk.call()

    # With no silence to compare it to, a tone is background, which may be skipped to make up for a stall.
    await sender.play(rest := silence(960))

    async def carries(hz, packet_ms=20):
        await sender.play(np.concatenate([tone(hz, 9600), rest]), packet_ms)
        await until(lambda: sum(pitch(frame) == hz for frame in call.frames) >= 27)

    await carries(500, packet_ms=30)
    peer.nudge()
    sender.timestamp -= 12_000
    await carries(600)
    sender.ssrc, sender.sequence, sender.timestamp = 2, 77, 5
    await carries(700)
    sender.timestamp += 2**30
    await carries(800)
    # Silence suppression: a comfort noise packet, then none.
    sender.packet(13, b"\x40")
    await asyncio.sleep(1.7)
    sender.timestamp += 13_600
    assert not call.frames[-1].any()
    await carries(900)
    for key in "**#":
        await sender.press(key)
    await until(lambda: call.keys == "**#")
    assert not [signal for signal in call.signals if isinstance(signal, Outage)]

    call.end()
    await until(lambda: call.over)
    first, *_, last = map(RtcpPacket.parse, drain(rtcp))
    assert isinstance(first[0], RtcpSrPacket)
    assert [(report.ssrc, report.packets_lost) for report in last[0].reports] == [(2, 0)]
    assert isinstance(last[-1], RtcpByePacket)


async def test_a_strangers_rtp_is_not_heard_and_takes_nothing_over(trunk):
    desk, sender, _, peer = trunk
    with udp("127.0.0.7") as far, udp() as near:
        strangers = [Sender(sock, sender.to) for sock in (far, near)]
        # Before the trunk has sent any.
        for key in "111111":
            await strangers[0].press(key)
        for key in PIN:
            await sender.press(key)
        call = await desk.call()
        peer.nudge()
        for stranger in strangers:
            stranger.ssrc = 99
            stranger.sock.sendto(b"\x80", sender.to)
            await stranger.press("1")
        drain(sender.sock)
        await asyncio.gather(
            sender.play(tone(500, 8000)), *(each.play(tone(900, 8000)) for each in strangers)
        )
        await until(lambda: 500 in map(pitch, call.frames))
        assert (drain(far), drain(near), call.keys, len(desk.said)) == ([], [], "", 1)
    assert 900 not in map(pitch, call.frames)
    assert pitch(Decoder(CODECS["pcmu"])(drain(sender.sock)[-1][12:])) == HUM_HZ


async def test_the_tones_of_a_pin_and_its_last_keys_never_reach_the_call(trunk):
    desk, sender, _, peer = trunk
    for key in PIN[:-1]:
        await sender.press(key, 1280)
    # The last key is held for a second, and a stored PIN often ends in #.
    await sender.press(PIN[-1], 16_000)
    await sender.press("#", 1280)
    call = await desk.call()
    peer.nudge()
    await sender.press("*", 3200)
    await sender.play(tone(500, 6400))
    await until(lambda: 500 in map(pitch, call.frames))
    assert call.keys == "*"
    assert set(map(pitch, call.frames)) <= {None, 500}


@pytest.mark.parametrize("suite", SUITES)
async def test_srtp_takes_only_authentic_packets_and_each_once(suite):
    profile, size = SUITES[suite]
    offer = f"c=IN IP4 127.0.0.1\nm=audio 9 RTP/SAVP 0\n{Crypto(1, suite, bytes(size))}\n"
    negotiation, taken = Negotiation(("127.0.0.1", 0), secure=False), []
    (ours,) = parse(negotiation.answer(offer.encode()))[0].cryptos()
    session = RtpSession(sockets := Network([]).bind("127.0.0.1", 2), Latch(lambda _: False), taken.append)
    session.agree(negotiation.agreement, "127.0.0.1")

    def srtp(key, direction=Policy.SSRC_ANY_OUTBOUND):
        return Session(Policy(key, direction, srtp_profile=profile))

    plain = RtpPacket(0, 0, 1, 1, 1, b"hello").serialize()
    authentic, forged = srtp(bytes(size)).protect(plain), srtp(b"x" * size).protect(plain)
    with udp("127.0.0.3") as phone, udp() as stranger:
        for sock, data in ((stranger, plain), (phone, authentic), (stranger, authentic), (stranger, forged)):
            sock.sendto(data, sockets[0].getsockname())
        await until(lambda: taken)
        session.send(b"answer", 160)
        assert srtp(ours.key, Policy.SSRC_ANY_INBOUND).unprotect(phone.recv(2048)).endswith(b"answer")
    session.close()
    assert [packet.payload for packet in taken] == [b"hello"]


def test_every_key_is_known_by_its_tone_and_speech_is_not():
    assert all(is_key_tone(key_tone(key, 320) * level) for key in KEY_TONES for level in (1, 0.03))
    speech = np.concatenate([recording(name) for name in ("last_commit", "which_branch", "write_a_note")])
    assert not any(is_key_tone(speech[at : at + 320]) for at in range(0, len(speech) - 320, 160))


@pytest.mark.parametrize(
    ("stated", "signalling", "target"),
    [
        ("81.2.69.2", "81.2.69.1", "81.2.69.2"),
        ("10.0.0.2", "10.0.0.1", "10.0.0.2"),
        ("10.0.0.2", "81.2.69.1", "81.2.69.1"),
        ("127.0.0.1", "10.0.0.1", "10.0.0.1"),
        ("224.0.0.1", "10.0.0.1", "10.0.0.1"),
        ("fd00::2", "10.0.0.1", "10.0.0.1"),
        ("phone.invalid", "10.0.0.1", "10.0.0.1"),
    ],
)
def test_an_offer_cannot_aim_media_at_a_nearer_network_than_its_own(stated, signalling, target):
    latch = Latch(lambda _: False)
    latch.expect((stated, 4000), signalling, 0)
    assert latch.target == (target, 4000)


def test_a_phone_behind_a_nat_is_followed_when_its_port_changes():
    latch = Latch(lambda _: False)
    latch.expect(("10.0.0.2", 4000), "81.2.69.1", 0)
    assert latch.admits(("81.2.69.1", 5000), 7, False, 0)
    assert not latch.admits(("81.2.69.1", 6000), 7, False, 0.1)
    assert not latch.admits(("81.2.69.1", 6000), 8, False, 9)
    assert latch.admits(("81.2.69.1", 6000), 7, False, 9)
    assert latch.target == ("81.2.69.1", 6000)
