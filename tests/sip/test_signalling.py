"""SIPp calls the SIP service as a trunk does."""

import asyncio

import psutil
import pytest

from signaling.line import Outage
from tests.harness.waiting import until
from tests.sip.desk import DIRECT, TRUNK, Desk
from tests.sip.ports import drain, free_port, udp
from tests.sip.sipp import (
    AUTHENTICATION,
    CONTACT,
    WAIT,
    await_bye,
    bye,
    expect,
    invite,
    key_in,
    refused,
    request,
    response,
    sdp,
)


def sockets():
    return len(psutil.Process().net_connections("udp"))


async def test_a_retransmitted_invite_makes_one_call(tmp_path, run_sipp):
    first = request("INVITE", 1, body=sdp(), new=True, repeat=False)
    pause = '<pause milliseconds="200"/>'
    steps = [first, pause, first, pause, expect(200), request("ACK", 1), *key_in(), WAIT, *bye()]
    async with Desk(tmp_path, **TRUNK) as desk:
        before = sockets()
        async with run_sipp(steps, "-pause_msg_ign", to=desk.port) as peer:
            await (await desk.call()).hears()
            assert (desk.status.dialogs, sockets()) == (1, before + 2)
            peer.nudge()
        await desk.is_clear()
        assert (len(desk.calls), sockets()) == (1, before)


async def test_a_cancel_that_crosses_the_200_leaves_nothing(tmp_path, run_sipp, monkeypatch):
    # A fast clock would also repeat the 200 within milliseconds, and SIPp would take it for the BYE's.
    monkeypatch.setattr("signaling.sip.transactions.TIMEOUT_S", 2)
    steps = [
        request("INVITE", 1, body=sdp(), new=True),
        expect(200),
        request("CANCEL", 1, new=True, branch=1),
        expect(200, "CSeq: 1 CANCEL"),
        request("ACK", 1),
        *bye(),
    ]
    async with Desk(tmp_path, **TRUNK) as desk:
        before = sockets()
        async with run_sipp(steps, to=desk.port):
            pass
        await until(lambda: not desk.status.dialogs and not desk.status.transactions)
        assert (desk.calls, sockets()) == ([], before)


async def test_an_answer_that_is_never_acknowledged_ends_in_bye_and_no_call(tmp_path, run_sipp):
    steps = [request("INVITE", 1, body=sdp(), new=True), expect(200), *await_bye()]
    async with Desk(tmp_path, speed=30, **TRUNK) as desk:
        before = sockets()
        async with run_sipp(steps, to=desk.port):
            pass
        await desk.is_clear()
        assert (desk.calls, desk.said, sockets()) == ([], [], before)


async def test_hold_resume_and_a_new_media_address(tmp_path, run_sipp):
    steps = [
        *invite(1),
        *key_in(),
        WAIT,
        *invite(20, body=sdp("sendonly"), wanted=["a=recvonly"]),
        WAIT,
        *invite(21, wanted=["a=sendrecv"]),
        WAIT,
        *invite(22, body=sdp(host="0.0.0.0"), wanted=["a=recvonly"]),
        # SIPp echoes on this port too.
        request("UPDATE", 23, body=sdp(port="[media_port+2]", formats="8")),
        expect(200, "PCMA", "a=sendrecv"),
        *invite(24, body=sdp(port="[media_port+2]", formats="8")),
        *key_in("#", 25),
        *await_bye(),
    ]
    async with Desk(tmp_path, **TRUNK) as desk, run_sipp(steps, to=desk.port) as peer:
        call = await desk.call()
        await call.hears()
        peer.nudge()
        await until(lambda: not any(frame.any() for frame in call.frames[-15:]))
        peer.nudge()
        await call.hears()
        assert max(signal.lasted_ms for signal in call.signals if isinstance(signal, Outage)) >= 300
        peer.nudge()
        await until(lambda: call.keys == "#")
        await asyncio.sleep(0.3)
        await call.hears()
        call.end()


async def test_a_late_offer_two_proxies_and_media_from_another_host(tmp_path, run_sipp):
    routes = ["Record-Route: <sip:[local_ip]:[local_port];lr;ftag=a+b>", "Record-Route: <sip:edge2;lr=on>"]
    steps = [
        request("INVITE", 1, *routes, new=True),
        expect(200, "opus/48000/2.*G722/8000.*PCMU/8000.*PCMA/8000", r"ftag=a\+b>.*<sip:edge2;lr=on>"),
        request("ACK", 1, body=sdp(formats="9")),
        *key_in(),
        *await_bye("^BYE sip:sipp@", r"Route: <sip:127[^>]*ftag=a\+b>.*Route: <sip:edge2;lr=on>"),
    ]
    async with Desk(tmp_path, **TRUNK) as desk, run_sipp(steps, "-mi", "127.0.0.2", to=desk.port):
        await (await desk.call()).hears()
        desk.calls[0].end()


@pytest.mark.parametrize("host", ["127.0.0.3", "192.168.77.1"])
async def test_past_a_proxy_that_steps_aside_bye_goes_to_the_contact_if_it_may(tmp_path, run_sipp, host):
    with udp("127.0.0.3") as caller:
        contact = f"Contact: <sip:caller@{host}:{caller.getsockname()[1]}>"
        relayed = [
            step.replace(CONTACT, contact) for step in invite(1, "Via: SIP/2.0/UDP 127.0.0.3;branch=1")
        ]
        steps = [*relayed, *key_in(), *await_bye() * (host != "127.0.0.3")]
        async with Desk(tmp_path, **TRUNK) as desk, run_sipp(steps, to=desk.port):
            (await desk.call()).end()
            if host == "127.0.0.3":
                await until(lambda: any(data.startswith(b"BYE sip:caller@") for data in drain(caller)))


async def test_a_private_address_in_the_sdp_is_not_where_the_media_goes(tmp_path, run_sipp):
    steps = [*invite(1, body=sdp(host="192.168.77.1")), *key_in(), *await_bye()]
    async with Desk(tmp_path, **TRUNK) as desk, run_sipp(steps, to=desk.port):
        await (await desk.call()).hears()
        desk.calls[0].end()


@pytest.mark.parametrize("method", ["UPDATE", "INVITE"])
async def test_the_session_is_refreshed_by_whoever_agreed_to(tmp_path, run_sipp, method):
    timer = ["Supported: timer", f"Allow: {method}, ACK, BYE"]
    theirs = "Session-Expires: 90;refresher=uas"
    steps = [
        *refused(422, *timer, "Session-Expires: 30", wanted=["Min-SE: 90"]),
        request("INVITE", 2, *timer, theirs, body=sdp(), new=True),
        expect(200, theirs, "Require: timer"),
        request("ACK", 2),
        expect(method, "Session-Expires: 90;refresher=uac"),
        # From here on it is for SIPp to refresh, and it never does.
        response("200 OK", CONTACT, theirs, body=sdp() if method == "INVITE" else ""),
        *[expect("ACK")] * (method == "INVITE"),
        *await_bye(),
    ]
    async with Desk(tmp_path, speed=45, **TRUNK) as desk, run_sipp(steps, to=desk.port, timeout_s=20):
        pass


async def test_pings_are_answered_and_the_rest_is_refused(tmp_path, run_sipp):
    def alone(method, sequence, status, *headers):
        return [request(method, sequence, *headers, new=True), expect(status)]

    video = sdp().replace("m=audio", "m=video")
    steps = [
        request("OPTIONS", 1, new=True),
        expect(200, "Allow: INVITE", never="REFER"),
        *alone("SUBSCRIBE", 2, 405),
        *alone("DANCE", 3, 501),
        *alone("BYE", 4, 481),
        *alone("CANCEL", 5, 481),
        *alone("REGISTER", 6, 403),
        *refused(488, body=sdp(formats="18"), sequence=7),
        *refused(488, body=video, sequence=8),
        *refused(415, "Content-Type: text/plain", body="hello", sequence=9),
        *refused(420, "Require: 100rel", wanted=["Unsupported: 100rel"], sequence=10),
        request("INVITE", 11, body=f"{video}\nm=audio [media_port] RTP/AVP 0", new=True),
        expect(200, "m=video 0 .*m=audio [1-9]"),
        request("ACK", 11),
        request("OPTIONS", 12),
        expect(200),
        request("REFER", 13, "Refer-To: <sip:900@127.0.0.1>"),
        expect(405),
        request("INFO", 5),
        expect(500),
        *bye(),
    ]
    async with Desk(tmp_path, **TRUNK) as desk, run_sipp(steps, to=desk.port):
        pass


@pytest.mark.parametrize("transport", ["udp", "tcp"])
async def test_a_direct_caller_proves_the_password_and_a_full_gateway_is_busy(tmp_path, run_sipp, transport):
    def steps(status):
        return [*refused(401), request("INVITE", 2, AUTHENTICATION, body=sdp(), new=True), expect(status)]

    kind = ("-t", f"{transport[0]}1")
    async with (
        Desk(tmp_path, max_calls=1, listen=f"{transport}:127.0.0.1:0", **DIRECT) as desk,
        run_sipp([*steps(200), request("ACK", 2), *await_bye()], *kind, to=desk.port),
    ):
        await (await desk.call()).hears()
        async with run_sipp([*steps(486), request("ACK", 2, branch=2)], *kind, "-s", "garden", to=desk.port):
            pass
        desk.calls[0].end()


@pytest.mark.parametrize(
    ("settings", "status"), [(DIRECT, 401), (TRUNK | {"trunk_addresses": "127.0.0.9"}, 403)]
)
async def test_a_stranger_gets_no_audio_and_costs_no_state(tmp_path, run_sipp, settings, status):
    async with Desk(tmp_path, **settings) as desk:
        async with run_sipp(refused(status), to=desk.port):
            pass
        assert (desk.calls, desk.said, desk.looked_up, desk.status.transactions) == ([], [], [], 0)


async def test_a_call_without_media_times_out(tmp_path, run_sipp):
    steps = [*invite(1, body=sdp(port=free_port())), *key_in(), *await_bye()]
    async with Desk(tmp_path, media_timeout=2, **TRUNK) as desk, run_sipp(steps, to=desk.port):
        call = await desk.call()
        await until(lambda: call.over)
    assert call.signals == [Outage(2000)]


async def test_stopping_sends_bye_to_a_caller_who_is_still_at_the_pin(tmp_path, run_sipp):
    async with Desk(tmp_path, **TRUNK) as desk, run_sipp([*invite(1), *await_bye()], to=desk.port):
        await until(lambda: desk.said)
        await desk.__aexit__()
