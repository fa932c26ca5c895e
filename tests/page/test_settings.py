from playwright.sync_api import expect

from tests.harness.repos import git
from tests.page.desk import eventually


def test_each_setting_is_saved(desk, tab):
    chat, field = desk.chat(), lambda label: tab.page.get_by_label(label, exact=True)
    git(desk.project("billing"), "remote", "add", "origin", str(desk.home / "remote"))
    tab.open().press("Settings")
    expect(field("Model")).to_contain_text("m1")
    field("Model").select_option("scripted/m1")
    field("Thinking").select_option("Low")
    field("Voice").select_option("en_US-john-medium")
    for label, value in {"Speaking rate": "1.5", "Patience": "2", "Cue volume": "0.5"}.items():
        field(label).fill(value)
    field("Notes branch").fill("voice")
    field("Save path").fill("../outside")
    field("Save path").press("Tab")
    expect(field("Save path")).to_have_attribute("aria-invalid", "true")
    expect(field("Save path")).to_have_value("../outside")
    tab.failures_were_expected()
    field("Save path").fill("notes")
    for label in ("Edit mode", "Spoken replies", "Auto-commit", "Auto-push", "Add AGENTS.md"):
        field(label).click()
    wanted = {
        "model": "scripted/m1",
        "thinking": "low",
        "voice": "en_US-john-medium",
        "speaking_rate": 1.5,
        "patience": 2,
        "cue_volume": 0.5,
        "auto_commit_branch": "voice",
        "save_path": "notes",
        "edit_mode": True,
        "audio_response": False,
        "auto_commit": True,
        "auto_push": True,
        "create_agents_md": True,
    }
    eventually(lambda: wanted.items() <= desk.about(chat)["settings"].items())

    tab.press("Preview the voice")
    tab.until("probe.played.length == 1")
    field("Microphone").select_option("Fake Audio Input 2")
    late, previewing = [], tab.page.locator("#preview[aria-busy]")
    expect(previewing).to_have_count(0)
    tab.page.route("**/voices/preview", lambda request: late.append(request))
    tab.press("Preview the voice", "Back", "Call")
    assert tab.until("probe.microphones[0]?.label") == "Fake Audio Input 2"
    late[0].continue_()
    expect(previewing).to_have_count(0)
    assert tab.page.evaluate("probe.played.length") == 1, "A late sample does not talk over the call."


def test_switching_auto_commit_off_shows_and_leaves_auto_push_off(desk, tab):
    git(desk.project("billing"), "remote", "add", "origin", str(desk.home / "remote"))
    chat, commit, push = desk.chat(auto_push=True), *map(tab.page.get_by_label, ("Auto-commit", "Auto-push"))
    tab.open().press("Settings")
    expect(commit).to_be_checked()
    expect(push).to_be_checked()
    commit.click()
    expect(push).not_to_be_checked()
    expect(push).to_have_accessible_description("Turn on auto-commit first.")
    settings = desk.about(chat)["settings"]
    assert (settings["auto_commit"], settings["auto_push"]) == (False, False)


def test_commit_and_push_say_why_not(desk, tab):
    (desk.home / "projects/plain").mkdir()
    chat = desk.chat("plain")
    tab.open().press("Settings")
    for label, reason in {"Auto-commit": "why_not_commit", "Auto-push": "why_not_push"}.items():
        expect(tab.page.get_by_label(label)).to_be_disabled()
        expect(tab.page.get_by_label(label)).to_have_accessible_description(desk.about(chat)[reason])


def test_a_code_signs_one_device_in(desk, tab, new_tab):
    desk.chat()
    tab.open().press("Settings", "Sign a phone in")
    expect(tab.page.get_by_text("cannot reach this computer yet")).to_be_visible()
    code = tab.page.locator("#pairing-code").inner_text()

    installed = new_tab().open(fragment="")
    installed.page.get_by_label("Code, link or token").fill(code.lower())
    installed.press("Sign in")
    expect(installed.page.get_by_role("heading", name="billing")).to_be_visible()

    late = new_tab().open(fragment=f"pair={code}")
    expect(late.alert).to_contain_text("wrong, used or expired")
    late.failures_were_expected()

    installed.press("Settings", "Sign out")
    installed.page.get_by_role("dialog").get_by_role("button", name="Sign out").click()
    expect(installed.button("Sign in")).to_be_visible()
    installed.page.reload()
    expect(installed.button("Sign in")).to_be_visible()
