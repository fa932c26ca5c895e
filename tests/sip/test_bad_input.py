"""What is not SIP, or too much of it, beside a live call."""

import asyncio
import random
import ssl

import pytest

from gateway.sip.certificates import self_sign
from signaling.sip.messages import MAX_MESSAGE_BYTES
from signaling.sip.transports import MAX_CONNECTIONS
from tests.harness.waiting import until
from tests.sip.desk import DIRECT, Desk, pitch, tone
from tests.sip.phone import PIN, Phone, dial

PING = (
    b"OPTIONS sip:a@mac2 SIP/2.0\r\nv: SIP/2.0/TCP [::1];branch=z9hG4bK1;received=::1\r\n"
    b'f: "Jos\xe9, \\"J\\"" <sip:b@pbx1>\r\n\t;tag=1;x="<y>"\r\n'
    b"To : sip:a@mac2\r\ni: 1\r\nCSeq: 1 OPTIONS\r\nl: 2\r\n\r\nhi"
)


async def test_garbage_and_floods_do_not_disturb_a_live_call(tmp_path):
    chance = random.Random(1)
    async with (
        Desk(tmp_path, listen="udp:127.0.0.1:0,tcp:127.0.0.1:0", **DIRECT) as desk,
        dial(desk.port) as live,
    ):
        call, stranger = await desk.call(), Phone(desk.port, host="127.0.0.7")
        # Silence comes first. Without it, the tone is background, which may be skipped after a stall.
        await until(lambda: len(live.frames) > 5)
        speaking = asyncio.create_task(live.say(tone(500, 16_000)))
        for old, new in [
            ("CSeq: ", "CSeq: 99999999999"),
            ("Length: ", "Length: 9"),
            ("From: <", "From: <<"),
            ("Call-ID", "X"),
        ]:
            assert (await stranger.ask(stranger.invitation("billing").replace(old, new))).startswith(
                "SIP/2.0 400"
            )
        invite = stranger.invitation("billing").encode()
        for _ in range(600):
            cut = chance.randrange(len(invite))
            junk = chance.choice(
                [chance.randbytes(9), b'"' * 9000, b"<" * 9000, b",a=b" * 2000, b"x" * 30_000]
            )
            stranger.signalling.sendto(invite[:cut] + junk + invite[cut:], stranger.gateway)
            await asyncio.sleep(0)

        tcp = "127.0.0.1", int(desk.status.listening[1].rpartition(":")[2])
        idle = [await asyncio.open_connection(*tcp) for _ in range(MAX_CONNECTIONS + 5)]
        assert await idle[0][0].read() == b""
        assert desk.status.connections == MAX_CONNECTIONS
        reader, writer = idle[-1]
        for part in (b"\r\n", PING[:30], PING[30:-1], PING[-1:] + PING):
            writer.write(part)
            await asyncio.sleep(0.01)
        assert [(await reader.readuntil(b"\r\n\r\n"))[:11] for _ in range(2)] == [b"SIP/2.0 200"] * 2
        writer.write(PING.replace(b"l: 2", b"l: %d" % MAX_MESSAGE_BYTES))
        assert await reader.read() == b""
        for _, writer in idle:
            writer.close()
        await until(lambda: not desk.status.connections)

        await speaking
        await until(lambda: sum(pitch(frame) == 500 for frame in call.frames) >= 48)
        assert (desk.status.dialogs, len(desk.calls), call.over) == (1, 1, False)
        await stranger.aclose()


@pytest.mark.parametrize(("named", "trusted"), [("127.0.0.1", False), ("127.0.0.2", True)])
async def test_a_trunk_with_an_unknown_or_misnamed_certificate_is_told_nothing(tmp_path, named, trusted):
    cert, key, told = tmp_path / "cert.pem", tmp_path / "key.pem", []
    self_sign(cert, key, [named])
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(cert, key)
    async with await asyncio.start_server(
        lambda *peer: told.append(peer), "127.0.0.1", ssl=context
    ) as server:
        trunk = {
            "trunk": f"sips:office@127.0.0.1:{server.sockets[0].getsockname()[1]}",
            "trunk_password": "x",
        }
        async with Desk(tmp_path, pin=PIN, tls_ca=cert if trusted else None, **trunk) as desk:
            await until(lambda: "CERTIFICATE_VERIFY_FAILED" in desk.status.trunk_problem)
    assert told == []
