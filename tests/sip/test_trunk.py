"""SIPp as the trunk's registrar, and as the owner's phone."""

import asyncio
import contextlib
import itertools

import dns.asyncresolver
import dns.message
import dns.rrset
import pytest

from gateway.language.en import sip as sentences
from gateway.language.errors import SpokenError
from gateway.sip import admission
from signaling.sip.digest import proof
from tests.harness.waiting import until
from tests.sip.desk import DIRECT, Desk
from tests.sip.phone import PIN, USER
from tests.sip.ports import drain, free_port, udp
from tests.sip.sipp import CONTACT, await_bye, expect, response, sdp, verified

OWNER = "+15550100"
ACCOUNT = ("office", "trunk-secret")
ANSWER = [response("200 OK", CONTACT, body=sdp(), tagged=True), expect("ACK")]


def trunk_at(port, **more):
    trunk = {"trunk": f"sip:{ACCOUNT[0]}@127.0.0.1:{port}", "trunk_password": ACCOUNT[1]}
    return trunk | {"pin": PIN, "owner": OWNER} | more


def challenge(status, realm="127.0.0.1"):
    name = "WWW-Authenticate" if status == 401 else "Proxy-Authenticate"
    offered = f'{name}: Digest realm="{realm}", nonce="a,b", opaque="o", qop="auth,auth-int"'
    return response(
        f"{status} Who",
        f'{name}: Digest realm="{realm}", nonce="c", algorithm=AKAv1-MD5',
        offered,
        tagged=True,
    )


@pytest.mark.parametrize("status", [401, 407])
async def test_it_registers_refreshes_and_unregisters(tmp_path, run_sipp, status):
    seen_behind_a_nat = "Via: SIP/2.0/UDP 127.0.0.1;branch=[$branch];received=127.0.0.9;rport=4321"
    branch = '<ereg regexp="z9hG4bK[0-9a-f]*" search_in="hdr" header="Via:" assign_to="branch"/>'
    steps = [
        expect("REGISTER", "Expires: 120"),
        challenge(status, "carrier"),
        expect("REGISTER", 'opaque="o"', "qop=auth,"),
        response("423 Too Brief", "Min-Expires: 300", tagged=True),
        expect("REGISTER", "Expires: 300").replace("<action>", f"<action>{branch}"),
        response("200 OK", "Expires: 300", tagged=True, via=seen_behind_a_nat),
        expect("REGISTER", "Contact: <sip:office@127.0.0.9:4321>", "127.0.0.1:[0-9]*>;expires=0"),
        response("200 OK", "Contact: <sip:office@127.0.0.9:4321>;expires=8", "Expires: 3600", tagged=True),
        expect("REGISTER", "127.0.0.9:4321"),
        response("200 OK", "Expires: 300", tagged=True),
        expect("REGISTER", "Expires: 0"),
        response("200 OK", tagged=True),
    ]
    async with run_sipp(steps) as peer, Desk(tmp_path, speed=8, **trunk_at(peer.port)) as desk:
        await until(lambda: desk.status.registered)
        refreshed_at = desk.clock.time() + 16
        await until(lambda: desk.clock.time() > refreshed_at and not desk.status.transactions)


async def test_it_registers_again_when_the_registrar_has_restarted(tmp_path, run_sipp):
    port, accept = free_port(), [expect("REGISTER"), response("200 OK", "Expires: 60", tagged=True)]
    starting = [expect("REGISTER"), response("503 Starting", "Retry-After: 20", tagged=True)]
    async with Desk(tmp_path, speed=30, **trunk_at(port)) as desk:
        async with run_sipp(accept, port=port):
            await until(lambda: desk.status.registered)
        await until(lambda: desk.status.trunk_problem == "no answer")
        async with run_sipp([*starting, *accept], port=port):
            await until(lambda: desk.status.trunk_problem == "503 Starting")
            await until(lambda: desk.status.registered)


async def test_it_backs_off_while_the_registrar_is_down_and_keeps_the_nat_open_afterwards(tmp_path):
    loop, asked_at = asyncio.get_running_loop(), {}
    with udp() as registrar:
        async with Desk(tmp_path, speed=40, **trunk_at(registrar.getsockname()[1])) as desk:
            while len(asked_at) < 6:
                data, source = await loop.sock_recvfrom(registrar, 4096)
                asked_at.setdefault(data, desk.clock.time())
                status = b"200 OK" if len(asked_at) == 6 else b"503 Restarting"
                registrar.sendto(b"SIP/2.0 %s\r\n%s" % (status, data.partition(b"\r\n")[2]), source)
                if len(asked_at) == 3:
                    await until(lambda: desk.status.trunk_problem == "503 Restarting")
            waits_s = [later - at for at, later in itertools.pairwise(asked_at.values())]
            assert all(wait_s >= 2**index for index, wait_s in enumerate(waits_s))
            await until(lambda: desk.status.registered)
            while (data := await loop.sock_recv(registrar, 4096)) in asked_at:
                pass
            assert data == b"\r\n\r\n"


async def test_a_connection_that_has_gone_silent_is_replaced(tmp_path):
    connections = []
    async with await asyncio.start_server(lambda *peer: connections.append(peer), "127.0.0.1") as registrar:
        settings = trunk_at(f"{registrar.sockets[0].getsockname()[1]};transport=tcp")
        async with Desk(tmp_path, speed=200, **settings):
            await until(lambda: len(connections) > 1)
            assert (await connections[0][0].read()).startswith(b"REGISTER")
        for _, writer in connections:
            writer.close()


async def test_the_trunk_is_found_by_srv_and_the_next_server_is_tried(tmp_path, run_sipp, monkeypatch):
    async def serve_dns(sock, *ports):
        data, source = await asyncio.get_running_loop().sock_recvfrom(sock, 512)
        answer = dns.message.make_response(dns.message.from_wire(data))
        records = [f"{priority} 0 {port} localhost." for priority, port in enumerate(ports)]
        answer.answer.append(dns.rrset.from_text("_sip._tcp.trunk.invalid.", 60, "IN", "SRV", *records))
        sock.sendto(answer.to_wire(), source)

    steps = [expect("REGISTER", "^REGISTER sip:trunk.invalid;transport=tcp"), response("200 OK", tagged=True)]
    with udp() as name_server:
        resolver = dns.asyncresolver.Resolver(configure=False)
        resolver.nameservers, resolver.port = ["127.0.0.1"], name_server.getsockname()[1]
        monkeypatch.setattr(dns.asyncresolver, "default_resolver", resolver)
        settings = trunk_at(0, trunk="sip:office@trunk.invalid;transport=tcp")
        async with (
            run_sipp([*steps, expect("REGISTER", "Expires: 0"), steps[1]], "-t", "t1") as peer,
            Desk(tmp_path, **settings) as desk,
        ):
            await serve_dns(name_server, free_port(), peer.port)
            await until(lambda: desk.status.registered)


@contextlib.asynccontextmanager
async def ringing(tmp_path, run_sipp, steps, **more):
    """Gives the desk once the outcome is known."""
    async with (
        run_sipp(steps) as peer,
        Desk(tmp_path, **trunk_at(peer.port, trunk_register=False, **more)) as desk,
    ):
        await desk.sip.ring(desk.chat)
        await until(lambda: desk.status.last_ring != "ringing")
        yield desk
        await peer.process.wait()


async def test_voicemail_hears_only_the_pin_prompt(tmp_path, run_sipp, monkeypatch):
    monkeypatch.setattr(admission, "PIN_DEADLINE_MS", 600)
    steps = [
        expect("INVITE", rf"^INVITE sip:\{OWNER}@", "From: <sip:office@"),
        challenge(401),
        expect("ACK"),
        *verified("INVITE", *ACCOUNT),
        response("183 Progress", body=sdp(), tagged=True),
        response("200 OK", CONTACT, "Record-Route: <sip:far;lr>, <sip:near;lr>", body=sdp(), tagged=True),
        expect("ACK", "CSeq: 2 ACK", "Route: <sip:near;lr>.*Route: <sip:far;lr>"),
        *await_bye("CSeq: 3 BYE"),
    ]
    async with ringing(tmp_path, run_sipp, steps) as desk:
        assert (desk.calls, desk.looked_up, desk.said) == ([], [], [sentences.ASK_FOR_PIN, sentences.GOODBYE])


@pytest.mark.parametrize(
    ("refusal", "outcome"),
    [
        (response("302 Moved", "Contact: <sip:900@[local_ip]:[local_port]>", tagged=True), "302 Moved"),
        (challenge(407, "someone behind the trunk"), "407 Who"),
    ],
    ids=["redirect", "foreign challenge"],
)
async def test_no_redirect_is_followed_and_no_foreign_challenge_answered(
    tmp_path, run_sipp, refusal, outcome
):
    steps = [expect("INVITE"), refusal, expect("ACK"), '<pause milliseconds="300"/>']
    async with ringing(tmp_path, run_sipp, steps) as desk:
        assert desk.status.last_ring == outcome


async def test_a_phone_that_answers_as_we_give_up_gets_a_bye(tmp_path, run_sipp, monkeypatch):
    monkeypatch.setattr("gateway.sip.owner._RING_LIMIT_S", 0.1)
    invited = expect("INVITE").replace(
        "<action>", '<action><ereg regexp=".*" search_in="hdr" header="CSeq:" assign_to="cseq"/>'
    )
    crossing = ANSWER[0].replace("[last_CSeq:]", "CSeq:[$cseq]")
    steps = [
        invited,
        response("180 Ringing", tagged=True),
        expect("CANCEL"),
        response("200 OK"),
        crossing,
        expect("ACK"),
        *await_bye(),
    ]
    async with ringing(tmp_path, run_sipp, steps) as desk:
        assert (desk.status.last_ring, desk.said) == ("no answer", [])


async def test_the_hourly_cap_on_rings_outlasts_a_restart(tmp_path, run_sipp):
    steps = [expect("INVITE"), response("486 Busy", tagged=True), expect("ACK")]
    async with ringing(tmp_path, run_sipp, steps, rings_per_hour=1):
        pass
    async with Desk(tmp_path, **trunk_at(free_port(), trunk_register=False, rings_per_hour=1)) as desk:
        with pytest.raises(SpokenError, match="as often as I may"):
            await desk.sip.ring(desk.chat)
        assert desk.status.transactions == 0


async def test_an_owner_off_the_trunk_is_dialled_directly_and_nobody_else_ever(tmp_path, run_sipp):
    async with (
        run_sipp([expect("INVITE", "^INVITE sip:me@"), *ANSWER, *await_bye()]) as peer,
        Desk(tmp_path, owner=f"sip:me@127.0.0.1:{peer.port}", **DIRECT) as desk,
    ):
        await desk.sip.ring(desk.chat)
        with pytest.raises(SpokenError, match="already"):
            await desk.sip.ring(desk.chat)
        await (await desk.call()).hears()
    async with Desk(tmp_path, **DIRECT) as desk:
        with pytest.raises(SpokenError, match="no number"):
            await desk.sip.ring(desk.chat)


async def test_nothing_else_on_this_machine_is_rung_in_place_of_an_unregistered_softphone(tmp_path):
    with udp() as other:
        async with Desk(tmp_path, owner=f"sip:{USER}@127.0.0.1:{other.getsockname()[1]}", **DIRECT) as desk:
            with pytest.raises(SpokenError):
                await desk.sip.ring(desk.chat)
            assert (desk.status.last_ring, drain(other)) == ("the softphone is not registered", [])


@pytest.mark.parametrize(
    ("algorithm", "expected"),
    [
        ("MD5", "8ca523f5e9506fed4657c9700eebdbec"),
        ("SHA-256", "753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1"),
    ],
)
def test_the_examples_of_rfc_7616(algorithm, expected):
    given = {"username": "Mufasa", "realm": "http-auth@example.org", "uri": "/dir/index.html", "qop": "auth"}
    given |= {
        "nonce": "7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v",
        "nc": "00000001",
        "algorithm": algorithm,
    }
    given |= {"cnonce": "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ"}
    assert proof(given, "Circle of Life", "GET") == expected
