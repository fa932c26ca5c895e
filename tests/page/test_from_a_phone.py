"""Calls from another machine."""

import re
import subprocess

import pytest

from gateway.api.network import tls_context
from tests.harness.caller import recording
from tests.harness.speech import greeting
from tests.page.certificate import make_certificate
from tests.page.desk import ADDRESS, PORT, eventually
from tests.page.network import proxy

URL = "https://desk.test"
UNREACHABLE = "10.8.8.1"


@pytest.fixture
def browser(desk, phone_browser):
    yield phone_browser
    desk.connect_phone()


@pytest.fixture
def https_proxy(desk, tmp_path):
    with proxy(desk.machine.listen(ADDRESS, 443), desk.connect, tls_context(*make_certificate(tmp_path))):
        yield


@pytest.fixture
def behind_a_firewall(desk):
    """Media listens where the phone has no way to."""
    desk.machine.ip(f"addr replace {UNREACHABLE}/32 dev lo")
    # A firewall drops packets in silence, and so does a neighbour that is not there.
    desk.phone.ip(f"neigh replace {UNREACHABLE} lladdr 02:00:00:00:00:01 dev lan")
    return f'VOICE_PUBLIC_URL = "{URL}"\nVOICE_MEDIA_ADDRESS = "{UNREACHABLE}"\n'


def scan(tab, printed):
    url, fragment = re.search(r"(https://\S+)/#(pair=\S+)", printed).groups()
    return tab.open(url, fragment)


def converse(browser, tab):
    """Gives the route that the audio took, both ways."""
    tab.listen()
    tab.call()
    tab.hears(greeting())
    browser.say(tab, recording("last_commit"))
    tab.shows_the_question()
    return tab.page.evaluate("probe.route()")


def test_through_a_proxy_that_carries_only_http(desk, https_proxy, browser, tab):
    desk.chat()
    scan(tab, desk.orderwire("phone", "--url", URL, "--media-address", ADDRESS))
    assert converse(browser, tab) == f"direct to {ADDRESS}"


def test_with_a_certificate_from_wifi_through_a_tunnel_to_mobile_data(desk, tab, tmp_path):
    chat, (cert, key) = desk.chat(), make_certificate(tmp_path)
    scan(tab, desk.orderwire("phone", f"--url=https://{ADDRESS}:8443", f"--cert={cert}", f"--key={key}"))
    # The second sentence is long, so that the link goes down within it on a slow machine too.
    second = "Second we paint the walls and the floor and the ceiling of the kitchen and then the stairs."
    desk.model.answers(f"First we look at the garden. {second} Third we mend the window.")
    tab.press("Call")
    tab.state_is("Speaking")
    tab.type("What is the plan?")
    tab.speaks("Second")
    desk.phone.ip("addr flush dev lan")
    tab.state_is("Reconnecting")
    tab.listen()
    desk.connect_phone("10.9.9.3")
    tab.state_is("Speaking")
    tab.state_is("Listening")
    tab.hears(second, "Third we mend the window.")
    assert desk.about(chat)["on_call"] and len(desk.model.prompts) == 1
    tab.failures_were_expected()


def test_relayed_by_coturn(desk, https_proxy, behind_a_firewall, browser, tab, need, tmp_path):
    desk.chat()
    relay = f'VOICE_TURN_URL = "turn:{ADDRESS}"\nVOICE_TURN_USER = "me"\nVOICE_TURN_PASSWORD = "secret"'
    desk.configure(behind_a_firewall + relay)
    options = (
        f"-n --no-stun --no-tls --no-dtls --no-cli --listening-ip={ADDRESS} --relay-ip={ADDRESS} -m 1 -a "
        f"--user=me:secret --realm=desk.test --db={tmp_path}/db --pidfile={tmp_path}/pid "
        f"--log-file={tmp_path}/log --no-stdout-log"
    )
    with subprocess.Popen([*desk.machine.prefix, need("turnserver"), *options.split()]) as coturn:
        try:
            eventually(lambda: desk.machine.listens(3478, ADDRESS))
            assert converse(browser, tab.open(URL)) == f"relayed to {UNREACHABLE}"
        finally:
            coturn.kill()


def test_by_websocket_when_media_cannot_get_through(desk, https_proxy, behind_a_firewall, tab):
    desk.chat()
    desk.configure(behind_a_firewall)
    tab.open(URL).press("Call")
    tab.state_is("Speaking")
    assert tab.page.evaluate("probe.route()") == "websocket"


def test_by_websocket_on_a_machine_with_no_network(desk, browser, tab):
    desk.chat()
    desk.phone.ip("link set lan down")
    with proxy(desk.phone.listen("127.0.0.1", PORT), desk.connect):
        assert converse(browser, tab.open()) == "websocket"
        tab.press("Hang up")
        assert tab.page.evaluate("probe.microphoneIsFree()")
