"""Browsers as devices, and what becomes of their unsent messages."""

import json

import pytest
from playwright.sync_api import expect

from tests.harness.gateway import TOKEN
from tests.page.desk import eventually


def is_signed_in(tab):
    expect(tab.page.get_by_role("heading", name="billing")).to_be_visible()


def new_code(desk):
    return desk.http.post("/api/pairings").json()["code"]


def confirm(tab, name):
    tab.page.get_by_role("dialog").get_by_role("button", name=name).click()


def test_a_lost_phone_is_signed_out_from_the_page_in_mid_call(desk, tab, new_tab):
    chat = desk.chat()
    phone = new_tab(user_agent="Mozilla/5.0 (iPhone) AppleWebKit/605.1.15").open(fragment="")
    phone.page.get_by_label("Code, link or token").fill(new_code(desk).lower().replace("-", ""))
    phone.press("Sign in", "Call")
    phone.state_is("Speaking")

    tab.open().press("Settings")
    rows = tab.page.get_by_role("list", name="Signed-in devices").get_by_role("listitem")
    expect(rows).to_contain_text(["Chrome on LinuxThis device", "Safari on iPhone"])
    tab.press("Remove Safari on iPhone")
    confirm(tab, "Remove")
    expect(rows).to_have_count(1)
    expect(phone.alert).to_contain_text("This device has been signed out")
    phone.until("probe.microphoneIsFree()")
    assert not desk.about(chat)["on_call"]
    phone.failures_were_expected()

    tab.press("Sign out")
    confirm(tab, "Sign out")
    expect(tab.button("Sign in")).to_be_visible()
    eventually(lambda: desk.devices() == [])
    tab.failures_were_expected()


def test_a_browser_that_holds_the_main_token_becomes_one_device_and_no_link_signs_it_out(desk, tab):
    desk.chat()
    # As the first release left every browser.
    tab.open(fragment="").page.evaluate(f"localStorage['orderwire-token'] = '{TOKEN}'")
    tab.page.reload()
    is_signed_in(tab)
    assert TOKEN not in json.dumps(tab.page.context.storage_state())
    (device,) = desk.devices()

    code = new_code(desk)
    for fragment in ("token=an-older-token", "token=é", f"token={TOKEN}", f"pair={code}", f"pair={code}"):
        tab.page.goto("about:blank")
        is_signed_in(tab.open(fragment=fragment))
        assert [each["id"] for each in desk.devices()] == [device["id"]]
    assert desk.http.post("/pair", json={"code": code}).status_code == 403, "The link's code was used up."
    tab.failures_were_expected()


def keep_unsent(tab, text):
    is_signed_in(tab)
    expect(tab.page.get_by_text("Ask about your code")).to_be_visible()
    tab.page.context.route("**/api/**", lambda request: request.abort())
    tab.type(text)
    expect(tab.log).to_contain_text(text)


@pytest.mark.parametrize("how", ["signs out", "is removed while its page is closed"])
def test_a_message_from_before_a_sign_out_waits_for_the_users_word(desk, tab, how):
    chat = desk.chat(audio_response=False)
    keep_unsent(tab.open(), "Drop the table")
    tab.page.reload()
    expect(tab.log).to_contain_text("Drop the table")
    if how == "signs out":
        tab.press("Settings", "Sign out")
        with tab.page.expect_navigation(wait_until="load"):
            confirm(tab, "Sign out")
        expect(tab.button("Sign in")).to_be_visible()
    else:
        tab.page.goto("about:blank")
        desk.http.delete(f"/api/devices/{desk.devices()[0]['id']}").raise_for_status()
    tab.page.context.unroute_all()

    is_signed_in(tab.open())
    # Messages go in order, so the first would have gone by the time that this one has.
    tab.type("Hello")
    expect(tab.log).to_contain_text("scripted answer")
    assert [turn["transcript"] for turn in desk.gateway.turns(chat)] == ["Hello"]
    expect(tab.log).to_contain_text("Not sent. This device was signed out meanwhile.")
    tab.press("Send it")
    eventually(lambda: desk.gateway.turns(chat)[-1]["transcript"] == "Drop the table")
    tab.failures_were_expected()


@pytest.mark.parametrize("told", [True, False], ids=["an open tab", "a frozen tab"])
def test_a_message_discarded_in_one_tab_is_sent_by_no_other(desk, tab, new_tab, told):
    chat = desk.chat(audio_response=False)
    keep_unsent(tab.open(), "Drop the table")
    other = new_tab(beside=tab)
    if not told:
        other.page.add_init_script("window.BroadcastChannel = class { postMessage() {} }")
    expect(other.open(fragment="").log).to_contain_text("Drop the table")
    tab.press("Discard")
    expect(tab.log).not_to_contain_text("Drop the table")
    eventually(lambda: "Drop the table" not in json.dumps(tab.page.context.storage_state(indexed_db=True)))
    expect(other.log).not_to_contain_text("Drop the table")
    tab.page.context.unroute_all()
    other.type("Hello")
    expect(other.log).to_contain_text("scripted answer")
    assert [turn["transcript"] for turn in desk.gateway.turns(chat)] == ["Hello"]
    tab.failures_were_expected(), other.failures_were_expected()
