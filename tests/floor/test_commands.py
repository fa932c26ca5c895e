import pytest

from gateway.floor.actions import FloorState
from gateway.floor.events import (
    ApprovalWanted,
    ChatBusy,
    Described,
    HungUp,
    PhraseBegan,
    Pressed,
    VoiceEnded,
    YesOrNoAsked,
)


@pytest.mark.parametrize(
    ("said", "command"),
    [
        ("Stop.", "STOP"),
        ("Oh, cancel that, please.", "CANCEL"),
        ("Sorry, could you say that again?", "REPEAT"),
        ("Can you speak a bit slower?", "SLOWER"),
        ("Faster, faster.", "FASTER"),
        ("What's the status?", "STATUS"),
        ("Hold on a second.", "HOLD"),
        ("What are my projects?", "PROJECTS"),
        ("Switch to billing, please.", "SWITCH billing"),
        ("Switch to the mobile app project.", "SWITCH mobile app"),
        ("Let's go to the billing project.", "SWITCH billing"),
        ("Switch back.", "SWITCH_BACK"),
        ("Let's start over.", "START_OVER"),
        ("What can I say?", "HELP"),
        ("Okay, thanks, bye.", "HANG_UP"),
        ("Call me when it’s done.", "CALL_BACK"),
        ("Turn the beeps off.", "SOUNDS_OFF"),
        ("What's running?", "SESSIONS"),
        ("What did the billing session say?", "SESSION_SAID billing"),
        ("Resume the one about retries.", "RESUME retries"),
        ("Turn on edit mode.", "EDIT_MODE"),
    ],
)
def test_a_command_is_obeyed_within_a_second_and_reaches_no_agent(call, said, command):
    call.caller_says(said, then_ms=720)
    assert call.commands == [command]
    call.wait(4000)
    assert (call.commands, call.requests) == ([command], [])


@pytest.mark.parametrize(
    "said",
    [
        "Stop the retry loop in billing.",
        "What is the status of the build?",
        "Help me read this.",
        "Switch to tabs in that file.",
        "Switch the billing.",
        "Switch the billing on.",
        "The sound of.",
        "Switch to TypeScript for this project.",
        "Switch to the release branch in this repo.",
        "Switch to a queue.",
        "Pick up the user ID from the session.",
        "What did the debug session say?",
        "Why does it hang up?",
        "Resume the download.",
        "Never mind the tests, status codes first.",
        "Never mind, keep going.",
        "Cancel the deploy, thanks.",
        "Take a note of what changed.",
        "Take a note of that in the notes.",
        "Take a note of what works now and not",
        "Take a note of the front-end notes.",
        "Try the install, and if it fails, never mind.",
        "Run the linter. If it is missing, forget it.",
        "Take the note out of the README.",
        "Start the note server.",
        "Open the one in billing.",
        "Go to the project root.",
        "Approve.",
    ],
)
def test_a_sentence_that_contains_one_is_for_the_agent(call, said):
    call.caller_says(said, then_ms=4000)
    assert (call.commands, call.note, call.turns) == ([], None, [said])


@pytest.mark.parametrize(
    ("first", "pause_ms", "rest", "turn"),
    [
        ("Hold on,", 500, "which file was that?", "Hold on, which file was that?"),
        ("Help.", 900, "me find the parser.", "Help me find the parser."),
        ("Make it retry.", 900, "Faster.", "Make it retry. Faster."),
    ],
)
def test_a_pause_does_not_make_a_command_of_half_a_request(call, first, pause_ms, rest, turn):
    call.caller_says(first, then_ms=pause_ms)
    call.caller_says(rest, then_ms=4000)
    assert call.turns == [turn]


def test_a_word_from_the_agents_question_answers_it(call):
    call.agent_says("Should the polling be faster or slower?")
    call.caller_says("Faster.", then_ms=4000)
    call.agent_says("Do you want more?")
    call.caller_says("Slower.", then_ms=4000)
    assert (call.turns, call.commands, call.dropped) == (["Faster."], ["SLOWER"], 1)


@pytest.mark.parametrize("chat", [ChatBusy(False), ChatBusy(True), ChatBusy(False, takes_drafts=False)])
def test_cancel_takes_a_request_back_and_hang_up_does_not(call, chat):
    call.tell(chat)
    call.caller_says("Save a note.", then_ms=600)
    call.caller_says("Cancel that.", then_ms=3000)
    call.caller_says("Run the tests.", then_ms=600)
    call.caller_says("Hang up.", then_ms=2000)
    assert call.commands == ["CANCEL", "HANG_UP"]
    assert (call.unfinished, call.turns) == (["Save a note."], ["Run the tests."])


@pytest.mark.parametrize(
    ("wakes", "turns"),
    [("Order wire.", []), ("Orderwyre.", []), ("Operator, read the log.", ["read the log."])],
)
def test_on_hold_it_is_deaf_until_called_by_name(call, wakes, turns):
    for said in [
        "Hold on.",
        "A large coffee, please.",
        "Otter wire.",
        "Stop.",
        "Hang up.",
        wakes,
        "What changed?",
    ]:
        call.caller_says(said, then_ms=3000)
    assert call.commands == ["HOLD", "WAKE" if turns else "CALLED"]
    assert call.turns == [*turns, "What changed?"]


@pytest.mark.parametrize(
    ("parts", "turn"),
    [
        (["A large coffee, please. Operator, the build is red."], "the build is red."),
        (["A large coffee, please. Operator, look at the", "parser."], "look at the parser."),
    ],
)
def test_talk_during_a_hold_is_no_part_of_the_request_that_ends_it(call, parts, turn):
    call.caller_says("Hold on.", then_ms=3000)
    for part in parts:
        call.caller_says(part, then_ms=900)
    call.wait(4000)
    assert (call.commands, call.turns) == (["HOLD", "WAKE"], [turn])


def test_a_note_is_every_word_up_to_its_end_across_any_pause(call):
    for said, pause_ms in [
        ("Take a note.", 3000),
        ("Stop.", 90_000),
        ("Hang up the front-end notes,", 2000),
        ("please.", 400),
    ]:
        call.caller_says(said, then_ms=pause_ms)
    call.caller_says("End note.", then_ms=1000)
    assert call.note == ("Stop. Hang up the front-end notes, please.", "ended")
    assert (call.commands, call.requests, set(call.cues)) == ([], [], {"still_noting"})


@pytest.mark.parametrize("said", ["Take a note: ship it. End note.", "Okay, take a note, ship it. Endnote"])
def test_a_note_can_be_said_in_one_breath(call, said):
    call.caller_says(said, then_ms=1000)
    assert call.note == ("ship it.", "ended")


@pytest.mark.parametrize(("event", "state"), [(HungUp(), "cut_off"), (Pressed("#"), "ended")])
def test_a_note_keeps_its_last_words_however_it_ends(call, event, state):
    call.caller_says("Take a note. The release", then_ms=2000)
    call.caller_says("is late")
    call.tell(event)
    call.wait(500)
    assert call.note == ("The release is late", state)


def test_three_minutes_of_work_have_a_pulse_and_rare_words(call):
    call.caller_says("Run the tests.", then_ms=400)
    call.tell(ChatBusy(True))
    call.wait(180_000)
    assert (call.cues[0], call.cues.count("progress")) == ("taken", 4)
    assert len(call.cues) >= 180 / 4 - 1


def test_an_empty_line_is_warned_then_hung_up_timed_from_the_last_words(call):
    call.wait(500_000)
    call.caller_says("Status.")
    call.wait(300_000)
    call.caller_says("")
    call.wait(290_000)
    assert call.cues == []
    call.wait(20_000)
    assert (call.cues, call.gave_up) == (["still_there"], False)
    call.wait(25_000)
    assert call.gave_up


def test_an_agent_that_cannot_roll_back_gets_no_draft(call):
    call.tell(ChatBusy(False, takes_drafts=False))
    call.caller_says("Look at the parser.", then_ms=1000)
    call.caller_says("The one in billing.", then_ms=3000)
    assert call.requests == ["Look at the parser. The one in billing."]


def own_question(call, text, then):
    call.tell(PhraseBegan(text, by_agent=False))
    call.wait(1000)
    call.tell(VoiceEnded())
    call.tell(then)


def test_a_yes_answers_the_gateways_question_once(call):
    own_question(call, "Are you sure?", YesOrNoAsked())
    call.caller_says("Yes.", then_ms=1000)
    call.caller_says("Yes.", then_ms=4000)
    assert (call.commands, call.turns) == (["YES", "REPEATED"], [])
    call.caller_says("Yes.", then_ms=4000)
    assert (call.commands, call.turns) == (["YES", "REPEATED"], ["Yes."])


@pytest.fixture
def asked(call):
    call.tell(ChatBusy(True))
    call.tell(ApprovalWanted("one"))
    own_question(call, "Shall I?", Described("one"))
    return call


@pytest.mark.parametrize(
    ("said", "commands"),
    [
        ("Approve.", ["APPROVE one"]),
        ("Yes, approved.", ["APPROVE one"]),
        ("Approve edits for this task.", ["APPROVE_EDITS one"]),
        ("No.", ["REFUSE one"]),
        ("Don't approve.", ["REFUSE one"]),
        ("Yes.", ["YES one"]),
        ("", []),
        ("No, approve.", ["UNCLEAR No, approve."]),
        ("Approve?", ["UNCLEAR Approve?"]),
        ("Approve, no wait.", []),
        ("Should I approve that?", []),
        ("Which folder?", []),
        ("Nah.", ["REFUSE one"]),
        ("Not yet.", ["REFUSE one"]),
        ("Know.", ["REFUSE one"]),
        ("Now.", ["REFUSE one"]),
        ("Improve.", ["UNCLEAR Improve."]),
    ],
)
def test_only_the_word_itself_approves(asked, said, commands):
    asked.caller_says(said, then_ms=4000)
    assert asked.commands == commands


def test_an_approval_counts_only_if_it_began_after_its_own_description(asked):
    asked.caller_says("Approve.", then_ms=200)
    asked.tell(ApprovalWanted("two"))
    asked.tell(Described("two"))
    asked.wait(1000)
    asked.tell(PhraseBegan("I want to run it.", by_agent=False))
    asked.tell(Pressed("1"))
    own_question(asked, "Shall I?", Described("two"))
    asked.tell(Pressed("1"))
    assert asked.commands == ["TOO_SOON two", "TOO_SOON two", "APPROVE two"]


@pytest.mark.parametrize(("said", "commands"), [("No, use the", ["REFUSE one"]), ("Rename the", [])])
def test_a_no_counts_although_the_line_cuts_off_its_reason(asked, said, commands):
    asked.caller_begins(f"{said} other")
    asked.wait(900)
    asked.tell(HungUp())
    asked.wait(500)
    assert (asked.commands, asked.requests, asked.unfinished) == (commands, [], [f"{said} other"])


def test_neither_a_hang_up_nor_an_echo_approves(asked):
    asked.likeness = 0.6
    asked.caller_says("Approve.", then_ms=2000)
    asked.likeness = 0
    asked.caller_says("Approve.", then_ms=300)
    asked.tell(HungUp())
    asked.wait(3000)
    assert (asked.commands, asked.turns) == ([], [])


@pytest.mark.parametrize("after_ms", [80, 500])
def test_words_that_name_no_session_are_kept_although_the_caller_hangs_up(call, after_ms):
    call.caller_says("Resume the user's session.", then_ms=after_ms)
    call.tell(HungUp())
    call.wait(1000)
    assert call.turns + call.unfinished == ["Resume the user's session."]
    assert (call.commands, call.state) == ([], FloorState.SETTLED)


@pytest.mark.parametrize(
    "said",
    [
        "Delete the notes, never mind.",
        "Delete the notes. Oh no, scratch that.",
        "Push it. Forget it.",
        "See if it builds, never mind.",
        "Delete the notes, never mind, thank you.",
        "If it builds, push it, never mind.",
    ],
)
def test_a_request_can_be_taken_back_in_the_same_breath(call, said):
    call.caller_says(said, then_ms=4000)
    assert (call.requests, call.unfinished, call.commands) == ([], [said], ["CANCEL"])


def test_a_take_back_counts_although_the_line_cuts_off_what_follows(call):
    call.caller_says("Delete the notes.", then_ms=3000)
    call.caller_begins("Never mind. Hang")
    call.wait(900)
    call.tell(HungUp())
    call.wait(500)
    assert call.cancelled == ["Delete the notes."]


def test_no_wait_takes_back_a_statement_that_was_not_even_a_draft(call):
    call.caller_says("We no longer need the notes.", then_ms=900)
    call.caller_says("No, wait.", then_ms=4000)
    assert (call.requests, call.unfinished) == ([], ["We no longer need the notes. No, wait."])


@pytest.mark.parametrize(
    "parts", [["There is a stuck job. Cancel it."], ["Find the stuck job and.", "Cancel it."]]
)
def test_cancel_as_the_point_of_a_request_is_for_the_agent(call, parts):
    for part in parts:
        call.caller_says(part, then_ms=900)
    call.wait(3000)
    assert (call.turns, call.commands) == ([" ".join(parts)], [])
