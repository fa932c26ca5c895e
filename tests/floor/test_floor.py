import pytest

from gateway.floor.events import ChatBusy, HungUp, VoiceEnded


def test_a_question_is_asked_early_played_soon_and_firm_late(call):
    call.caller_says("What changed?", then_ms=240)
    assert (call.draft, call.may_play) == ("What changed?", False)
    call.wait(60)
    assert (call.turns, call.may_play) == ([], True)
    call.wait(1700)
    assert call.turns == ["What changed?"]


def test_a_statement_is_given_time_before_anything_is_paid_for(call):
    call.caller_says("The build is red.", then_ms=700)
    assert call.requests == []
    call.wait(500)
    assert (call.draft, call.may_play) == ("The build is red.", False)
    call.wait(100)
    assert call.may_play


@pytest.mark.parametrize(
    ("first", "pause_ms", "rest"),
    [("What changed in the", 1400, "billing module?"), ("Don't.", 1000, "delete that note.")],
)
def test_a_pause_in_mid_sentence_is_not_even_a_draft(call, first, pause_ms, rest):
    call.caller_says(first, then_ms=pause_ms)
    call.caller_says(rest, then_ms=4000)
    assert call.requests == call.turns == [f"{first} {rest}"]


def test_going_on_after_a_command_makes_one_turn(call):
    call.caller_says("Look at the parser.", then_ms=600)
    call.agent_says("The parser reads invoices.")
    call.caller_says("The one in billing.", then_ms=4000)
    assert call.turns == ["Look at the parser. The one in billing."]
    assert call.dropped == 1


def test_a_draft_stays_a_draft_for_as_long_as_the_caller_goes_on(call):
    call.caller_says("Save a note.", then_ms=1900)
    call.caller_begins("about the release")
    call.wait(10_000)
    assert (call.turns, call.may_play) == ([], False)


def test_speech_after_the_window_is_a_new_turn(call):
    call.caller_says("What changed?", then_ms=2100)
    call.caller_says("Who did it?", then_ms=3000)
    assert call.turns == ["What changed?", "Who did it?"]


@pytest.mark.parametrize("sound", ["", "Okay.", "Mm-hmm.", "Uh-huh.", "I see."])
def test_a_cough_or_an_okay_pauses_the_reply_and_does_not_cost_it(call, sound):
    call.caller_says("What changed?", then_ms=500)
    call.agent_says("The last commit fixed the retry logic.")
    call.caller_says(sound)
    assert not call.may_play
    call.wait(3000)
    assert (call.may_play, call.dropped, call.requests) == (True, 0, ["What changed?"])
    assert call.turns == ["What changed?"]


@pytest.mark.parametrize("word", ["Stop.", "No.", "Wait, wait.", "Okay, stop.", "Hold on."])
def test_a_stop_word_ends_the_reply_and_is_no_turn(call, word):
    call.agent_says("The last commit fixed the retry logic.")
    call.caller_says(word, then_ms=3000)
    assert (call.dropped, call.requests) == (1, [])


def test_a_stop_word_in_the_window_takes_the_request_back(call):
    call.caller_says("Save a note.", then_ms=600)
    call.caller_says("No, wait.", then_ms=5000)
    assert (call.turns, call.unfinished) == ([], ["Save a note. No, wait."])


def test_a_sentence_with_a_stop_word_in_it_is_a_turn(call):
    call.agent_says("The last commit fixed the retry logic.")
    call.caller_says("Stop the retry loop in billing.", then_ms=3000)
    assert (call.dropped, call.turns) == (1, ["Stop the retry loop in billing."])


@pytest.mark.parametrize("ended", [True, False])
@pytest.mark.parametrize("answer", ["Yes.", "No."])
def test_a_bare_answer_to_the_agents_question_is_a_quick_turn(call, answer, ended):
    call.agent_says("Shall I go deeper?")
    if ended:
        call.tell(VoiceEnded())
    call.caller_says(answer, then_ms=300)
    assert (call.draft, call.may_play) == (answer, True)


def test_a_busy_chat_gets_no_drafts(call):
    call.tell(ChatBusy(True))
    call.caller_says("Check the tests.", then_ms=1000)
    call.caller_says("The slow ones.", then_ms=2000)
    assert call.requests == call.turns == ["Check the tests. The slow ones."]


def test_a_three_minute_dictation_arrives_whole_and_is_not_transcribed_over_and_over(call):
    parts = [f"part {number} of the list and" for number in range(100)]
    for part in parts:
        call.caller_says(part, then_ms=400)
    call.wait(5000)
    assert call.turns == [" ".join(parts)]
    assert call.transcribed_ms < 2.5 * call.now_ms


def test_a_finished_request_outlives_a_hang_up(call):
    call.caller_says("Save a note about the release.", then_ms=500)
    call.tell(HungUp())
    assert call.turns == ["Save a note about the release."]


def test_words_cut_off_by_a_hang_up_are_kept_and_never_run(call):
    call.caller_says("Delete the notes.", then_ms=600)
    call.caller_begins("Except for the ones that")
    call.wait(600)
    call.tell(HungUp())
    call.wait(5000)
    assert (call.turns, call.unfinished) == ([], ["Delete the notes. Except for the ones that"])
