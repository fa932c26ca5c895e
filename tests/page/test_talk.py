import re

from playwright.sync_api import expect

from gateway.chats.turn import State, Turn
from tests.harness.caller import recording
from tests.harness.scoring import resembles
from tests.harness.scripted_model import Answer
from tests.page.desk import eventually
from tests.webrtc.conversation import QUESTION, answer_from_git_log

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
# A reply, and its layout with each block's class.
LAYOUTS = {
    "2 * 3 * 4, *args, a_b_c and **kw": [("paragraph", "2 * 3 * 4, *args, a_b_c and **kw")],
    "**a** and **b**, *c* `*d*`": [("paragraph", "a and b, c *d*")],
    "[the docs](javascript:alert)": [("paragraph", "the docs (javascript:alert)")],
    "# Plan\n1. One\n   more\n- Two": [
        ("heading", "Plan"),
        ("item depth-0", "1.One\nmore"),
        ("item depth-0", "•Two"),
    ],
    "````md\n```\n**x**\n````\nAfter": [("", "md```\n**x**"), ("paragraph", "After")],
    "```py\nstill = writing": [("", "pystill = writing")],
    "a | b\n--|--\n1 \\| 2 | 3": [("table", "a  b1 | 2  3")],
    "```\nrm \u202etxt\n```": [("", "coderm ⟨U+202E⟩txt")],
    "```\na\u2028b\U000e0041\u061c\r\r\nc\n```": [("", "codea⟨U+2028⟩b⟨U+E0041⟩⟨U+061C⟩⟨U+000D⟩\r\nc")],
    "*a " * 20_000: [("paragraph", "*a " * 20_000)],
}


def test_a_typed_question_streams_and_is_read_aloud(desk, tab):
    desk.chat()
    # The marks count code points, and JavaScript does not.
    words = "🙂🙂 It is fine. Nothing else changed."
    desk.model.answers(Answer(tool="read_file", arguments={"path": "retry.py"}), Answer(words, words_per_s=8))
    streaming = "probe.text('[data-state=running] .reply').includes('It is')"
    with tab.open().shows_briefly(streaming, "probe.text('mark').includes('Nothing else changed.')"):
        tab.type("Is it fine?")
    expect(tab.log.locator(".said")).to_have_text("Is it fine?")
    expect(tab.log.locator("summary")).to_have_text("Readretry.py")
    expect(tab.log.locator("mark")).to_have_count(0)
    assert tab.page.evaluate("probe.played.length") == 2

    tab.press("Speaker")
    expect(tab.button("Speaker")).to_have_attribute("aria-pressed", "false")
    desk.model.answers("Quietly.")
    tab.type("Again?")
    expect(tab.page.locator("#announcer")).to_have_text("Quietly.")
    assert tab.page.evaluate("probe.played.length") == 2


def test_a_reply_is_read_to_its_end_when_a_later_turn_ends_and_its_audio_is_gone(desk, tab):
    chat, asked = desk.chat(), []
    desk.model.answers("One is first. Two comes next. Three is last.", "Later.")
    tab.page.route("**/audio/*", lambda request: asked.append(request), times=1)
    with tab.open().shows_briefly("probe.text('mark').includes('Three is last.')"):
        tab.type("Count")
        tab.until("probe.text('mark')")
        desk.ask(chat, "And another thing")
        expect(tab.log.get_by_role("article").last).to_have_attribute("data-state", "done")
        expect(tab.log).to_contain_text("Later.")
        # A reset is sure to take the audio away, as a full store or a restart does.
        desk.http.post(f"/api/chats/{chat}/reset").raise_for_status()
        asked[0].continue_()
    expect(tab.button("Stop reading")).to_have_count(0)
    assert tab.page.evaluate("probe.text('#notice')") == ""
    tab.failures_were_expected()


def test_text_never_becomes_markup_and_code_is_copied_whole(desk, tab):
    chat, diff = desk.chat(), "@@ -1 +1 @@\n-DELAY_S = 1\n+DELAY_S = 2"
    desk.store(
        *(Turn(chat, "Show it", State.DONE, reply=reply) for reply in LAYOUTS),
        Turn(chat, MARKUP, State.DONE, reply=f"{MARKUP} and **more**\n```diff\n{diff}\n```", heard=MARKUP),
    )
    tab.open()
    last = tab.log.get_by_role("article").last
    expect(last.locator(".said")).to_have_text(MARKUP)
    expect(last.locator(".paragraph")).to_have_text(f"{MARKUP}interrupted and more")
    expect(last.locator(".unheard")).to_have_text(["and", "more"])
    expect(last.locator("del, ins")).to_have_text(["-DELAY_S = 1", "+DELAY_S = 2"])
    assert tab.page.locator("#turns :is(img, script, a)").count() == 0
    tab.press("Copy diff")
    assert tab.until("navigator.clipboard.readText()") == diff
    blocks = "all => all.map(reply => [...reply.children].map(block => [block.className, block.textContent]))"
    laid_out = tab.log.locator(".reply").evaluate_all(blocks)[:-1]
    assert [[tuple(block) for block in reply] for reply in laid_out] == list(LAYOUTS.values())


def test_queued_stopped_and_failed_turns_show(desk, tab):
    desk.chat(audio_response=False)
    desk.model.answers(Answer("Slow " * 100, words_per_s=1), Answer("No such key", status=401))
    tab.open().type("First")
    expect(tab.log).to_contain_text("Slow")
    tab.type("Second")
    expect(tab.log.get_by_role("article").last).to_have_text("SecondQueued")
    tab.press("Stop the work")
    expect(tab.log).to_contain_text("Stopped before it finished")
    tab.page.get_by_text("Show why").click()
    expect(tab.page.get_by_text("No such key")).to_be_visible()


def test_approvals_are_tapped(desk, tab):
    desk.chat(edit_mode=True, audio_response=False)
    edit = {"path": "retry.py", "edits": [{"oldText": "2", "newText": "3"}]}
    command = {"command": "touch made"}
    desk.model.answers(Answer(tool="bash", arguments=command), Answer(tool="edit", arguments=edit), "Done.")
    tab.open().type("Change it")
    expect(tab.page.get_by_role("group", name="Run a command")).to_contain_text("touch made")
    expect(tab.button("Allow all edits for this task")).to_have_count(0)
    tab.press("Refuse")
    card = tab.page.get_by_role("group", name="Edit a file")
    expect(card.locator("del, ins")).to_have_text(["-DELAY_S = 2", "+DELAY_S = 3"])
    assert (desk.project("billing") / "retry.py").read_text() == "DELAY_S = 2\n"
    expect(tab.button("Allow all edits for this task")).to_be_visible()
    tab.press("Approve")
    expect(tab.log.locator(".reply")).to_have_text("Done.")
    expect(tab.log.locator(".decided summary")).to_have_text(["Refusedtouch made", "Approvedretry.py"])
    assert (desk.project("billing") / "retry.py").read_text() == "DELAY_S = 3\n"
    assert not (desk.project("billing") / "made").exists()


def recorded_for(tab, seconds):
    expect(tab.page.locator("#hold-advice")).to_contain_text("to send")
    expect(tab.page.locator("#hold-time")).to_have_text(re.compile(f"0:(0[{seconds}-9]|[1-9].)"))


def test_hold_to_talk(desk, browser, tab):
    chat, page = desk.chat(audio_response=False), tab.page
    desk.model.script = answer_from_git_log
    browser.will_say(0.5, recording("last_commit"))
    tab.open().button("Hold to talk").hover()
    expect(tab.button("Hold to talk")).to_be_enabled()

    page.mouse.down()
    recorded_for(tab, 1)
    page.mouse.move(200, 300)
    expect(page.get_by_text("Let go to cancel")).to_be_visible()
    page.mouse.up()
    expect(page.locator("#hold-advice")).to_have_text("Cancelled")
    assert page.evaluate("probe.microphoneIsFree()")

    with tab.shows_briefly("document.querySelector('#hold-hint .meter').dataset.level > 0.3"):
        page.keyboard.down("Space")
    # Twice as long as the question, since the fake microphone falls behind on a busy machine.
    recorded_for(tab, 4)
    page.keyboard.up("Space")
    expect(tab.log).to_contain_text("Double the retry delay")
    assert page.evaluate("probe.microphones.length == 2 && probe.microphoneIsFree()")
    (turn,) = desk.gateway.turns(chat)
    assert resembles(QUESTION, turn["transcript"])


def test_a_recording_that_is_cut_off_is_kept_and_waits(desk, tab):
    chat = desk.chat(audio_response=False)
    tab.open().button("Hold to talk").hover()
    expect(tab.button("Hold to talk")).to_be_enabled()
    tab.page.mouse.down()
    recorded_for(tab, 1)
    tab.page.evaluate("probe.microphones[0].dispatchEvent(new Event('ended'))")
    expect(tab.log).to_contain_text("The recording was cut off")
    tab.page.mouse.up()
    tab.page.reload()
    expect(tab.log).to_contain_text("Recording, 0:0")
    assert desk.gateway.turns(chat) == []
    tab.press("Send it")
    eventually(lambda: desk.gateway.turns(chat))

    tab.button("Hold to talk").press("Enter")
    recorded_for(tab, 1)
    tab.press("Drive mode")
    tab.until("probe.microphoneIsFree()")
    tab.press("Leave drive mode")
    expect(tab.log).to_contain_text("The recording was cut off")

    # The space bar is let go in another window. Its next press is an ordinary one.
    tab.button("Hold to talk").focus()
    tab.page.keyboard.down("Space")
    tab.page.evaluate("dispatchEvent(new Event('blur'))")
    tab.until("probe.microphones.length == 2 && probe.microphoneIsFree()")
    tab.button("Keyboard").press("Space")
    expect(tab.page.get_by_label("Message")).to_be_visible()


def test_a_message_that_meets_a_lost_answer_and_a_shutdown_runs_once(desk, tab):
    chat = desk.chat(audio_response=False)
    tab.open().page.evaluate("""() => {
        const real = fetch;
        window.tries = 0;
        window.fetch = async (path, options) => {
            const response = await real(path, options);
            if (path !== "/api/talk" || ++tries > 2) return response;
            if (tries == 1) throw new TypeError("The answer was lost.");
            return Response.json({ detail: "Orderwire is shutting down." }, { status: 503 });
        };
    }""")
    tab.type("One")
    tab.type("Two")
    tab.until("tries == 4")
    expect(tab.log.locator(".reply")).to_have_count(2)
    expect(tab.log.locator(".said")).to_have_text(["One", "Two"])
    assert len(desk.gateway.turns(chat)) == len(desk.model.prompts) == 2
