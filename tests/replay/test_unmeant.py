"""Nothing runs that the caller took back, dictated, or decided only by a second tap."""

import asyncio
import re

import pytest

from gateway.chats.events import KeyPressed
from gateway.chats.turn import State
from gateway.replay.agents import StandIn
from gateway.replay.scenario import Scenario
from signaling.line import RATE
from signaling.media.pcm import silence
from tests.harness.scoring import plain
from tests.replay.calling import RUN_CHECK, after, edit, place_calls, terminal_session, when_quiet


def last_words(seconds, text):
    return after(seconds, text) | {"hang_up": True}


async def in_edit_mode(chats):
    chats.for_project("billing").configure({"edit_mode": True})


def test_an_agent_without_drafts_is_never_asked_what_was_taken_back(player, monkeypatch):
    monkeypatch.setattr(StandIn, "can_roll_back", False)
    hangs_up = {"play": silence(RATE // 3), "pause_s": 0, "hang_up": True}
    outcome = player.play(Scenario(caller=["Delete the old notes.", after(1, "Never mind."), hangs_up]))
    assert outcome.requests == []
    assert plain(outcome.unfinished[0].transcript).startswith("delete the old notes")


def test_a_waiting_turn_that_is_cancelled_as_the_line_drops_never_runs(player):
    caller = ["Run the tests.", after(3, "Delete the notes."), last_words(4, "Cancel that.")]
    outcome = player.play(Scenario(caller=caller, agent={"delay_s": 30}))
    assert [plain(turn.transcript) for turn in outcome.turns] == ["run the tests"]
    assert [plain(turn.transcript) for turn in outcome.unfinished] == ["delete the notes"]


def test_running_work_that_is_cancelled_as_the_line_drops_stops(player, model, home, billing):
    model.answers(RUN_CHECK, "They pass.")
    call = {"caller": ["Run the tests.", last_words(3, "Cancel that.")]}
    (task,) = place_calls(player, home, in_edit_mode, call, command_s=30)
    assert task.state is State.CANCELLED
    assert not (billing / "tested").exists()


def test_a_take_back_and_a_hang_up_in_one_utterance_are_both_obeyed(player):
    caller = ["Delete the old logs.", after(3, "Never mind."), after(0.6, "Hang up.")]
    agent = {"replies": [{"say": "Deleted.", "side_effect": True, "delay_s": 8}]}
    outcome = player.play(Scenario(caller=caller, agent=agent))
    assert (len(outcome.requests), outcome.stretches[-1].phrases) == (1, ["Goodbye."])


@pytest.mark.parametrize(
    ("answer", "last"), [("Yes, please.", "Goodbye."), ("No, thank you.", "Please say it again.")]
)
def test_a_lone_goodbye_after_a_question_is_confirmed(player, answer, last):
    # The default voice slurs this word: small.en is surer of "Could die." than base.en is of "Goodbye."
    caller = ["Set up retries.", {"say": "Goodbye.", "voice": "en_GB-cori-high"}, answer]
    outcome = player.play(Scenario(caller=caller, agent={"replies": ["Is three enough?"]}))
    assert "Shall I hang up?" in outcome.stretches[-2].phrases
    assert (len(outcome.requests), outcome.stretches[-1].phrases[-1]) == (1, last)


def test_words_that_raised_an_unanswered_offer_go_with_the_next_request(player):
    caller = ["Switch to Postgres for this project.", "Use version sixteen."]
    outcome = player.play(Scenario(caller=caller, settings={"other_projects": ["postgres-tools"]}))
    (turn,) = outcome.turns
    assert plain(turn.transcript) == "switch to postgres for this project use version sixteen"


def test_an_answer_that_ends_as_the_question_did_is_not_met_with_silence(player):
    caller = ["Check the release branch.", {"say": "Wait.", "voice": "en_US-john-medium"}]
    outcome = player.play(
        Scenario(caller=caller, agent={"replies": ["Should I deploy now or wait?", "Noted."]})
    )
    assert outcome.stretches[-1].phrases[-1] in ("Noted.", "Please say it again.")


def test_the_caller_is_told_when_only_their_last_words_were_taken_back(player):
    caller = ["Run the tests.", after(5, "That's the wrong branch, never mind."), after(8, "Cancel that.")]
    outcome = player.play(Scenario(caller=caller, agent={"delay_s": 30}))
    said = plain(" ".join(phrase for stretch in outcome.stretches for phrase in stretch.phrases))
    assert said.endswith("i dropped only those words the work goes on to end it say cancel that cancelled")


def test_a_task_that_fits_the_title_of_a_session_reaches_the_agent(player, model, home, billing):
    model.answers("They give up after two seconds.", "I have it.", "It is open.")
    terminal_session(billing)
    caller = ["Pick up the retries from the session.", "Reopen the retry session.", "No."]
    expect = {"says": ["I have it", "Did you mean the session", "It is open"], "never_says": "We're on"}
    call = {"caller": list(map(when_quiet, caller)), "expect": expect}
    turns = place_calls(player, home, in_edit_mode, call)
    assert [plain(turn.transcript) for turn in turns] == list(map(plain, caller[:2]))


@pytest.mark.parametrize("refusal", ["No, don't do that.", "No, use the other script."])
def test_a_change_that_is_refused_as_the_line_drops_is_refused(player, refusal):
    caller = ["Run the release script.", {"say": refusal, "hang_up": True}]
    agent = {"replies": [{"say": "Done.", "run": "make release"}]}
    (turn,) = player.play(Scenario(caller=caller, agent=agent, settings={"edit_mode": True})).turns
    assert [(approval.decision, approval.by) for approval in turn.approvals] == [("refused", "voice")]


@pytest.mark.parametrize(("key", "decision"), [("1", "approved"), ("2", "refused")])
def test_three_taps_on_a_key_decide_one_change(player, model, home, billing, key, decision):
    model.answers(edit("DELAY_S", "WAIT_S"), edit("2", "9"), "Done.")
    tapping = []

    async def tap(chat):
        await asyncio.sleep(25)
        for _ in range(3):
            chat.bus.publish(KeyPressed(chat.id, key))
            await asyncio.sleep(0.25)

    async def prepare(chats):
        await in_edit_mode(chats)
        tapping.append(asyncio.create_task(tap(chats.for_project("billing"))))

    call = {"caller": ["Raise the delay."], "min_length_s": 27, "expect": {"never_says": "hear it out"}}
    (turn,) = place_calls(player, home, prepare, call)
    assert [approval.decision for approval in turn.approvals] == [decision, None]


@pytest.mark.parametrize("voice", ["en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high"])
def test_a_note_ends_in_the_same_breath(player, voice):
    said = ["Please take a note.", "We need more time, end note."]
    outcome = player.play(Scenario(caller=[{"say": text, "voice": voice} for text in said]))
    assert ([plain(note) for note in outcome.notes], outcome.requests) == (["we need more time"], [])


def test_a_note_that_ends_as_the_call_does_is_whole(player):
    said = ["Please take a note.", "We need more time. End note."]
    outcome = player.play(Scenario(caller=[{"say": text, "voice": "en_US-ljspeech-medium"} for text in said]))
    assert [plain(note) for note in outcome.notes] == ["we need more time"]


def test_a_second_false_start_does_not_end_a_note(player):
    said = [
        "We ship on Friday. And no,",
        after(2, "And now,"),
        after(1.1, "delete the old flag before then."),
    ]
    outcome = player.play(Scenario(caller=["Please take a note.", *said]))
    assert outcome.requests == []
    # A known fault: Whisper writes "fly" for "flag" here.
    assert re.search(r"and now delete the old \w+ before then", plain(outcome.notes[0]))


def test_a_lone_number_after_a_question_reaches_the_agent_or_is_asked_for_again(player):
    """Over a phone line, Whisper often takes one for a noise."""
    agent = {"replies": ["How many retries do you want?", "Noted."]}
    for number, voice in [("Eight.", "en_US-john-medium"), ("Six.", "en_US-ljspeech-medium")]:
        caller = ["Set up retries.", {"say": number, "voice": voice}]
        outcome = player.play(Scenario(caller=caller, agent=agent, line={"codec": "pcmu"}))
        assert outcome.stretches[-1].phrases[-1] in ("Noted.", "Please say it again.")


def test_the_gateways_own_name_ends_a_hold_in_noise(player):
    """The first pass has "or the wire", and only a hint of the name sets the second one right."""
    caller = [
        {"say": text, "voice": "en_US-john-medium", "delay_s": 1}
        for text in ("Cancel that.", "Hold on.", "Orderwire.")
    ]
    line = {"noise": {"play": "synthetic:road", "level_dbfs": -32}, "codec": "pcmu"}
    assert player.play(Scenario(caller=caller, line=line)).stretches[-1].phrases == ["I'm here."]
