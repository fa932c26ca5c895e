"""Who gets in, and the limits on guessing."""

import contextlib

import pytest
from pydantic import ValidationError

from gateway.base.errors import StartError
from gateway.base.settings import SipSettings
from gateway.language.en import sip as sentences
from gateway.sip import admission
from signaling.network import Network
from signaling.sip.core import MAX_HALF_OPEN
from tests.harness.waiting import until
from tests.sip.desk import DIRECT, TRUNK, Desk
from tests.sip.phone import PIN, Phone, authorization
from tests.sip.ports import free_port, udp


@pytest.fixture
async def phone():
    async with contextlib.AsyncExitStack() as opened:

        def new(desk, **options):
            opened.push_async_callback((made := Phone(desk.port, **options)).vanish)
            opened.enter_context(made.signalling), opened.enter_context(made.media)
            return made

        yield new


async def test_a_proof_works_once_and_only_from_the_address_that_was_challenged(tmp_path, phone):
    async with Desk(tmp_path, **DIRECT) as desk:
        owner, beside, afar = phone(desk), phone(desk), phone(desk, host="127.0.0.7")
        challenge = await owner.ask(owner.invitation("billing"))
        proof, next_proof = (authorization(challenge, "INVITE", owner.uri, count=count) for count in (1, 2))
        assert (await owner.ask(owner.invitation("billing", proof))).startswith("SIP/2.0 200")
        assert (await beside.ask(beside.invitation("billing", proof))).startswith("SIP/2.0 401")
        assert (await afar.ask(afar.invitation("billing", next_proof))).startswith("SIP/2.0 401")
        assert (await beside.ask(beside.invitation("billing", next_proof))).startswith("SIP/2.0 200")


async def test_guessing_the_password_shuts_out_only_that_address_and_only_for_a_while(tmp_path, phone):
    async with Desk(tmp_path, **DIRECT) as desk:
        guesser = phone(desk, host="127.0.0.7")
        for guess in range(admission.WRONG_PASSWORDS):
            assert await guesser.call("billing", str(guess)) == 403
        assert await guesser.call("billing") == 403
        assert await phone(desk).call("billing") == 200
        desk.clock.skipped_s = admission.WRONG_PASSWORDS_WITHIN_S
        assert await guesser.call("billing") == 200


async def test_a_request_in_a_call_from_another_address_must_prove_itself(tmp_path, phone):
    async with Desk(tmp_path, **DIRECT) as desk:
        owner = phone(desk)
        await owner.call("billing")
        call, elsewhere = await desk.call(), phone(desk, host="127.0.0.7")
        key = ("Content-Type: application/dtmf\r\n", "1")
        challenge = await elsewhere.ask(owner.request("INFO", *key))
        assert challenge.startswith("SIP/2.0 401")
        await elsewhere.ask(owner.request("INFO", authorization(challenge, "INFO", owner.uri) + key[0], "2"))
        await until(lambda: call.keys)
        assert call.keys == "2"


async def test_no_chat_is_touched_before_the_pin_which_works_during_the_prompt(tmp_path, phone):
    async with Desk(tmp_path, **TRUNK) as desk:
        caller = phone(desk)
        await caller.call("garden")
        caller.press("999999")
        await until(lambda: sentences.WRONG_PIN in desk.said)
        assert desk.looked_up == []
        caller.press(f"12*{PIN}#")
        call = await desk.call()
        assert (call.chat.id, call.keys) == ("garden", "")


async def test_the_name_that_was_dialled_comes_before_a_project_named_like_our_account(tmp_path, phone):
    async with Desk(tmp_path, trunk=f"sip:server@127.0.0.1:{free_port()}", **TRUNK) as desk:
        caller = phone(desk)
        invitation = caller.invitation
        caller.invitation = lambda name: invitation(name).replace(f"INVITE sip:{name}", "INVITE sip:server")
        await caller.call("garden")
        caller.press(PIN)
        assert (await desk.call()).chat.id == "garden"


async def test_wrong_pins_are_limited_across_calls_and_restarts_but_spare_a_known_caller(
    tmp_path, phone, monkeypatch, caplog
):
    async with Desk(tmp_path, **TRUNK) as desk:
        await (owner := phone(desk, caller="+15550100")).call("billing")
        owner.press(PIN)
        await desk.call()
        guessers = [phone(desk, caller=f"+1555020{index}") for index in range(admission.MAX_WAITING)]
        for guesser in guessers:
            assert await guesser.call("billing") == 200
        assert await phone(desk, caller="+15550300").call("billing") == 486
        assert await phone(desk, caller="+15550100").call("billing") == 200
        for guesser in guessers[:3]:
            guesser.press("111111222222333333" + PIN)
        await until(lambda: all(guesser.hung_up for guesser in guessers[:3]))
        guessers[3].press("444444" + PIN)
        await until(lambda: guessers[3].hung_up)
        assert (len(desk.calls), desk.said[-1]) == (1, sentences.TOO_MANY_WRONG_PINS)
    async with Desk(tmp_path, **TRUNK) as desk:
        assert await phone(desk, caller="+15550300").call("billing") == 480
        assert await phone(desk, caller="+1-555-0100").call("billing") == 200
        monkeypatch.setattr("gateway.sip.admission._HOUR_S", 0)
        assert await phone(desk, caller="+15550300").call("billing") == 200
    assert not any(digits in caplog.text + (tmp_path / "sip.json").read_text() for digits in (PIN, "111111"))


async def test_the_allow_list_narrows_and_a_caller_without_the_pin_runs_out_of_time(
    tmp_path, phone, monkeypatch
):
    monkeypatch.setattr(admission, "PIN_DEADLINE_MS", 600)
    async with Desk(tmp_path, callers="+1 (555) 0100, desk", **TRUNK) as desk:
        assert await phone(desk, caller="+15550199").call("billing") == 403
        listed = phone(desk, caller="15550100")
        assert await listed.call("billing") == 200
        await until(lambda: listed.hung_up)
        assert (desk.calls, desk.said) == ([], [sentences.ASK_FOR_PIN, sentences.GOODBYE])


async def test_half_open_calls_and_media_ports_are_limited(tmp_path, phone):
    async def status(desk):
        caller = phone(desk)
        proof = authorization(await caller.ask(caller.invitation("billing")), "INVITE", caller.uri)
        return await caller.ask(caller.invitation("billing", proof))

    async with Desk(tmp_path, **DIRECT) as desk:
        assert [(await status(desk))[8:11] for _ in range(MAX_HALF_OPEN + 1)] == ["200"] * MAX_HALF_OPEN + [
            "486"
        ]
    first = free_port()
    async with Desk(tmp_path, network=Network([], ports=range(first - 1, first + 3)), **DIRECT) as desk:
        assert f"m=audio {first} " in await status(desk)
        assert "No media port" in await status(desk)


async def test_a_port_in_use_stops_the_start(tmp_path):
    with udp() as taken, pytest.raises(StartError, match=r"VOICE_SIP_LISTEN: .*udp:127.* in use"):
        Desk(tmp_path, listen=f"udp:127.0.0.1:{taken.getsockname()[1]}", **DIRECT)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({}, "nobody could get in"),
        ({"user": "me"}, "set both"),
        ({"trunk": "sip:a@trunk.invalid"}, "VOICE_SIP_PIN"),
        (TRUNK | {"pin": "12345"}, "six digits"),
        (TRUNK | {"trunk": "sip:a:secret@trunk.invalid"}, "no password"),
        (TRUNK | {"trunk": "sip:trunk.invalid", "trunk_password": "x"}, "needs the account"),
        (TRUNK | {"trunk": "sip:a@trunk.invalid", "listen": "tcp:127.0.0.1:0"}, "uses UDP"),
        (TRUNK | {"trunk_addresses": "trunk.invalid"}, "IP addresses"),
        (DIRECT | {"listen": "udp:localhost:5060"}, "Write it like"),
        (DIRECT | {"owner": "+1 555 0100"}, "needs VOICE_SIP_TRUNK"),
        (DIRECT | {"owner": "sip:me@host\r\nRoute: <sip:x>"}, "Write it like"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, advice):
    given = {"listen": "udp:127.0.0.1:0"} | settings
    with pytest.raises(ValidationError, match=advice):
        SipSettings(**{f"voice_sip_{name}": value for name, value in given.items()})
