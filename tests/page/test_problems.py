"""What can go wrong before a word is said. Each message tells the user what to do."""

import shutil
import sys

from playwright.sync_api import expect

from gateway.base.folders import WEB
from tests.harness.gateway import TOKEN
from tests.page.browser import Tab
from tests.page.desk import ADDRESS, PORT
from tests.page.network import proxy

# Chromium's stand-in devices cannot be named from outside.
AS_LOOPBACK = """
for (const kind of [MediaStreamTrack, MediaDeviceInfo]) {
  const { get } = Object.getOwnPropertyDescriptor(kind.prototype, "label");
  function label() {
    return get.call(this).replace(/Fake (Default Audio Input|Audio Input 1)/, "BlackHole 2ch");
  }
  Object.defineProperty(kind.prototype, "label", { get: label });
}"""
# As a browser does that plays only within a tap.
NO_AUTOPLAY = """
const play = HTMLMediaElement.prototype.play;
HTMLMediaElement.prototype.play = function () {
  if (window.event?.type === "click") return play.call(this);
  return Promise.reject(new DOMException("", "NotAllowedError"));
};"""


def test_a_wrong_token(desk, tab):
    desk.chat()
    tab.open(fragment="token=wrong")
    expect(tab.alert).to_contain_text("The token is wrong. Open the link")
    tab.failures_were_expected()
    tab.open(fragment=f"token={TOKEN}")
    expect(tab.page.get_by_role("heading", name="billing")).to_be_visible()


def test_a_loopback_device_is_refused_by_name(desk, tab):
    desk.chat()
    tab.page.add_init_script(AS_LOOPBACK)
    tab.open().press("Call")
    expect(tab.alert).to_contain_text("“BlackHole 2ch” records this computer's own sound")
    expect(tab.alert.locator(".choices button")).to_have_text(["Fake Audio Input 2"])
    assert tab.page.evaluate("probe.microphoneIsFree() && !probe.peers.length")
    tab.press("Fake Audio Input 2")
    tab.state_is("Speaking")
    assert tab.page.evaluate("probe.microphones.at(-1).label") == "Fake Audio Input 2"


def test_blocked_sound_is_a_tap_away(desk, tab):
    desk.chat()
    tab.page.add_init_script(NO_AUTOPLAY)
    tab.open().press("Call")
    expect(tab.alert).to_contain_text("blocked the sound")
    tab.press("Turn on sound")
    tab.until("!document.querySelector('#earpiece').paused")
    tab.press("Hang up")
    expect(tab.page.locator("#talk-about")).to_have_text("With pi")
    tab.type("Say something")
    tab.press("Turn on sound")
    tab.until("probe.played.length == 1")


def test_plain_http_from_another_machine(desk, phone_browser):
    desk.chat(audio_response=False)
    with proxy(desk.machine.listen(ADDRESS, PORT), desk.connect), phone_browser.profile() as profile:
        tab = Tab(profile.new_page()).open(f"http://{ADDRESS}:{PORT}")
        expect(tab.alert).to_contain_text("only over HTTPS")
        tab.press("Dismiss", "Call")
        expect(tab.alert).to_contain_text("Run “orderwire phone”")
        tab.type("Does typing work?")
        expect(tab.log).to_contain_text("scripted answer")
        assert tab.errors == []


def test_the_installed_page_outlasts_a_stop_and_becomes_the_new_one(desk, new_tab, tmp_path):
    tab = new_tab(service_workers="allow")
    chat, page = desk.chat(audio_response=False), tab.page
    tab.open().until("navigator.serviceWorker.controller?.state == 'activated'")
    devtools = page.context.new_cdp_session(page)
    faults = devtools.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {fault["errorId"] for fault in faults} <= {"in-incognito"}
    old_caches = page.evaluate("caches.keys()")

    desk.stop()
    page.reload()
    expect(tab.alert).to_contain_text("does not answer. Check that it is running")
    tab.type("Keep this")
    page.get_by_label("Message").fill("And this draft")
    expect(tab.log).to_contain_text("Kept.")
    page.reload()
    expect(tab.log).to_contain_text("Keep this")

    upgraded = shutil.copytree(WEB, tmp_path / "web")
    with (upgraded / "drive.js").open("a") as module:
        module.write("document.body.dataset.release = 'new';")
    serve = "from gateway.base import folders as b; b.WEB = type(b.WEB)(%r); import gateway.__main__"
    # Later tests keep this gateway, since its page differs only by that mark.
    desk.start(sys.executable, "-c", serve % str(upgraded))
    expect(page.locator("body")).to_have_attribute("data-release", "new")
    expect(tab.log).to_contain_text("scripted answer")
    expect(page.get_by_label("Message")).to_have_value("And this draft")
    assert [turn["transcript"] for turn in desk.gateway.turns(chat)] == ["Keep this"]
    assert tab.until(f"caches.keys().then(all => all.length == 1 && all[0] != {old_caches[0]!r})")
    tab.failures_were_expected()
