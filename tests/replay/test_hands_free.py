"""What a caller can do by voice to running work, and to a terminal's session."""

from gateway.chats.turn import State
from tests.harness.scoring import plain
from tests.replay.calling import RUN_CHECK, after, edit, place_calls, terminal_session, when_quiet


def on_billing(**settings):
    async def prepare(chats):
        chats.for_project("billing").configure(settings)

    return prepare


def test_running_work_is_steered_and_a_refusal_brings_its_reason(player, model, home, billing):
    model.answers(RUN_CHECK, edit("2", "9"), "I left it.")
    caller = [
        "Run the tests.",
        after(3, "Change of plan, skip the slow ones."),
        {"say": "No, use a constant."},
    ]
    says = ["I've passed that on", "Shall I", "Left undone, and I've passed that on", "I left it"]
    call = {"caller": caller, "expect": {"says": says, "never_says": "next in line"}}
    task, *passed_on = place_calls(player, home, on_billing(edit_mode=True), call, command_s=7)
    # Each reaches the model with its very next request, and none is asked again as a turn of its own.
    assert [plain(prompt.question) for prompt in model.prompts] == [
        "run the tests",
        "skip the slow ones",
        "no use a constant",
    ]
    assert [turn.reply for turn in passed_on] == ["Passed on to the running task."] * 2
    assert (task.approvals[-1].decision, task.approvals[-1].by) == ("refused", "voice")
    assert (billing / "retry.py").read_text() == "DELAY_S = 2\n"


def test_cancel_that_stops_running_work_and_the_next_turn_is_answered(player, model, home, billing):
    model.answers(RUN_CHECK, "You are on main.")
    caller = ["Run the tests.", after(3, "Cancel that."), "Which branch am I on?"]
    call = {"caller": caller, "expect": {"says": ["Cancelled", "You are on main"]}}
    task, question = place_calls(player, home, on_billing(edit_mode=True), call, command_s=30)
    assert (task.state, task.owed_until, question.state) == (State.CANCELLED, 0, State.DONE)
    assert not (billing / "tested").exists()


def test_a_terminal_session_is_listed_and_read_out(player, model, home, billing):
    model.answers("The retries give up after two seconds.")
    terminal_session(billing)
    caller = [when_quiet("What is running?"), when_quiet("What did the billing session say?")]
    says = ["Nothing is running", "In billing, Why do retries give up", "give up after two seconds"]
    place_calls(player, home, on_billing(), {"caller": caller, "expect": {"turns": [], "says": says}})


def test_a_fork_that_is_behind_offers_to_catch_up(player, model, home, billing):
    model.answers("It gives up after two seconds.", "I have read it.")
    session = terminal_session(billing)

    async def fork_then_move_on(chats):
        await chats.resume(session).runner.warm()
        session.path.write_text(session.path.read_text().replace("two seconds", "nine seconds"))

    says = ["has moved on in the terminal. Shall I catch up", "Caught up with the terminal"]
    caller = [{"say": "Yes, please.", "delay_s": 1}, "Which branch am I on?"]
    again = {"min_length_s": 4, "expect": {"says": "Orderwire here", "never_says": "moved on"}}
    place_calls(player, home, fork_then_move_on, {"caller": caller, "expect": {"says": says}}, again)
    assert model.prompts[-1].texts("assistant") == ["It gives up after nine seconds."]


def test_a_note_is_saved_in_the_line_test(player, home, billing):
    caller = ["Take a note. The release is late. End note.", when_quiet("Can you hear me?")]
    says = ["this is a line test", "Saved the note, 4 words", "I heard, Can you hear me"]
    place_calls(player, home, on_billing(), {"caller": caller, "expect": {"says": says}})
    assert [plain(note.read_text()) for note in billing.glob("docs/notes/*")] == ["the release is late"]
