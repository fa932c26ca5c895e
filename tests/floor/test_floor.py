import pytest

from gateway.floor.events import (
    ChatBusy,
    HungUp,
    SoundBegan,
    SoundEnded,
    SpeechBegan,
    SpeechPaused,
    VoiceEnded,
)
from gateway.stt.transcripts import FinalTranscript, Span
from tests.floor.stage import Stage


def test_a_question_is_asked_early_played_soon_and_committed_late(call):
    call.caller_says("What changed?", then_ms=240)
    assert (call.draft, call.may_play) == ("What changed?", False)
    call.wait(60)
    assert (call.turns, call.may_play) == ([], True)
    call.wait(1900)
    assert call.turns == ["What changed?"]


def test_a_statement_is_given_time_before_anything_is_paid_for(call):
    call.caller_says("The build is red.", then_ms=1000)
    assert call.requests == []
    call.wait(700)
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


def test_one_more_word_over_the_start_of_the_reply_is_not_lost(call):
    call.caller_says("Read the file.", then_ms=600)
    call.agent_says("Which one do you mean.")
    call.caller_says("Billing.", then_ms=4000)
    assert call.turns == ["Read the file. Billing."]


def test_speech_after_the_window_is_a_new_turn(call):
    call.caller_says("What changed?", then_ms=2300)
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


@pytest.mark.parametrize("word", ["Stop.", "No.", "Nah.", "Wait, wait.", "Okay, stop.", "Hold on."])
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
    call.caller_says("The slow ones.", then_ms=2200)
    assert call.requests == call.turns == ["Check the tests. The slow ones."]


def test_a_three_minute_dictation_arrives_whole(call):
    parts = [f"part {number} of the list and" for number in range(100)]
    for part in parts:
        call.caller_says(part, then_ms=400)
    call.wait(5000)
    assert call.turns == [" ".join(parts)]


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


def test_a_hang_up_as_the_caller_goes_on_leaves_the_draft_unrun(call):
    call.caller_says("Save a note.", then_ms=600)
    call.caller_begins("")
    call.tell(HungUp())
    call.wait(1000)
    assert (call.turns, call.unfinished) == ([], ["Save a note."])


def test_a_phrase_that_began_early_still_counts_as_a_question(call):
    call.agent_says("Do you want me to")
    call.agent_says("Do you want me to go deeper?")
    call.caller_says("Yes.", then_ms=300)
    assert call.draft == "Yes."


@pytest.mark.parametrize(
    ("text", "likeness", "turns"),
    [
        ("The parser in the billing.", 0.3, []),
        ("Are sir in the dilling.", 0.4, []),
        ("The parser in the billing module? Why?", 0.1, ["The parser in the billing module? Why?"]),
        ("Which tests failed?", 0.3, ["Which tests failed?"]),
    ],
)
def test_our_own_voice_is_told_by_its_words_and_its_sound_together(call, text, likeness, turns):
    call.agent_says("It changed the parser in the billing module.")
    call.likeness = likeness
    call.caller_says(text, then_ms=4000)
    assert (call.turns, call.dropped, call.may_play) == (turns, len(turns), True)


def test_go_on_brings_back_a_stopped_reply_once(call):
    call.agent_says("The last commit fixed the retry logic.")
    call.caller_says("Wait.", then_ms=3000)
    call.caller_says("Okay, go on.", then_ms=3000)
    assert (call.brought_back, call.requests) == (1, [])
    call.caller_says("Go on.", then_ms=3000)
    assert (call.brought_back, call.turns) == (1, ["Go on."])


@pytest.mark.parametrize(("after_ms", "turns"), [(800, []), (4000, ["Turn left ahead."])])
def test_go_on_brings_back_the_reply_that_a_navigation_prompt_cost(call, after_ms, turns):
    call.agent_says("The last commit fixed the retry logic.")
    call.caller_says("Turn left ahead.", then_ms=after_ms)
    call.caller_says("Go on.", then_ms=3000)
    assert (call.brought_back, call.turns) == (1, turns)


def test_an_utterance_is_judged_once_its_transcripts_cover_it(call):
    call.tell(SpeechBegan(1000))
    call.now_ms = 9000
    call.tell(SpeechPaused(8000))
    for start_ms, end_ms, text in [
        (600, 2000, "Red."),
        (5000, 9000, "in billing."),
        (600, 5000, "Read the log."),
    ]:
        assert call.requests == []
        call.tell(FinalTranscript(Span(start_ms, end_ms), text))
    assert call.requests == ["Read the log in billing."]


def test_a_long_wait_for_the_agent_has_cues_and_a_reply_has_none(call):
    call.caller_says("What changed?", then_ms=400)
    call.tell(ChatBusy(True))
    call.wait(7000)
    assert call.cues == ["taken", "pulse"]
    call.agent_says("The last commit fixed the retry logic.")
    call.wait(7000)
    assert call.cues == ["taken", "pulse"]


@pytest.mark.parametrize(
    ("said", "turns"),
    [
        (["What do you want for lunch?"], []),
        (["Jarvis, what changed?"], ["what changed?"]),
        (["Nice weather. Hey, Jervis! Read the log."], ["Read the log."]),
        (["Nice weather. What changed, Jarvis?"], ["What changed?"]),
        (["Hey Jarvis.", "What changed?"], ["What changed?"]),
        (["Hey Jarvis."], []),
        (["Don't delete it, Jarvis, just read it."], ["Don't delete it, just read it."]),
        (["This jar is full."], []),
        (["The news.", "Jarvis, save a note.", "Jarvis, not that one."], ["save a note. not that one."]),
        (["Jarvis, read the log.", "The long one."], ["read the log. The long one."]),
        (["And now the news.", "Jarvis, read the log.", "Rain is coming."], ["read the log."]),
    ],
)
def test_with_a_name_only_what_is_addressed_to_it_is_a_turn(said, turns):
    call = Stage(name="Jarvis")
    for text in said:
        call.caller_says(text, then_ms=1000)
    call.wait(4000)
    assert call.turns == turns


def test_with_a_name_a_passenger_does_not_even_pause_the_reply():
    call = Stage(name="Jarvis")
    call.agent_says("The last commit fixed the retry logic.")
    call.caller_says("Stop, that's our exit.")
    assert call.may_play
    call.wait(1000)
    call.caller_says("Jarvis, stop.", then_ms=1000)
    assert (call.dropped, call.requests) == (1, [])


def test_a_sudden_sound_pauses_the_reply_at_once_but_a_noisy_place_does_not_make_it_stutter(call):
    call.agent_says("The last commit fixed the retry logic.")
    paused = []
    for _ in range(3):
        call.tell(SoundBegan())
        paused.append(not call.may_play)
        call.tell(SoundEnded())
        call.wait(1000)
    assert (paused, call.may_play) == ([True, False, False], True)


def test_talk_radio_cannot_keep_a_named_request_open_on_a_busy_chat():
    call = Stage(name="Jarvis")
    call.tell(ChatBusy(True))
    for text in ["And now the news.", "Jarvis, what changed?", *["Rain is coming."] * 5]:
        call.caller_says(text, then_ms=800)
    assert (call.turns, call.may_play) == (["what changed?"], True)


def test_go_on_brings_back_a_question_that_was_stopped_but_not_after_another_turn(call):
    call.agent_says("Shall I read you the whole list?")
    call.caller_says("Stop.", then_ms=1000)
    call.caller_says("Go on.", then_ms=1000)
    assert (call.brought_back, call.requests) == (1, [])
    call.agent_says("It has ten entries.")
    for text in ["Stop.", "Run the tests.", "Go on."]:
        call.caller_says(text, then_ms=4000)
    assert (call.brought_back, call.turns) == (1, ["Run the tests.", "Go on."])


def test_an_answer_over_the_sentence_after_the_question_is_a_turn(call):
    call.agent_says("Shall I save it?")
    call.agent_says("Say yes or no.")
    call.caller_says("Yes.", then_ms=3000)
    assert call.turns == ["Yes."]


def test_now_after_a_request_is_part_of_it(call):
    call.caller_says("Run the tests.", then_ms=600)
    call.caller_says("Now.", then_ms=4000)
    assert call.turns == ["Run the tests. Now."]


def test_half_a_question_that_was_taken_for_a_whole_one_is_joined_by_the_rest(call):
    call.caller_says("Is the parser", then_ms=1400)
    call.caller_says("still in use?", then_ms=4000)
    assert call.turns == ["Is the parser still in use?"]
