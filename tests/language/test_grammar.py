import pytest

from gateway.language.en.grammar import COMMANDS, parse
from gateway.language.intents import Intent


@pytest.mark.parametrize(
    ("name", "hint"), [(name, hint) for name, spec in COMMANDS.items() if spec.wording for hint in spec.hints]
)
def test_each_hint_is_its_own_command(name, hint):
    assert parse(hint).command == Intent(name)


def test_steering_and_refusing_are_told_from_the_request():
    assert parse("Change of plan, skip the slow tests.").request.steering == "skip the slow tests."
    assert parse("Tell it to skip the slow tests.").request.steering == "skip the slow tests."
    assert parse("Change a plan. Skip them.").request.steering == "Skip them."
    assert parse("No use a constant.").request.refuses
    assert not parse("No-op changes are fine.").request.refuses
    assert not parse("Nothing else.").request.refuses
    assert parse("Steering is in which file?").request.steering is None


@pytest.mark.parametrize(
    ("said", "task"),
    [
        ("Run the tests and call me when it's done.", "Run the tests."),
        ("Is it green? Call me when you're finished.", "Is it green?"),
        ("Run the tests, call me when it’s done, please.", "Run the tests."),
        ("Run the tests and call me when it's done. On main.", "Run the tests. On main."),
        ("Run the tests and call me when it's done on main.", "Run the tests on main."),
        ("Call me when it's done. Run the tests.", "Run the tests."),
        ("Run the tests. When you're done, call me back.", "Run the tests."),
        ("Run the tests and then call me back.", "Run the tests."),
        ("Run it. Call me when it's done. Build it and ring me once it's ready.", "Run it. Build it."),
        ("Make the job call me when it's done.", "Make the job call me when it's done."),
    ],
)
def test_a_call_back_is_no_part_of_the_task_wherever_it_is_asked_for(said, task):
    assert parse(said).request.text == task
    assert parse(said).request.call_back == (said != task)


@pytest.mark.parametrize(
    "said",
    [
        "Pick up the user ID from the session.",
        "Resume the upload from last session.",
        "Reopen the socket in each session.",
        "What did the user in that session say?",
    ],
)
def test_a_thing_in_a_session_is_not_the_name_of_one(said):
    assert parse(said).command is None


@pytest.mark.parametrize("lead_in", ["Okay,", "Um, so", "Well,", "Actually,", "Oh, and"])
def test_the_same_words_may_lead_in_to_anything(lead_in):
    assert parse(f"{lead_in} slower.").command == Intent("slower")
    assert parse(f"{lead_in} tell it to skip them.").request.steering == "skip them."
    assert parse(f"{lead_in} take a note: ship it.").note.opening == "ship it."
    assert parse(f"Run it. {lead_in} call me when it's done.").request.text == "Run it."
    assert parse(f"Run it. {lead_in} never mind.").ends_by_taking_back


def test_a_no_is_never_lost_as_a_lead_in():
    assert parse("No, take a note of it.").request.refuses
    assert parse("No, take a note.").note.opening is None
    assert parse("Delete it. No, call me when it's done.").request.text == "Delete it. No."


@pytest.mark.parametrize(("lead_in", "takes_back"), [("then", False), ("just", False), ("oh,", True)])
def test_a_condition_may_end_in_never_mind(lead_in, takes_back):
    assert parse(f"Run it. If it fails, {lead_in} never mind.").ends_by_taking_back == takes_back
