"""A whole drive with no glance at the phone: two calls in a car, on audio time, with the real pi."""

from tests.harness.repos import make_repo
from tests.harness.scoring import plain
from tests.replay.calling import RUN_CHECK, after, edit, place_calls, terminal_session, when_quiet

CAR = {
    "codec": "opus",
    "echo": {"gain": 0.3, "delay_ms": 250, "room": "synthetic:car"},
    "noise": {"play": "synthetic:road", "level_dbfs": -40},
}


def script(prompt):
    if "retries" in prompt.question:
        return "The retries give up after two seconds."
    if "summary" in prompt.question:
        return f"In short: {' '.join(prompt.texts('assistant'))}"
    steps = [
        RUN_CHECK,
        edit("2", "9"),
        edit("2", "3"),
        RUN_CHECK,
        "The delay is now three seconds, and the tests pass.",
    ]
    return steps[sum(message["role"] == "tool" for message in prompt.body["messages"])]


FIRST = {
    "line": CAR,
    "caller": [
        when_quiet("Resume the one about retries."),
        when_quiet("Give me a short summary."),
        when_quiet("Raise the delay and run the tests."),
        after(7, "What is the status?"),
        after(7, "Take a note."),
        after(3, "The release is late."),
        # In this voice, Whisper writes it exactly as it does "read the logs and note".
        after(4, "We need more time. End note."),
        # The default voice's lone "Yes." is an "S" to both Whisper models, so the question would come again.
        after(5, "Yes.") | {"voice": "en_GB-cori-high"},
        after(5, "Switch to storefront."),
        when_quiet("Switch back."),
        when_quiet("No, don't do that."),
        when_quiet("I approve."),
        after(5, "Hang up."),
    ],
    "expect": {
        "says": [
            "the session Why do retries give up",
            "In short, The retries give up after two seconds",
            "running sh check",
            "Was that end note, yes or no? Saved the note",
            "We're on storefront",
            "Left undone",
            "Going ahead",
        ],
        "never_says": "tests pass",
    },
}
SECOND = {
    "line": CAR,
    "min_length_s": 8,
    "expect": {"says": "While you were away. The delay is now three seconds"},
}


def test_a_drive(player, model, home, billing):
    model.script = script
    make_repo(home / "projects/storefront")
    session = terminal_session(billing)
    original = session.path.read_bytes()

    async def prepare(chats):
        chats.resume(session).configure({"edit_mode": True})
        chats.for_project("storefront").touch()

    _, task, _ = place_calls(player, home, prepare, FIRST, SECOND, command_s=50)
    decisions = [(approval.decision, approval.by) for approval in task.approvals]
    assert decisions == [
        ("approved", "list"),
        ("refused", "voice"),
        ("approved", "voice"),
        ("approved", "list"),
    ]
    assert (task.heard, task.owed_until) == (None, 0)
    assert (billing / "retry.py").read_text() == "DELAY_S = 3\n"
    assert (billing / "tested").read_text() == "DELAY_S = 2\nDELAY_S = 3\n"
    assert [plain(note.read_text()) for note in home.glob("projects/*/docs/notes/*")] == [
        "the release is late we need more time"
    ]
    assert session.path.read_bytes() == original
