"""One gesture does one thing, whatever comes to lie under the finger meanwhile."""

import pytest
from playwright.sync_api import expect

from tests.harness.scripted_model import Answer
from tests.page.desk import eventually


@pytest.fixture
def tab(new_tab):
    """The page's clock moves only when the test moves it, so a busy machine cannot part a double tap."""
    tab = new_tab(has_touch=True)
    tab.page.clock.install(time=0)
    return tab


class Finger:
    """It comes down where it is told to, and unlike Playwright's click it does not look first."""

    def __init__(self, tab):
        self._page = tab.page

    def __enter__(self):
        self._page.clock.pause_at(self._page.evaluate("Date.now()") / 1000 + 2)
        return self

    def __exit__(self, *_):
        self._page.clock.resume()

    def wait(self, ms=250):
        self._page.clock.run_for(ms)

    def tap(self, control, times=1, by="touch"):
        box = control.bounding_box()
        for slip_px in range(0, 4 * times, 4):
            point = box["x"] + box["width"] / 2 + slip_px, box["y"] + box["height"] / 2
            (self._page.touchscreen.tap if by == "touch" else self._page.mouse.click)(*point)
            self.wait()


def decisions(desk, chat):
    return [approval["decision"] for approval in desk.gateway.turns(chat)[-1]["approvals"]]


def test_a_card_takes_no_tap_before_it_can_have_been_read(desk, tab):
    chat = desk.chat(edit_mode=True, audio_response=False)
    writes = (Answer(tool="write", arguments={"path": f"{name}.py", "content": "x = 1\n"}) for name in "abc")
    desk.model.answers(*writes, "Done.")
    desk.ask(chat, "Write them")
    tab.open()

    def shows(name):
        tab.page.clock.run_for(20)
        return tab.page.get_by_role("group", name="Write a file").filter(has_text=name).is_visible()

    expect(tab.button("Refuse")).to_be_enabled()
    with Finger(tab) as finger:
        finger.tap(tab.button("Refuse"))
        eventually(lambda: shows("b.py"))
        finger.tap(tab.button("Allow all edits for this task"))
        finger.tap(tab.button("Approve"), by="mouse")
    tab.press("Refuse")
    expect(tab.page.get_by_role("group", name="Write a file")).to_contain_text("c.py")
    tab.press("Approve")
    expect(tab.log.locator(".reply")).to_have_text("Done.")
    assert decisions(desk, chat) == ["refused", "refused", "approved"]
    assert [file.name for file in desk.project("billing").glob("?.py")] == ["c.py"]


def test_a_call_is_not_undone_by_the_gesture_that_placed_it(desk, tab):
    desk.chat()
    keyboard, hang_up = tab.page.keyboard, tab.button("Hang up")
    tab.open()
    for by in ("touch", "mouse"):
        with Finger(tab) as finger:
            finger.tap(tab.button("Call"), times=3, by=by)
            assert hang_up.is_visible()
            finger.wait(500)
            finger.tap(hang_up, times=2, by=by)
            assert tab.button("Call").is_visible()
    assert tab.until("probe.microphones.length == 2 && probe.microphoneIsFree()")

    with Finger(tab) as finger:
        tab.button("Call").focus()
        for key in ("Enter", "Enter", "Space"):
            keyboard.press(key)
            finger.wait()
        assert hang_up.is_visible()
        finger.wait(500)
        for _ in range(2):
            keyboard.down("Enter")
            finger.wait(1000)
        keyboard.up("Enter")
        assert tab.button("Call").is_visible(), "A key that is held down presses once."

    tab.press("Call", "Hang up")
    assert tab.until("probe.microphones.length == 4 && probe.microphoneIsFree()")


def test_drive_mode_and_a_headset_take_a_double_press_as_one(desk, tab):
    desk.chat()
    target = tab.page.locator("#drive-target")
    tab.open().press("Drive mode")
    with Finger(tab) as finger:
        finger.tap(target, times=2)
        assert target.get_attribute("aria-label") in ("Mute", "Interrupt")
    tab.state_is("Speaking")
    tab.state_is("Listening")
    with Finger(tab) as finger:
        finger.tap(target, times=2)
        assert target.get_attribute("aria-label") == "Unmute"
        for action in ("play", "pause"):
            tab.page.evaluate(f"probe.buttons.{action}()")
            finger.wait()
        assert target.get_attribute("aria-label") == "Mute"


def test_a_double_tap_neither_answers_a_question_nor_flips_a_switch_back(desk, tab):
    chat, dialog = desk.chat(), tab.page.get_by_role("dialog")
    tab.open().press("Chats", "Reset or delete billing")
    with Finger(tab) as finger:
        box = tab.button("Delete chat").bounding_box()
        finger.tap(tab.button("Delete chat"))
        expect(dialog).to_contain_text("Delete billing?")
        assert tab.button("Delete").bounding_box() == box, "The second tap would land on it."
        finger.tap(tab.button("Delete"))
        assert dialog.is_visible()
    tab.press("Cancel", "Back", "Settings")
    with Finger(tab) as finger:
        finger.tap(tab.page.get_by_label("Edit mode"), times=2)
        assert tab.page.get_by_label("Edit mode").is_checked()
    eventually(lambda: desk.about(chat)["settings"]["edit_mode"])
