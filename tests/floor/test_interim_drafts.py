"""The agent starts on an interim transcript, but is heard only once the final one agrees."""

import pytest

from gateway.floor.events import ApprovalWanted, ChatBusy, Described, YesOrNoAsked
from tests.floor.stage import Stage


def test_a_right_guess_is_asked_early_and_once(call):
    call.guess = str.lower
    call.caller_says("Who wrote the parser?", then_ms=400)
    assert (call.draft, call.may_play) == ("who wrote the parser?", False)
    call.wait(260)
    assert call.may_play
    call.wait(2000)
    assert call.requests == call.turns == ["who wrote the parser?"]


def test_a_wrong_guess_is_never_heard_or_kept(call):
    call.guess = lambda _: "Who wrote the pasta?"
    call.caller_says("Who wrote the parser?", then_ms=600)
    assert (call.draft, call.may_play) == ("Who wrote the pasta?", False)
    call.wait(3000)
    assert (call.turns, call.unfinished) == (["Who wrote the parser?"], [])


def test_a_guess_that_was_a_command_leaves_no_draft(call):
    call.guess = lambda _: "Cancel the bat."
    call.caller_says("Cancel that.", then_ms=3000)
    assert (call.requests, call.commands) == (["Cancel the bat."], ["CANCEL"])
    assert (call.draft, call.turns, call.unfinished) == (None, [], [])


def test_going_on_discards_the_guess(call):
    call.guess = str
    call.caller_says("Look at the parser.", then_ms=400)
    call.caller_says("The one in billing.", then_ms=3000)
    assert call.turns == ["Look at the parser. The one in billing."]


@pytest.mark.parametrize(
    "said", ["Status.", "Take a note.", "It was late.", "Run it and call me when it's done."]
)
def test_only_a_plain_request_is_asked_on_a_guess(call, said):
    call.guess = str
    call.caller_says(said, then_ms=600)
    assert not call.requests


def test_no_guess_goes_to_a_busy_chat_or_without_the_name(call):
    call.tell(ChatBusy(True))
    for stage in (call, Stage(name="Jarvis")):
        stage.guess = str
        stage.caller_says("Who wrote the parser?", then_ms=600)
        assert not stage.requests


def test_a_request_that_only_the_final_transcript_made_out_waits_like_a_statement(call):
    call.guess = lambda _: "So a timer for..."
    call.caller_says("Set a timer.", then_ms=1700)
    assert (call.draft, call.may_play) == ("Set a timer.", False)
    call.wait(200)
    assert call.may_play


def test_a_sign_that_the_guess_lacks_makes_it_wrong(call):
    call.guess = lambda text: text.replace("-", "")
    call.caller_says("Set the offset to -5.", then_ms=3000)
    assert call.turns == ["Set the offset to -5."]


def test_an_answer_to_our_own_question_is_no_guess(call):
    call.guess = str
    call.tell(YesOrNoAsked())
    call.caller_says("Go ahead.", then_ms=3000)
    assert (call.commands, call.requests) == (["YES"], [])


@pytest.mark.parametrize(
    ("first", "obeyed"),
    [
        *((no, "UNCLEAR") for no in ("Don't approve.", "Refused.", "I denied it.", "Not that.", "Now.")),
        ("A proof.", "APPROVE"),
    ],
)
def test_a_final_transcript_never_turns_a_refusal_into_an_approval(call, first, obeyed):
    for event in (ChatBusy(True), ApprovalWanted("a"), Described("a")):
        call.tell(event)
    call.guess = lambda _: first
    call.caller_says("Approve.", then_ms=3000)
    assert [command.split()[0] for command in call.commands] == [obeyed]


@pytest.mark.parametrize(("first", "turns"), [("A turn.", []), ("I can.", ["I can't."])])
def test_two_words_that_the_alternative_lacks_leave_the_reply(call, first, turns):
    call.agent_says("It is fixed.")
    call.guess = lambda _: first
    call.caller_says("I can't.", then_ms=3000)
    assert (call.turns, call.dropped) == (turns, len(turns))


def test_a_guess_that_takes_itself_back_is_discarded_although_its_words_are_kept(call):
    """The final transcript comes so late that the take-back is due at once."""
    call.guess, call.scoring_ms = str, 100
    call.caller_says("Delete the notes, never mind.", then_ms=3000)
    assert call.requests == call.unfinished == ["Delete the notes, never mind."]
    assert (call.draft, call.turns, call.commands) == (None, [], ["CANCEL"])
