"""What follows a question, the agent's or the gateway's own."""

import pytest

from gateway.floor.events import (
    ApprovalWanted,
    ChatBusy,
    Described,
    PhraseBegan,
    Pressed,
    VoiceEnded,
    YesOrNoAsked,
)


def agent_asks(call, *phrases):
    for phrase in phrases:
        call.agent_says(phrase)
    call.tell(VoiceEnded())


def gateway_says(call, text, *then):
    call.tell(PhraseBegan(text, by_agent=False))
    call.wait(1000)
    for event in (VoiceEnded(), *then):
        call.tell(event)


def change_waits(call, approval):
    call.tell(ChatBusy(True))
    call.tell(ApprovalWanted(approval))
    gateway_says(call, "Shall I?", Described(approval))


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (["Should I push now, wait, or stop?"], "Wait."),
        (["Should I push now, wait, or stop?"], "Stop."),
        (["Should I push now?"], "Wait."),
        (["Should I start over with a clean branch,", "or keep this one?"], "Start over."),
        (["Which file do you mean?"], "Never mind."),
        (["How many retries do you want?"], "Bye."),
        (["Want me to push it?"], "No, never mind."),
        (["Want me to push it?"], "Oh, never mind."),
        (["What should I call the new column in the orders table,", "if you still want it?"], "Status."),
    ],
)
def test_an_answer_to_the_agent_is_no_command(call, question, answer):
    agent_asks(call, *question)
    call.caller_says(answer, then_ms=4000)
    assert (call.commands, call.turns) == ([], [answer])


@pytest.mark.parametrize(
    ("question", "said", "command"),
    [
        ("How many retries do you want?", "Hang up.", "HANG_UP"),
        ("How many retries do you want?", "Pardon?", "REPEAT"),
        ("How many retries do you want?", "Hold on.", "HOLD"),
        ("What next?", "Switch to billing.", "SWITCH billing"),
        ("Is that all?", "Okay, thanks, bye.", "HANG_UP"),
        ("Anything else?", "Bye.", "PERHAPS_HANG_UP"),
        ("Is three enough?", "Bye.", "PERHAPS_HANG_UP"),
        ("Want me to push it?", "Yes, no, never mind.", "CANCEL"),
    ],
)
def test_a_plain_command_still_counts_after_a_question(call, question, said, command):
    agent_asks(call, question)
    call.caller_says(said, then_ms=4000)
    assert (call.commands, call.turns) == ([command], [])


def test_a_question_in_the_middle_of_work_does_not_keep_it_from_being_cancelled(call):
    call.tell(ChatBusy(True))
    agent_asks(call, "Where could that be?")
    call.caller_says("Cancel.", then_ms=4000)
    assert (call.commands, call.turns) == (["CANCEL"], [])


@pytest.mark.parametrize("takes_drafts", [True, False])
@pytest.mark.parametrize(
    ("question", "first", "rest"),
    [
        ("Shall I cancel the job?", "Yes.", "Cancel it."),
        ("Shall I cancel the job?", "It is stuck.", "Cancel it."),
        ("Should I push now?", "Not yet.", "Wait."),
        ("How many retries?", "Three.", "That's enough."),
    ],
)
def test_the_second_half_of_an_answer_takes_nothing_back(call, takes_drafts, question, first, rest):
    call.tell(ChatBusy(False, takes_drafts))
    agent_asks(call, question)
    call.caller_says(first, then_ms=700)
    call.caller_says(rest, then_ms=4000)
    assert (call.commands, call.turns) == ([], [f"{first} {rest}"])


@pytest.mark.parametrize("takes_drafts", [True, False])
@pytest.mark.parametrize("words", ["Never mind.", "No, wait.", "No."])
def test_an_answer_can_be_taken_back(call, takes_drafts, words):
    call.tell(ChatBusy(False, takes_drafts))
    agent_asks(call, "Shall I delete the notes?")
    call.caller_says("Yes.", then_ms=700)
    call.caller_says(words, then_ms=4000)
    assert call.turns == []


def test_an_unsure_yes_to_the_gateway_is_asked_for_again(call):
    gateway_says(call, "Are you sure?", YesOrNoAsked())
    call.unsure = True
    call.caller_says("Yeah.", then_ms=2000)
    assert call.commands == ["UNCLEAR Yeah."]


def test_a_question_that_was_said_again_still_stands(call):
    agent_asks(call, "Should I push or wait?")
    call.caller_says("Say that again.", then_ms=1000)
    gateway_says(call, "Should I push or wait?")
    call.caller_says("Wait.", then_ms=4000)
    assert (call.commands, call.turns) == (["REPEAT"], ["Wait."])


def test_unsure_words_are_no_hang_up_no_approval_and_no_command_after_a_question(call):
    call.unsure = True
    call.caller_says("Goodbye.", then_ms=4000)
    agent_asks(call, "How many retries do you want?")
    call.caller_says("What's running?", then_ms=4000)
    change_waits(call, "one")
    call.caller_says("Approved.", then_ms=4000)
    call.caller_says("Refuse.", then_ms=4000)
    assert call.commands == ["UNCLEAR Goodbye.", "UNCLEAR What's running?", "UNCLEAR Approved.", "REFUSE one"]


def test_a_voice_that_gave_no_words_is_asked_for_again_but_not_for_ever(call):
    agent_asks(call, "Should I push or wait?")
    call.unsure = True
    for _ in range(4):
        call.caller_says("", then_ms=2000)
        gateway_says(call, "I didn't catch that.")
    call.caller_says("Wait.", then_ms=4000)
    assert (call.commands, call.turns) == (["UNCLEAR", "UNCLEAR"], ["Wait."])


@pytest.mark.parametrize(("likeness", "commands"), [(0.3, ["UNCLEAR"]), (0.6, [])])
def test_so_is_an_answer_that_may_have_been_the_echo_of_the_question(call, likeness, commands):
    agent_asks(call, "Should I deploy now or wait?")
    call.likeness = likeness
    call.caller_says("Wait.", then_ms=4000)
    assert (call.commands, call.requests) == (commands, [])


@pytest.mark.parametrize("asked", [YesOrNoAsked(), Described("one")])
def test_so_is_a_lost_answer_to_the_gateway(call, asked):
    call.tell(ApprovalWanted("one"))
    gateway_says(call, "Shall I?", asked)
    call.unsure = True
    call.caller_says("", then_ms=2000)
    assert call.commands == ["UNCLEAR"]


@pytest.mark.parametrize(
    ("phrase", "after_ms", "voiced", "likeness"),
    [
        ("Which one?", 0, False, 0),
        ("Which one?", 0, True, 0.3),
        ("Which one?", 12_000, True, 0),
        ("Done.", 0, True, 0),
    ],
    ids=["a noise", "an echo", "long after", "no question"],
)
def test_nothing_else_is_asked_for_again(call, phrase, after_ms, voiced, likeness):
    agent_asks(call, phrase)
    call.wait(after_ms)
    call.unsure, call.likeness = voiced, likeness
    call.caller_says("", then_ms=4000)
    assert call.commands == []


@pytest.mark.parametrize(("key", "decision"), [("1", "APPROVE"), ("2", "REFUSE")])
@pytest.mark.parametrize("every_ms", [0, 40, 260, 600])
def test_a_key_that_is_held_or_tapped_again_decides_one_change(call, key, decision, every_ms):
    change_waits(call, "one")
    call.tell(Pressed(key))
    # The taps go on for so long that the next change is described under them.
    for event in (ApprovalWanted("two"), PhraseBegan("Shall I?", False), VoiceEnded(), Described("two")):
        call.tell(event)
        for _ in range(3):
            call.wait(every_ms)
            call.tell(Pressed(key))
    assert (set(call.commands[1:]), call.dropped) == ({"REPEATED"}, 0)
    call.wait(3000)
    call.tell(Pressed(key))
    assert (call.commands[0], call.commands[-1]) == (f"{decision} one", f"{decision} two")


@pytest.mark.parametrize(("word", "decision"), [("Approve.", "APPROVE"), ("No.", "REFUSE")])
@pytest.mark.parametrize("following", ["two", None])
def test_a_decision_that_is_said_twice_reaches_neither_the_next_change_nor_the_agent(
    call, word, decision, following
):
    change_waits(call, "one")
    call.caller_says(word, then_ms=1000)
    call.tell(ApprovalWanted(following))
    call.caller_says(word, then_ms=4000)
    assert (call.commands, call.requests) == ([f"{decision} one", "REPEATED"], [])


def test_a_double_tap_answers_one_question_and_a_prompt_answer_to_the_next_counts(call):
    call.tell(ApprovalWanted("one"))
    gateway_says(call, "Did you mean bidding?", YesOrNoAsked())
    call.tell(Pressed("2"))
    call.wait(240)
    call.tell(Pressed("2"))
    gateway_says(call, "Did you mean billing?", YesOrNoAsked())
    call.caller_says("No.", then_ms=1000)
    assert call.commands == ["NO", "REPEATED", "NO"]


@pytest.mark.parametrize("word", ["Nose.", "S."])
def test_a_lone_word_that_is_neither_yes_nor_no_is_asked_for_again(call, word):
    gateway_says(call, "Are you sure?", YesOrNoAsked())
    call.caller_says(word, then_ms=4000)
    assert (call.commands, call.requests) == ([f"UNCLEAR {word}"], [])
