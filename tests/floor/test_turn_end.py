"""The turn detector's score, and the wait that the floor makes of it."""

import pytest

from gateway.floor.actions import FloorState, Pause, StateChanged
from gateway.floor.events import PatienceSet
from gateway.stt.turn_detector import RuleTurnDetector, TurnSoFar
from tests.floor.stage import NOTICE_MS, Stage

score = RuleTurnDetector().score


def wait_ms(call):
    call.caller_says("What changed?")
    paused_ms = call.now_ms - NOTICE_MS
    while not call.may_play:
        call.wait(20)
    return call.now_ms - paused_ms


@pytest.mark.parametrize(
    ("alternative", "probability"), [("So set it timer.", 1), ("Set a...", 0.5), ("Any time.", 0.5)]
)
def test_a_request_is_certain_only_if_its_alternative_is_the_same_sort_of_one(alternative, probability):
    assert score(TurnSoFar("Set a timer.", alternative)) == probability


def test_a_contraction_is_the_same_opening():
    assert score(TurnSoFar("What's in the log?", "What is in the lock?")) == 1


@pytest.mark.parametrize(
    ("probability", "ms"), [(0, 2400), (0.25, 2100), (0.5, 1800), (0.7, 1200), (0.9, 600), (1, 300)]
)
def test_the_wait_shrinks_as_the_probability_grows(call, probability, ms):
    call.score = lambda _: probability
    assert wait_ms(call) == ms


def test_nothing_is_asked_or_played_until_a_slow_detector_has_answered(call):
    call.scoring_ms = 600
    call.caller_says("What changed?", then_ms=820)
    assert (call.requests, call.may_play) == ([], False)
    call.wait(20)
    assert (call.requests, call.may_play) == (["What changed?"], True)


def test_an_interim_transcript_is_asked_once_and_kept_while_a_slow_detector_answers(call):
    call.guess, call.scoring_ms = str, 200
    call.caller_says("What changed?", then_ms=440)
    assert call.requests == ["What changed?"]
    call.wait(3000)
    assert call.requests == call.turns == ["What changed?"]


def test_a_score_for_half_the_words_does_not_end_the_turn(call):
    call.scoring_ms = 600
    call.caller_says("Read the log.", then_ms=400)
    call.caller_says("The one in", then_ms=1800)
    assert call.requests == []


def test_a_score_that_comes_at_once_pauses_nothing():
    call = Stage(name="Jarvis")
    call.guess = str
    call.caller_says("Jarvis, what changed?", then_ms=3000)
    assert call.turns == ["what changed?"]
    assert Pause() not in call.actions


def test_each_reopened_turn_lengthens_the_wait_and_patience_multiplies_it(call):
    assert [wait_ms(call) for _ in range(3)] == [300, 500, 700]
    assert wait_ms(Stage(patience=3)) == 900


@pytest.mark.parametrize(("patience", "ms"), [(1, 700), (2, 800)])
def test_only_a_change_of_patience_forgets_what_was_learnt(call, patience, ms):
    for _ in range(2):
        wait_ms(call)
    call.tell(PatienceSet(patience))
    assert wait_ms(call) == ms


def test_each_change_of_state_is_reported_once(call):
    call.caller_says("What changed?", then_ms=3000)
    states = [action.state for action in call.actions if isinstance(action, StateChanged)]
    assert states == [FloorState.CALLER_SPEAKS, FloorState.UNDECIDED, FloorState.SETTLED]
