"""Firefox by WebDriver BiDi, and WebKit by WebDriver. Playwright drives only its own builds of them."""

import contextlib
import itertools
import json
import os
import signal
import socket
import subprocess

import httpx
from websockets.sync.client import connect

from tests.harness.gateway import TOKEN
from tests.page.browser import PROBES
from tests.page.desk import ADDRESS, LOCAL, eventually
from tests.page.network import proxy

DRIVER_PORT = 4444
FIREFOX_PREFERENCES = {
    # Its stand-in microphone plays a tone, and takes no file.
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "media.autoplay.default": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "dom.ipc.processPrelaunch.enabled": False,
}
STATE = "document.querySelector('#call-state').textContent"
SOUND_BOTH_WAYS = """probe.peers.at(-1).getStats().then((stats) => {
    const of = (type) => [...stats.values()].find((entry) => entry.type === type);
    return of("inbound-rtp")?.totalAudioEnergy > 0.001 && of("outbound-rtp")?.packetsSent > 50;
})"""
TURNS = "document.querySelector('#turns').innerText"
TYPE = "message.value = 'Are you there?', composer.requestSubmit()"


@contextlib.contextmanager
def running(desk, home, *command):
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home), "XDG_CONFIG_HOME": str(home)}
    with subprocess.Popen(
        [*desk.machine.prefix, *command], env=environment, start_new_session=True
    ) as process:
        try:
            eventually(lambda: desk.machine.listens(DRIVER_PORT), 90)
            yield
        finally:
            os.killpg(process.pid, signal.SIGTERM)


class Firefox:
    def __init__(self, channel):
        self._channel, self._ids, self.errors = channel, itertools.count(), []
        self.command("session.new", capabilities={})
        self.command("session.subscribe", events=["log.entryAdded"])
        self.command("script.addPreloadScript", functionDeclaration=f"() => {{{PROBES.read_text()}}}")
        self.tab = self.command("browsingContext.create", type="tab")["context"]

    def command(self, method, **params):
        self._channel.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._channel.recv(90)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def run(self, expression):
        options = {"target": {"context": self.tab}, "awaitPromise": True, "userActivation": True}
        outcome = self.command("script.evaluate", expression=expression, **options)
        assert outcome["type"] == "success", outcome
        return outcome["result"].get("value")


def test_calls_in_firefox(desk, need, tmp_path):
    desk.chat()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(to)});" for name, to in FIREFOX_PREFERENCES.items())
    (tmp_path / "user.js").write_text("\n".join(lines))
    options = ["--headless", "--profile", tmp_path, f"--remote-debugging-port={DRIVER_PORT}"]
    with (
        running(desk, tmp_path, need("firefox-esr", "firefox"), *options),
        connect(f"ws://127.0.0.1:{DRIVER_PORT}/session", sock=desk.machine.connect(DRIVER_PORT)) as channel,
    ):
        firefox = Firefox(channel)
        firefox.command(
            "browsingContext.navigate", context=firefox.tab, url=f"{LOCAL}/#token={TOKEN}", wait="complete"
        )
        eventually(lambda: firefox.run("document.title") == "billing · Orderwire")
        # Firefox pairs nothing with a loopback address, so with no other it takes the WebSocket.
        for config, route in {"": "websocket", f'VOICE_MEDIA_ADDRESS = "{ADDRESS}"': "direct"}.items():
            desk.configure(config)
            firefox.run("document.querySelector('#call').click()")
            eventually(lambda: firefox.run(STATE) == "Speaking")
            assert firefox.run("probe.route()").startswith(route)
            if route == "direct":
                eventually(lambda: firefox.run(SOUND_BOTH_WAYS))
            firefox.run("document.querySelector('#hang-up').click()")
        assert firefox.run("probe.microphoneIsFree()")
        assert firefox.errors == []


def test_the_page_in_webkit(desk, need, tmp_path):
    desk.chat(audio_response=False)
    driver = [need("xvfb-run"), "--auto-servernum", need("WebKitWebDriver"), f"--port={DRIVER_PORT}"]
    with (
        running(desk, tmp_path, *driver),
        proxy(socket.create_server(("127.0.0.1", 0)), lambda: desk.machine.connect(DRIVER_PORT)) as port,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/session", trust_env=False, timeout=90) as http,
    ):

        def post(path, **body):
            answer = http.post(f"http://127.0.0.1:{port}/session{path}", json=body)
            assert answer.is_success, answer.text
            return answer.json()["value"]

        session = post("", capabilities={})["sessionId"]

        def run(expression):
            return post(f"/{session}/execute/sync", script=f"return {expression}", args=[])

        post(f"/{session}/url", url=f"{LOCAL}/#token={TOKEN}")
        eventually(lambda: run("document.title") == "billing · Orderwire")
        run("window.errors = [], onerror = onunhandledrejection = (e) => errors.push(`${e.reason ?? e}`), 0")
        run(TYPE)
        eventually(lambda: "scripted answer" in run(TURNS))
        run("document.querySelector('[data-go=settings]').click()")
        eventually(lambda: "m1" in run("document.querySelector('#model').textContent"))
        assert run("document.querySelector('#model').offsetWidth") > 100
        assert run("errors") == []
        http.delete(f"/{session}")
