import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect
from websockets.sync.client import connect

from tests.harness.caller import recording
from tests.harness.gateway import TOKEN
from tests.harness.speech import greeting
from tests.page.browser import SPEAKING
from tests.page.desk import eventually
from tests.push_to_talk import launcher
from tests.webrtc.conversation import ANSWER, answer_from_git_log

LONG = "The first part is about the retry loop. " + "The rest goes on for a long time. " * 40
DROPPED, BACK = "784,587,392", "392,587,784"


def test_a_first_call(desk, browser, tab):
    desk.project("billing")
    desk.model.script = answer_from_git_log
    tab.open().listen()
    tab.call()
    assert tab.page.evaluate("probe.route()") == "direct to 127.0.0.1"
    tab.hears(greeting())
    loud = "document.querySelector('#call-line .meter').dataset.level > 0.3"
    with tab.shows_briefly(loud, "probe.text('mark').includes('Double')"):
        browser.say(tab, recording("last_commit"))
    tab.shows_the_question()
    tab.state_is("Listening")
    tab.hears(ANSWER)

    desk.model.answers(LONG)
    tab.type("Say more")
    tab.speaks("The rest goes on")
    expect(tab.log.locator("mark")).to_be_in_viewport(timeout=5000)
    tab.press("Interrupt")
    expect(tab.log.locator(".cut")).to_be_visible()
    tab.state_is("Listening")
    assert tab.page.evaluate("probe.played") == [], "The call is the only voice."

    tab.press("Mute")
    tab.state_is("Muted")
    assert not tab.page.evaluate("probe.peers[0].getSenders()[0].track.enabled")
    tab.press("Hang up")
    expect(tab.button("Call")).to_be_focused()
    assert tab.page.evaluate("probe.microphoneIsFree() && document.querySelector('#now-playing').paused")
    eventually(lambda: not desk.http.get("/api/chats").json()["chats"][0]["on_call"])


def test_the_newer_tab_takes_over_and_the_older_is_told(desk, tab, new_tab):
    desk.chat()
    tab.open().press("Call")
    tab.state_is("Speaking")
    newer = new_tab().open()
    expect(newer.page.get_by_text("On the line elsewhere")).to_be_visible()
    newer.press("Call")
    expect(tab.alert).to_contain_text("Another call has taken over")
    assert tab.page.evaluate("probe.microphoneIsFree() && probe.peers.length == 1")

    tab.type("Who speaks this?")
    newer.speaks("scripted answer")
    newer.state_is("Listening")
    assert tab.page.evaluate("probe.played") == []


@pytest.mark.parametrize("lacking", ["nothing", "RTCPeerConnection"])
def test_a_redial_gives_way_to_a_call_that_it_had_not_heard_of(desk, tab, lacking):
    chat = desk.chat()
    tab.page.add_init_script(f"delete window.{lacking}")
    tab.page.route("**/events", lambda request: request.abort())
    tab.open().press("Call")
    tab.state_is("Listening")
    url = f"ws://localhost/api/calls/socket?chat={chat}&rate=16000"
    protocols = ["orderwire", f"token.{TOKEN.encode().hex()}"]
    with connect(url, sock=desk.connect(), subprotocols=protocols, max_queue=None):
        expect(tab.alert).to_contain_text("Another call has taken over")
        assert tab.page.evaluate("probe.microphoneIsFree()") and desk.about(chat)["on_call"]
    tab.failures_were_expected()


def test_drive_mode_and_its_buttons(desk, tab):
    chat, page = desk.chat(), tab.page
    desk.model.answers(LONG)
    page.add_init_script("""window.locks = 0;
        navigator.wakeLock.request = async () => (locks++, { release: () => locks-- });""")
    tab.open().press("Drive mode")
    box = tab.button("Call").bounding_box()
    assert box["width"] * box["height"] > 0.7 * 390 * 800
    tab.until("locks == 1")
    tab.press("Call")
    tab.state_is("Speaking")
    desk.ask(chat, "Tell me all")
    tab.speaks("The first part")
    tab.until("!document.querySelector('#now-playing').paused")
    page.evaluate("probe.buttons.nexttrack()")
    tab.state_is("Listening")
    page.evaluate("probe.buttons.pause()")
    tab.state_is("Muted")
    tab.press("Unmute")
    tab.state_is("Listening")
    page.evaluate("probe.buttons.hangup()")
    tab.until("probe.microphoneIsFree() && !probe.buttons.pause")
    tab.press("Leave drive mode")
    tab.until("locks == 0")


def test_a_dead_microphone_is_taken_again_or_said_aloud(desk, browser, tab):
    desk.chat()
    tab.open().press("Call")
    tab.state_is("Speaking")
    # Taking the permission away ends the track, as a car does that takes the microphone.
    tab.page.context.grant_permissions([])
    tab.page.context.clear_permissions()
    tab.state_is("No microphone")
    assert "microphone has stopped" in tab.until("probe.spoken[0]")

    browser.will_say(2, recording("last_commit"))
    tab.page.context.grant_permissions(["microphone"])
    tab.shows_the_question()
    assert tab.page.evaluate("probe.peers.length") == 1


def test_it_redials_after_the_gateway_restarts(desk, tab):
    chat = desk.chat()
    desk.chat("later")
    desk.model.answers(LONG)
    tab.open(fragment=f"chat={chat}&token=test-token").press("Call")
    tab.state_is("Speaking")
    tab.type("Tell me all")
    tab.speaks("The first part")
    desk.stop()
    tab.state_is("Reconnecting")
    assert tab.page.evaluate("probe.notes.join()").startswith(DROPPED)
    desk.start()
    tab.state_is("Speaking")
    assert tab.page.evaluate("probe.notes.join()").endswith(BACK)
    tab.speaks("The ")
    assert desk.about(chat)["on_call"]
    tab.failures_were_expected()


def test_a_turn_made_over_sip_appears_live(desk, tab, need, tmp_path, pytestconfig):
    need("baresip")
    desk.chat()
    tab.open()
    command = [*desk.machine.prefix, sys.executable, "-m", "tests.page.softphone", tmp_path / "baresip"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=pytestconfig.rootpath):
        expect(tab.page.get_by_text("On the line elsewhere")).to_be_visible()
        tab.speaks("scripted answer")
        tab.shows_the_question()
    expect(tab.page.get_by_text("On the line elsewhere")).to_be_hidden()
    assert tab.page.evaluate("probe.played") == []


@pytest.fixture
def say_command(desk, browser, tab, voice):
    """Says it through the microphone. Whisper is given a clean copy: see `launcher.CLEAN_SPEECH`."""
    desk.stop()
    desk.start(*launcher.COMMAND)
    clean_speech = desk.home / launcher.CLEAN_SPEECH

    def say(text):
        np.save(clean_speech, audio := voice.say(text))
        browser.say(tab, audio)

    yield say
    clean_speech.unlink(missing_ok=True)
    desk.stop()


def test_the_page_follows_a_call_that_is_switched_and_hung_up_by_voice(desk, tab, say_command):
    desk.project("garden")
    desk.chat()
    # As when the one packet that closes the line is lost.
    tab.page.add_init_script("RTCDtlsTransport.prototype.addEventListener = () => {}")
    tab.open().call()
    with tab.shows_briefly(f"document.title.includes('garden') && {SPEAKING}"):
        say_command("Switch to garden.")
    expect(tab.page.get_by_role("heading", name="garden")).to_be_visible()
    tab.state_is("Listening")
    say_command("Please hang up.")
    expect(tab.button("Call")).to_be_visible()
    assert tab.page.evaluate("probe.microphoneIsFree() && probe.peers.length == 1")
