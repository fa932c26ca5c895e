"""Walks through every screen and state, and has axe-core look at each.

With PAGE_PICTURES set to a folder, it also saves each there: at 390 and 1,280 pixels, light and dark.
"""

import hashlib
import itertools
import os
import shutil
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from gateway.agents.agent import ToolUsed
from gateway.agents.pi.install import NPM
from gateway.base.folders import cached
from gateway.chats.turn import Approval, State, Turn
from tests.harness.scripted_model import Answer
from tests.page.desk import eventually

HERE = Path(__file__).parent
PICTURES = os.environ.get("PAGE_PICTURES")
LOOKS = list(itertools.product([390, 1280], ["light", "dark"]))
FINDINGS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))"""
TOO_WIDE = """[...document.querySelectorAll("header, footer, .scroll, .controls, .controls button, .sheet")]
    .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.id || box.className)"""

EXPLANATION = """It doubles the wait after each failed charge, in `retry.py`:

```python
for attempt in range(MAX_TRIES):
    if charge(invoice):
        return
    sleep(DELAY_S * 2**attempt)
```

There is **no upper limit**, so the tenth try waits seventeen minutes."""
SURVEY = """## Where it is used

| Caller | Tries |
| --- | --- |
| `invoices.py` | 10 |
| `refunds.py` | 3 |

1. Invoices retry overnight.
2. Refunds give up early.
   - They alert support instead.

> A comment says that the bank asked for this."""
LONG = (
    "The limit belongs in the retry loop. Every caller then gets it. " + "Nothing else has to change. " * 30
)


@pytest.fixture(scope="module")
def axe():
    def install(folder):
        for name in ("package.json", "package-lock.json"):
            shutil.copy(HERE / name, folder)
        subprocess.run(
            [*NPM, "ci", "--ignore-scripts", "--no-audit", "--loglevel=error"], cwd=folder, check=True
        )

    pins = hashlib.sha256((HERE / "package-lock.json").read_bytes()).hexdigest()[:12]
    return cached(f"axe-{pins}", install) / "node_modules/axe-core/axe.min.js"


@pytest.fixture
def look(tab, axe):
    page, turns = tab.page, itertools.cycle(["light", "dark"])

    def look(name, wide=False):
        """A narrow screen is the harder one, so only some are checked wide."""
        if not page.evaluate("Boolean(window.axe)"):
            page.evaluate(axe.read_text())
        screen = page.evaluate("document.body.dataset.screen")
        for width, scheme in LOOKS[::-1] if PICTURES else [(1280 if wide else 390, next(turns))]:
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            if PICTURES:
                page.screenshot(path=f"{PICTURES}/{name}-{width}-{scheme}.png")
            assert page.evaluate(FINDINGS) + page.evaluate(TOO_WIDE) == [], (name, width, scheme)
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.body.dataset.screen") == screen

    return look


def test_the_first_run(desk, tab, look):
    desk.project("billing")
    tab.open(fragment="")
    look("sign-in")
    tab.open()
    expect(tab.log).to_contain_text("A phone line to your code", use_inner_text=True)
    look("welcome", wide=True)
    tab.press("Chats")
    look("no-chats")
    tab.press("New chat")
    expect(tab.button("billing")).to_be_visible()
    look("new-chat")
    tab.press("billing")
    expect(tab.page.get_by_text("Ask about your code")).to_be_visible()
    look("no-turns")
    tab.page.context.clear_permissions()
    tab.press("Call")
    expect(tab.alert).to_contain_text("The microphone is blocked. Allow it")
    expect(tab.button("Call")).to_be_focused()
    look("blocked")


def test_every_kind_of_turn(desk, tab, look):
    chat = desk.chat()
    steps = [ToolUsed("grep_search", "retry"), ToolUsed("read_file", "billing/invoices.py")]
    failure = "The model's provider says that we are sending too much."
    unmade = Approval("1", "edit", "retry.py", None, "-DELAY_S = 2\n+DELAY_S = 3", True, "approved", "page")
    unmade = replace(unmade, failure="The disk is full.")
    desk.store(
        Turn(chat, "Who calls it?", State.DONE, reply=SURVEY, tools=steps, audio_degraded=True),
        Turn(chat, "And then delete the", State.UNFINISHED),
        Turn(chat, "Raise the delay.", State.DONE, reply="I could not save it.", approvals=[unmade]),
        Turn(chat, "Is that safe?", State.FAILED, reply=failure, detail="429 rate_limit_error"),
        Turn(
            chat,
            "Why?",
            State.DONE,
            reply="The bank bills each try. So it waits.",
            heard="The bank bills each try.",
        ),
    )
    tab.open()
    expect(tab.log.locator(".decided summary")).to_have_text("Not maderetry.pyThe disk is full.")
    tab.page.get_by_text("Show why").click()
    look("turns", wide=True)
    tab.page.get_by_text("2 steps").click()
    tab.log.evaluate("log => log.scrollTo(0, 0)")
    look("markdown")
    tab.button("Hold to talk").hover()
    tab.page.mouse.down()
    expect(tab.page.get_by_text("Slide away")).to_be_visible()
    look("holding")
    tab.page.keyboard.press("Escape")
    tab.page.mouse.up()
    tab.page.context.set_offline(True)
    tab.type("Cap it at a minute")
    expect(tab.log).to_contain_text("Kept.")
    look("offline")
    tab.failures_were_expected()


def test_work_chats_and_settings(desk, tab, look):
    desk.configure('VOICE_PUBLIC_URL = "https://desk.test"')
    desk.chat("storefront")
    desk.terminal_session("infra", "Why does the nightly backup time out?", age_s=90_000)
    session = desk.terminal_session("storefront", "Move the cart to the new checkout API", age_s=5400)
    desk.http.post(f"/api/sessions/{session.stem.partition('_')[2]}/resume")
    chat = desk.chat(edit_mode=True)
    edit = {
        "path": "retry.py",
        "edits": [{"oldText": "DELAY_S = 2", "newText": "DELAY_S = 2\nMAX_DELAY_S = 60"}],
    }
    desk.model.answers(
        Answer(tool="read_file", arguments={"path": "retry.py"}), Answer(tool="edit", arguments=edit)
    )
    desk.ask(chat, "Cap the delay at a minute.")
    desk.ask(chat, "Then run the tests.")
    tab.open()
    expect(tab.button("Approve")).to_be_enabled()
    look("approval")
    tab.press("Chats")
    expect(tab.page.get_by_text("nightly backup")).to_be_visible()
    look("chats")
    tab.press("Reset or delete billing", "Delete chat")
    look("delete")
    desk.http.post("/api/devices", headers={"User-Agent": "Mozilla/5.0 (iPhone) AppleWebKit/605.1.15"})
    tab.press("Cancel", "Back", "Settings")
    expect(tab.button("Remove Safari on iPhone")).to_be_attached()
    expect(tab.page.get_by_label("Model")).to_contain_text("m1")
    look("settings", wide=True)
    tab.button("Sign a phone in").scroll_into_view_if_needed()
    look("settings-end")
    tab.press("Sign a phone in")
    expect(tab.page.get_by_role("img", name="QR code")).to_be_visible()
    look("pairing")


def test_a_call_and_drive_mode(desk, tab, look):
    chat = desk.chat(edit_mode=True)
    desk.chat("storefront")
    desk.terminal_session("infra", "Why does the nightly backup time out?", age_s=90_000)
    desk.terminal_session("storefront", "Move the cart to the new checkout API", age_s=5400)
    steps = [ToolUsed("read_file", "retry.py")]
    desk.store(Turn(chat, "How does the retry loop work?", State.DONE, reply=EXPLANATION, tools=steps))
    tab.open(fragment=f"chat={chat}&token=test-token").press("Drive mode")
    look("drive-idle")
    tab.call()
    look("drive-listening", wide=True)
    tab.press("Mute")
    look("drive-muted")
    tab.press("Unmute")
    place = tab.button("Mute").bounding_box()
    tab.page.context.grant_permissions([])
    tab.page.context.clear_permissions()
    tab.state_is("No microphone")
    assert tab.button("Mute").bounding_box() == place, "No banner moves the target."
    look("drive-no-microphone")
    tab.page.context.grant_permissions(["microphone"])
    tab.state_is("Listening")
    tab.press("Leave drive mode")
    look("listening")
    asked = []
    command = Answer(tool="bash", arguments={"command": "ls"})
    desk.model.script = lambda prompt: (
        LONG if prompt.tool_result else eventually(lambda: asked, 100) and command
    )
    desk.ask(chat, "Where should a limit go?")
    tab.state_is("Thinking")
    look("thinking")
    tab.press("Drive mode")
    look("drive-thinking")
    asked.append(True)
    tab.state_is("Needs approval")
    look("drive-approval")
    tab.press("Leave drive mode", "Refuse")
    expect(tab.page.locator("mark")).to_be_visible()
    look("speaking")
    tab.press("Drive mode")
    look("drive-speaking")
    desk.gateway.process.send_signal(signal.SIGSTOP)
    try:
        tab.state_is("Reconnecting")
        look("drive-reconnecting")
        tab.press("Leave drive mode")
        look("reconnecting")
    finally:
        desk.gateway.process.send_signal(signal.SIGCONT)
