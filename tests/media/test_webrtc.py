import asyncio
import re
import time

import numpy as np
import pytest

from signaling.line import RATE
from signaling.media.codecs import CODECS
from signaling.media.pcm import rms
from signaling.network import Network
from signaling.webrtc import BadOfferError, WebRtcLine
from tests.harness.caller import Caller
from tests.harness.waiting import until

TONE = (0.3 * np.sin(np.arange(RATE // 2) * 2 * np.pi * 440 / RATE)).astype(np.float32)


@pytest.fixture
async def line():
    line = WebRtcLine(Network(["127.0.0.1"], peer_timeout_s=3))
    yield line
    await line.hang_up()


async def connect(line, caller):
    """Sends the caller's audio straight back, until the line ends."""

    async def mirror():
        async for frame in line.frames():
            line.send(frame)

    await caller.connect(await line.answer(await caller.offer()))
    return asyncio.create_task(mirror())


@pytest.mark.parametrize("codec", CODECS)
async def test_audio_goes_both_ways_until_the_caller_hangs_up(line, codec):
    caller = Caller(codec)
    mirror = await connect(line, caller)
    # Until the jitter buffer has had some silence, it takes a steady tone for background that it may skip.
    await until(lambda: len(caller.frames) > 5)
    heard = await caller.hear(await caller.say(TONE), quiet_s=0.3)
    assert np.argmax(np.abs(np.fft.rfft(heard))) * RATE / len(heard) == pytest.approx(440, abs=5)
    assert rms(heard) * np.sqrt(len(heard) / len(TONE)) == pytest.approx(rms(TONE), rel=0.25)
    await caller.peer.close()
    await asyncio.wait_for(mirror, 30)
    assert all(outage.lasted_ms < 3000 for outage in line.signals()), "It did not have to time out."


async def test_media_binds_only_where_http_does_and_asks_no_stun_server(line):
    caller = Caller()
    answer = await line.answer(await caller.offer())
    assert re.findall(r"a=candidate:.* (\S+) \d+ typ (\w+)", answer) == [("127.0.0.1", "host")]
    await caller.peer.close()


async def test_media_takes_further_addresses_a_port_range_and_a_public_address():
    addresses, ports = ["127.0.0.1", "127.0.0.2"], range(21_000, 21_100)
    line, caller = WebRtcLine(Network(addresses, public_address="127.0.0.9", ports=ports)), Caller()
    found = re.findall(r"a=candidate:.* (\S+) (\d+) typ (\w+)", await line.answer(await caller.offer()))
    assert [(host, kind) for host, _, kind in found if kind == "host"] == [
        (host, "host") for host in addresses
    ]
    assert {host for host, _, kind in found if kind == "srflx"} == {"127.0.0.9"}
    assert all(int(port) in ports for _, port, _ in found)
    await asyncio.gather(line.hang_up(), caller.peer.close())


@pytest.mark.parametrize(
    ("local", "peer", "told"),
    [
        ("192.168.1.5", "54.172.60.1", "81.2.69.1"),
        ("100.101.1.5", "100.101.1.6", "100.101.1.5"),
        ("192.168.1.5", "192.168.1.6", "192.168.1.5"),
        ("2a00::5", "2a01::6", "2a00::5"),
    ],
)
def test_only_a_peer_on_the_internet_is_told_the_public_address(local, peer, told):
    assert Network([], public_address="81.2.69.1").announced(local, peer) == told


async def test_a_silent_caller_stays_and_a_vanished_one_is_let_go(line):
    caller = Caller()
    caller.microphone.only_speech = True
    mirror = await connect(line, caller)
    await asyncio.sleep(5)
    assert not mirror.done()
    assert caller.frames[-1][0] > time.monotonic() - 1
    assert line.signals() == []
    await caller.vanish()
    await asyncio.wait_for(mirror, 10)
    assert [outage.lasted_ms for outage in line.signals()] == [3000]
    await caller.peer.close()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("m=audio", "m=video"),
        ("a=sendrecv", "a=recvonly"),
        ("opus/48000", "speex/48000"),
        ("a=ice-pwd", "a=other"),
        ("a=fingerprint", "a=other"),
        ("a=rtpmap:96 opus/48000/2", "a=rtpmap:96"),
        ("a=setup:actpass", "a=setup:x"),
    ],
)
async def test_an_unusable_offer_is_refused(line, old, new):
    caller = Caller()
    offer = await caller.offer()
    assert old in offer
    with pytest.raises(BadOfferError):
        await line.answer(offer.replace(old, new))
    await caller.peer.close()
