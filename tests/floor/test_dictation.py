"""Only "end note" ends a note. Where that is in doubt the caller is asked, and the note stays open."""

import pytest

from gateway.floor.events import HungUp, Pressed


@pytest.fixture
def noting(call):
    call.caller_says("Take a note.", then_ms=1000)
    return call


@pytest.mark.parametrize("pause_ms", [900, 2000, 8000])
@pytest.mark.parametrize(
    "said",
    [
        "We ship on Friday. And no,",
        "Read the logs and note",
        "And note,",
        "Add an end note.",
        "In the end. Note,",
    ],
)
def test_words_that_sound_like_the_end_are_part_of_a_note_that_goes_on(noting, said, pause_ms):
    noting.caller_says(said, then_ms=pause_ms)
    noting.caller_says("delete the old flag.", then_ms=2000)
    noting.caller_says("End note.", then_ms=4000)
    assert (noting.note, noting.requests) == ((f"{said} delete the old flag.", "ended"), [])


@pytest.mark.parametrize(
    "answer", ["Yes.", "Yes, please.", "End note.", "And note.", Pressed("1"), Pressed("#")]
)
@pytest.mark.parametrize("ending", ["And note.", "End of disorder."])
def test_an_end_that_was_misheard_is_asked_about(noting, ending, answer):
    noting.caller_says(f"Ship it. {ending}", then_ms=1600)
    assert noting.note == (f"Ship it. {ending}", "asked")
    if isinstance(answer, str):
        noting.caller_says(answer, then_ms=800)
    else:
        noting.tell(answer)
    assert (noting.note, noting.requests) == (("Ship it.", "ended"), [])


def test_a_second_yes_does_not_reach_the_agent(noting):
    for said in ("Ship it. And note.", "Yes.", "Yes."):
        noting.caller_says(said, then_ms=2000)
    noting.wait(3000)
    assert (noting.note, noting.requests) == (("Ship it.", "ended"), [])


def test_no_keeps_the_note_open_and_is_not_written_down(noting):
    for said in ("Read the logs and note", "No.", "Yes."):
        noting.caller_says(said, then_ms=2000)
    assert noting.note == ("Read the logs and note Yes.", "open")


def test_a_hang_up_in_place_of_an_answer_keeps_every_word(noting):
    noting.caller_says("Read the logs and note", then_ms=3000)
    noting.tell(HungUp())
    assert noting.note == ("Read the logs and note", "cut_off")


def test_an_end_that_only_the_second_reading_found_is_asked_about_or_waited_on(noting):
    noting.guess = lambda text: text.replace("End note", "And no")
    noting.caller_says("We ship on Friday. End note.", then_ms=2000)
    assert noting.note[1] == "asked"
    noting.caller_says("Delete the flag.", then_ms=2000)
    noting.caller_says("End note.", then_ms=2000)
    assert noting.note[1] == "open"
    noting.wait(500)
    assert (noting.note[1], noting.requests) == ("ended", [])


@pytest.mark.parametrize(("pause_ms", "state"), [(2000, "open"), (2500, "ended")])
def test_an_end_that_was_first_read_as_and_note_must_outlast_a_pause(noting, pause_ms, state):
    noting.guess = lambda text: text.replace(". End note", " and note")
    noting.caller_says("We ship on Friday. End note.", then_ms=pause_ms)
    assert noting.note[1] == state


def test_a_note_just_after_a_request_is_no_part_of_it(call):
    call.caller_says("Run the tests.", then_ms=900)
    for said in ("Take a note.", "Delete the old flag.", "End note."):
        call.caller_says(said, then_ms=2500)
    assert (call.turns, call.note) == (["Run the tests."], ("Delete the old flag.", "ended"))
