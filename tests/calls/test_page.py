"""The page in Chromium, with a file as its microphone."""

import contextlib
import os
import subprocess
import sys
import wave

import numpy as np
import psutil
import pytest
from playwright.async_api import async_playwright, expect

from gateway.chats.store import State, Store, Turn
from signaling.line import RATE
from signaling.media.pcm import silence, to_int16
from tests.calls.conversation import ANSWER, answer_from_git_log
from tests.harness.caller import recording
from tests.harness.gateway import TOKEN, Gateway
from tests.harness.scoring import plain, word_errors

# Keeps the microphone's stream, and records what the page plays.
TAP = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wish) => (window.microphone = await open(wish));
window.heard = [];
window.tap = () => {
  const context = new AudioContext({ sampleRate: 16000 });
  const node = (window.node = context.createScriptProcessor(8192, 1, 1));
  node.onaudioprocess = (event) => heard.push(...event.inputBuffer.getChannelData(0));
  context.createMediaStreamSource(document.querySelector("audio").srcObject).connect(node);
  node.connect(context.destination);
};
"""


@pytest.fixture
def chromium(need):
    return need("chromium", "chromium-browser", "google-chrome")


@pytest.fixture
async def page(chromium, tmp_path):
    with wave.open(str(tmp_path / "microphone.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(to_int16(np.concatenate([silence(4 * RATE), recording("last_commit")])).tobytes())
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={tmp_path / 'microphone.wav'}%noloop",
    ]
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=flags)
        yield await browser.new_page(viewport={"width": 390, "height": 760})
        await browser.close()


NETWORKS = {
    "none": "ip link set lo up",
    "lan": "ip link set lo up && ip link add lan type veth peer name far && ip link set far up"
    " && ip addr add 10.9.9.2/24 dev lan && ip link set lan up && ip route add default dev lan",
}


@pytest.fixture
def ran_in_own_network(request, need, network):
    """Chromium uses every interface, so on Linux the test runs again in a network namespace."""
    if sys.platform != "linux" or "OWN_NETWORK" in os.environ:
        return False
    need("ip")
    unshare = [need("unshare"), "--net", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("needs unshare to be allowed to make a network namespace")
    again = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--no-skips",
        "-p",
        "no:cacheprovider",
        request.node.nodeid,
    ]
    command = [*unshare, "sh", "-c", f'{NETWORKS[network]} && exec "$@"', "sh", *again]
    subprocess.run(command, cwd=request.config.rootpath, env=os.environ | {"OWN_NETWORK": "1"}, check=True)
    return True


@pytest.mark.parametrize("network", NETWORKS)
async def test_a_call_from_the_page(chromium, whisper, voice, ran_in_own_network, home, model, page, network):
    if ran_in_own_network:
        return
    model.script = answer_from_git_log
    (home / "projects/api").mkdir()
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    await page.add_init_script(TAP)
    with Gateway(home) as gateway:
        await page.goto(f"{gateway.url}/#token={TOKEN}")
        await page.get_by_label("Project").select_option("billing")
        assert page.url == f"{gateway.url}/"
        await page.get_by_role("button", name="Call", exact=True).click()
        await expect(page.get_by_role("status")).to_contain_text("On the line", timeout=15_000)
        await page.evaluate("tap()")
        await expect(page.get_by_role("log")).to_contain_text("changed in the last", timeout=20_000)
        await expect(page.get_by_role("log")).to_contain_text("Double the retry delay")
        await page.wait_for_timeout(5000)
        assert not await page.evaluate("document.querySelector('audio').paused")
        heard = whisper.transcribe(np.array(await page.evaluate("heard"), np.float32))
        # The tap may have missed some of the greeting.
        assert word_errors([ANSWER], [plain(heard).rpartition("billing")[2]]) < 0.3
        udp = psutil.Process(gateway.process.pid).net_connections("udp")
        assert len(udp) == {"none": 0, "lan": 1}[network], "WebRTC is used wherever it can be"

        await page.get_by_role("button", name="Hang up").click()
        await expect(page.get_by_role("button", name="Call", exact=True)).to_be_visible()
        assert await page.evaluate("microphone.getTracks()[0].readyState") == "ended"
        assert faults == []

        await page.get_by_role("button", name="Call", exact=True).click()
        await expect(page.get_by_role("status")).to_contain_text("On the line", timeout=15_000)
    await expect(page.get_by_role("status")).to_have_text("The call has ended.")


async def test_a_wrong_token_is_explained_and_text_stays_text(home, model, page):
    markup = "<img src=x onerror=alert(1)>"
    with contextlib.closing(Store(home / "orderwire.db")) as store:
        chat = store.default_chat("billing", home / "projects/billing")
        store.save(Turn(chat.id, markup, State.DONE, reply=f"{markup} and more", heard=markup))
    with Gateway(home, VOICE_STATE_DIR=str(home)) as gateway:
        await page.goto(f"{gateway.url}/#token=wrong")
        await expect(page.get_by_role("alert")).to_contain_text("Open the link")
        await page.goto(f"{gateway.url}/#token={TOKEN}")
        await expect(page.locator(".caller")).to_have_text(markup)
        await expect(page.locator(".unheard")).to_have_text("and more")
        assert await page.locator("main img").count() == 0
