"""Only "end note" ends a note. Where that is in doubt the caller is asked, and the note stays open."""

import pytest

from gateway.floor.events import HungUp, Pressed, YesOrNoAsked


@pytest.fixture
def noting(call):
    call.caller_says("Take a note.", then_ms=1000)
    return call


def is_asked_about(call, said):
    call.caller_says(said, then_ms=2000)
    assert call.note[1] == "asked"
    call.tell(YesOrNoAsked())


@pytest.mark.parametrize("pause_ms", [900, 2000, 8000])
@pytest.mark.parametrize(
    "said",
    [
        "We ship on Friday. And no,",
        "Read the logs and note",
        "And note,",
        "Put it in the notes.",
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
    "answer",
    ["Yes.", "Yes, please.", "Yes, end note.", "Yes and note.", "End note.", Pressed("1"), Pressed("#")],
)
@pytest.mark.parametrize("ending", ["And note.", "End of disorder."])
def test_an_end_that_was_misheard_is_asked_about(noting, ending, answer):
    noting.caller_says(f"Ship it. {ending}", then_ms=1600)
    assert noting.note == (f"Ship it. {ending}", "asked")
    noting.tell(YesOrNoAsked())
    if isinstance(answer, str):
        noting.caller_says(answer, then_ms=2500)
    else:
        noting.tell(answer)
    assert (noting.note, noting.requests) == (("Ship it.", "ended"), [])


def test_a_second_yes_does_not_reach_the_agent(noting):
    is_asked_about(noting, "Ship it. And note.")
    for _ in range(2):
        noting.caller_says("Yes.", then_ms=2500)
    noting.wait(3000)
    assert (noting.note, noting.requests) == (("Ship it.", "ended"), [])


def test_hang_up_is_obeyed_in_place_of_an_answer(noting):
    is_asked_about(noting, "Ship it and note.")
    noting.caller_says("Hang up.", then_ms=2000)
    noting.tell(HungUp())
    assert (noting.commands, noting.note) == (["HANG_UP"], ("Ship it", "ended"))


@pytest.mark.parametrize("no", ["No.", "Now.", "Know.", "Nah.", "Not now.", "Not yet."])
def test_no_keeps_the_note_open_and_is_not_written_down(noting, no):
    is_asked_about(noting, "Read the logs and note")
    for said in (no, "Yes."):
        noting.caller_says(said, then_ms=2000)
    assert noting.note == ("Read the logs and note Yes.", "open")


@pytest.mark.parametrize(
    ("more", "played", "pause_ms"),
    [
        *((more, False, 5000) for more in ("And now,", "And no,", "Yeah,")),
        *((more, True, 5000) for more in ("And now,", "And no,", "And note,")),
        ("Yeah,", True, 2000),
    ],
)
def test_the_note_goes_on_after_words_that_are_no_clear_answer(noting, more, played, pause_ms):
    noting.caller_says("We ship on Friday. And no,", then_ms=2000)
    if played:
        noting.tell(YesOrNoAsked())
    noting.caller_says(more, then_ms=pause_ms)
    noting.caller_says("delete the old flag.", then_ms=4000)
    assert noting.note == (f"We ship on Friday. And no, {more} delete the old flag.", "open")
    assert noting.requests == []


@pytest.mark.parametrize("attempt", ["Yes.", "And note."])
def test_an_answer_that_did_not_count_is_asked_for_again_and_left_out_of_the_note(noting, attempt):
    noting.caller_says("Ship it. And note.", then_ms=2000)
    is_asked_about(noting, attempt)
    noting.caller_says("Yes.", then_ms=2500)
    assert noting.note == ("Ship it.", "ended")


def test_a_second_tap_answers_no_other_question(noting):
    is_asked_about(noting, "Ship it. And note.")
    for _ in range(2):
        noting.tell(Pressed("1"))
    assert (noting.note, noting.commands) == (("Ship it.", "ended"), ["REPEATED"])


@pytest.mark.parametrize("after_ms", [200, 3000])
@pytest.mark.parametrize(
    ("said", "note"),
    [
        ("We need more time and note.", ("We need more time", "ended")),
        ("Read the logs and note...", ("Read the logs and note...", "cut_off")),
        ("We ship on Friday and know.", ("We ship on Friday and know.", "cut_off")),
    ],
)
def test_a_hang_up_ends_a_note_whose_last_sentence_sounded_like_its_end(noting, said, note, after_ms):
    noting.caller_says(said, then_ms=after_ms)
    noting.tell(HungUp())
    noting.wait(500)
    assert noting.note == note


def test_a_line_that_drops_in_mid_sentence_keeps_every_word(noting):
    noting.caller_begins("Read the logs and note.")
    noting.wait(1500)
    noting.tell(HungUp())
    noting.wait(500)
    assert noting.note == ("Read the logs and note.", "cut_off")


@pytest.mark.parametrize("said", ["We ship on Friday. End note.", "End note."])
def test_an_end_that_was_first_read_as_and_no_is_asked_about(noting, said):
    noting.guess = lambda text: text.replace("End note", "And no")
    noting.caller_says(said, then_ms=5000)
    assert noting.note[1] == "asked"


def test_an_end_that_stands_alone_counts_although_it_was_first_read_as_nonsense(noting):
    noting.caller_says("Ship it.", then_ms=2000)
    noting.guess = lambda text: "And load."
    noting.caller_says("End note.", then_ms=2500)
    assert noting.note == ("Ship it.", "ended")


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


def test_a_lone_letter_is_no_yes(noting):
    is_asked_about(noting, "Ship it. And note.")
    noting.caller_says("S.", then_ms=4000)
    assert (noting.note, noting.requests) == (("Ship it. And note. S.", "open"), [])
