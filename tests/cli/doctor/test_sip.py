import asyncio
import re
import socket

from gateway.base.settings import Settings
from gateway.cli.client import Client
from gateway.cli.doctor.checks import check_sip
from tests.harness.gateway import TOKEN, Gateway
from tests.harness.waiting import until
from tests.sip.phone import PIN, SOFTPHONE


def findings(home, variables):
    given = {name.lower(): value for name, value in variables.items()}
    settings = Settings(voice_state_dir=home / "state", voice_auth_token=TOKEN, **given)
    return [str(finding) for finding in check_sip(settings, Client(settings))]


def test_a_sip_port_that_is_taken(home):
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        variables = SOFTPHONE | {"VOICE_SIP_LISTEN": f"udp:127.0.0.1:{taken.getsockname()[1]}"}
        assert re.match("FAIL +SIP .*in use.*VOICE_SIP_LISTEN", *findings(home, variables))
    assert re.match("ok +SIP .*free", *findings(home, variables))


async def test_the_running_gateways_registration_is_reported(home, model):
    with socket.socket(type=socket.SOCK_DGRAM) as trunk:
        trunk.bind(("127.0.0.1", 0))
        trunk.settimeout(30)
        variables = {
            "VOICE_SIP_LISTEN": "udp:127.0.0.1:0",
            "VOICE_SIP_TRUNK": f"sip:office@127.0.0.1:{trunk.getsockname()[1]}",
            "VOICE_SIP_TRUNK_PASSWORD": "trunk-secret",
            "VOICE_SIP_PIN": PIN,
        }
        with Gateway(home, **variables):
            request, sender = await asyncio.to_thread(trunk.recvfrom, 65536)
            listening, registration = findings(home, variables)
            assert re.match(r"ok +SIP +Listening on udp:127.0.0.1:\d+", listening)
            assert re.match("FAIL +SIP trunk +Not registered.*VOICE_SIP_TRUNK", registration)
            trunk.sendto(b"SIP/2.0 200 OK\r\n" + request.partition(b"\r\n")[2], sender)
            await until(lambda: re.match("ok +SIP trunk +Registered", findings(home, variables)[1]))
