import os
import re
import time

from playwright.sync_api import expect

from gateway.chats.turn import State, Turn
from tests.harness.gateway import TOKEN
from tests.page.desk import LOCAL, eventually

WIDE = {"width": 1280, "height": 800}


def test_chats_are_made_found_reset_and_deleted(desk, new_tab):
    desk.project("billing"), desk.project("shop")
    tab = new_tab(viewport=WIDE).open()
    page, rows = tab.page, tab.page.get_by_role("list", name="Chats").get_by_role("listitem")
    assert page.url == f"{LOCAL}/"
    expect(page.get_by_text("No chats yet")).to_be_visible()
    tab.press("New chat", "shop", "New chat")
    page.get_by_label("Search projects").fill("BILL")
    expect(page.get_by_role("list", name="Projects")).to_have_text("billing")
    tab.press("billing")
    expect(page.locator("[aria-current=true]")).to_have_text(f"billingnow{desk.project('billing')}")
    page.get_by_label("Search chats").fill("sho")
    expect(rows).to_have_text([re.compile("^shop")])
    page.get_by_label("Search chats").clear()

    tab.press("Speaker")
    tab.type("Remember the number seven")
    expect(tab.log).to_contain_text("scripted answer")
    tab.press("Reset or delete billing", "Reset chat", "Reset")
    expect(tab.log).to_contain_text("starts afresh")
    tab.type("Which number?")
    eventually(lambda: len(desk.model.prompts) == 2)
    assert "seven" not in str(desk.model.prompts[-1].texts("user"))

    tab.press("Reset or delete shop", "Delete chat", "Cancel")
    expect(rows).to_have_count(2)
    tab.press("Reset or delete shop", "Delete chat", "Delete")
    expect(rows).to_have_count(1)
    assert [chat["name"] for chat in desk.http.get("/api/chats").json()["chats"]] == ["billing"]


def test_a_terminal_session_is_resumed_and_caught_up_with(desk, tab):
    session = desk.terminal_session("shop", "Move the cart", age_s=7200)
    tab.open().press("Chats")
    listed = tab.page.get_by_role("list", name="Terminal sessions").get_by_role("button")
    expect(listed).to_have_text(f"shoppi · 2h agoMove the cart{desk.project('shop')}")
    listed.click()
    expect(tab.page.locator("#talk-about")).to_have_text("Move the cart")
    tab.press("Chats")
    listed.filter(has_text="Has a chat").click()
    expect(tab.page.locator("#talk-about")).to_have_text("Move the cart")
    expect(tab.button("Catch up")).to_be_hidden()

    # Opening the chat goes back in the history, which would abort a reload that overtook it.
    tab.until("history.state === null")
    os.utime(session, (time.time(),) * 2)
    tab.page.reload()
    tab.press("Catch up")
    tab.page.get_by_role("dialog").get_by_role("button", name="Catch up").click()
    expect(tab.page.get_by_text("has moved on")).to_be_hidden()
    (chat,) = desk.http.get("/api/chats").json()["chats"]
    assert not desk.about(chat["id"])["behind"]

    tab.press("Settings", "Copy code")
    assert tab.until("navigator.clipboard.readText()").startswith(f"cd {desk.project('shop')} && ")
    tab.page.go_back()
    expect(tab.button("Call")).to_be_visible()


def test_a_long_chat_opens_at_its_end_and_goes_back_by_pages(desk, tab):
    chat = desk.chat()
    desk.store(*(Turn(chat, f"Question {number}.", State.DONE, reply="Yes.") for number in range(50)))
    desk.chat("later")
    tab.open(fragment=f"chat={chat}&token={TOKEN}")
    expect(tab.page.get_by_text("Question 49.")).to_be_in_viewport()
    expect(tab.log.get_by_role("article")).to_have_count(30)
    tab.press("Show earlier turns")
    expect(tab.log.locator(".said")).to_have_text([f"Question {number}." for number in range(50)])
    expect(tab.page.get_by_text("Question 20.")).to_be_in_viewport()
    expect(tab.button("Show earlier turns")).to_be_hidden()
    tab.press("Go to the latest turn")
    expect(tab.page.get_by_text("Question 49.")).to_be_in_viewport()
