"""The caller's words on their way to turns, commands and decisions."""

import asyncio
from unittest.mock import patch

import pytest

from gateway.agents.sessions import Session
from gateway.chats.turn import State
from gateway.floor.actions import RunCommand
from gateway.floor.events import Pressed
from gateway.floor.floor import Floor
from gateway.language.en.chats import INTERNAL_FAULT
from gateway.language.en.grammar import COMMAND_NAMES
from gateway.language.intents import Intent, SpokenRequest
from tests.call.scene import GARBLED, MUMBLED, on_audio_time

SLOW = {"say": "They pass.", "delay_s": 30}
COMMAND = {"say": "Done.", "run": "make test"}


def record(scene):
    return [(turn.transcript, turn.state) for turn in scene.turns]


async def with_a_change_waiting(scene, reply=COMMAND):
    scene.replies = [reply]
    phone = await scene.dial()
    scene.chat.configure({"edit_mode": True})
    await phone.says("Run the tests.")
    await phone.hears("Shall I?", for_s=1)
    return phone


def decisions(scene):
    return [(approval.decision, approval.by) for approval in scene.turns[0].approvals]


class OneSession:
    """Stands in for the terminal's sessions."""

    def __init__(self, folder):
        (file := folder / "session.jsonl").touch()
        self._session = Session("pi", "1", str(file), folder, "Retries", 0, running=False)

    def recent(self, query="", limit=50):
        return [self._session]

    def best_match(self, words):
        return [self._session]

    def find(self, session_id):
        return self._session


@pytest.mark.parametrize("name", [*sorted(COMMAND_NAMES), "not_in_the_grammar"])
@on_audio_time
async def test_every_command_in_the_grammar_has_a_handler(scene, name):
    """A command with none is answered as a fault, which the last case shows."""
    phone = await scene.dial(sessions=OneSession(scene.chat.folder))
    intent = Intent(name, "latest")
    await phone.call.switcher.look_up(intent)
    command = RunCommand(intent, False, False, False, SpokenRequest("Words.", "Words."))
    with patch.object(Floor, "on", lambda _, now_ms, event: [command] if event == Pressed("9") else []):
        phone.call.tell_floor(Pressed("9"))
    await asyncio.sleep(3)
    assert (INTERNAL_FAULT in phone.heard) == (name not in COMMAND_NAMES)


@on_audio_time
async def test_a_draft_that_the_caller_adds_to_becomes_one_turn(scene):
    phone = await scene.dial()
    await phone.says("Show me the tests.", then_s=1)
    assert scene.turns[0].draft
    await phone.says("For the parser.", then_s=5)
    assert record(scene) == [("Show me the tests. For the parser.", State.DONE)]
    assert not scene.turns[0].draft


@on_audio_time
async def test_a_chats_patience_holds_from_the_moment_that_it_is_set(scene):
    phone = await scene.dial()
    scene.chat.configure({"patience": 5})
    await phone.says("Show me the tests.", then_s=4)
    assert scene.turns[0].draft


@on_audio_time
async def test_a_call_that_hits_a_fault_leaves_no_draft_and_is_shown_as_dropped(scene):
    def broken(frame):
        raise ConnectionResetError

    scene.replies = [SLOW]
    phone = scene.new_phone()
    running = asyncio.create_task(phone.call.run())
    await asyncio.sleep(2)
    await phone.says("Run the tests.", then_s=1)
    assert scene.turns[0].draft
    phone.send = broken
    with pytest.raises(ExceptionGroup):
        await running
    assert record(scene) == [("Run the tests.", State.UNFINISHED)]
    assert (scene.chat.calls, scene.chat.call_state.reason, phone.open) == (0, "dropped", False)


@on_audio_time
async def test_unclear_words_just_after_a_request_do_not_leave_it_a_draft(scene):
    scene.replies = [SLOW]
    phone = await scene.dial()
    await phone.says("Run the tests.", then_s=1)
    assert scene.turns[0].draft
    await phone.says(f"{MUMBLED}Hang up.", then_s=5)
    assert record(scene) == [("Run the tests.", State.RUNNING), ("Hang up.", State.UNFINISHED)]
    assert not scene.turns[0].draft


@on_audio_time
async def test_a_request_that_is_taken_back_is_kept_once_and_never_run(scene):
    scene.replies = [SLOW]
    phone = await scene.dial()
    await phone.says("Delete the branch.", then_s=1)
    await phone.says("Never mind.", then_s=4)
    assert record(scene) == [("Delete the branch.", State.UNFINISHED)]
    assert phone.heard[1:] == ["Cancelled what you just said."]


@on_audio_time
async def test_words_during_work_steer_it_or_wait_in_line_and_the_last_can_be_cancelled(scene):
    scene.replies = [SLOW]
    phone = await scene.dial()
    for words in ("Run the tests.", "Change of plan, skip the slow ones.", "Show the log.", "Cancel that."):
        await phone.says(words, then_s=5)
    assert record(scene) == [
        ("Run the tests.", State.RUNNING),
        ("skip the slow ones.", State.DONE),
        ("Show the log.", State.UNFINISHED),
    ]
    assert phone.heard[1:4] == [
        "I've passed that on.",
        "That's next in line.",
        "Cancelled your last request.",
    ]


@on_audio_time
async def test_words_that_the_agent_cannot_take_as_steering_become_a_turn(scene):
    async def broken(text):
        raise BrokenPipeError

    scene.replies = [SLOW]
    phone = await scene.dial()
    scene.chat.agent.steer = broken
    await phone.says("Run the tests.", then_s=4)
    await phone.says("Change of plan, skip the slow ones.", then_s=4)
    assert record(scene) == [("Run the tests.", State.RUNNING), ("skip the slow ones.", State.WAITING)]


@on_audio_time
async def test_a_call_back_is_promised_only_once_its_draft_is_committed(scene):
    scene.replies = [SLOW]
    phone = await scene.dial(can_ring=lambda: True)
    await phone.says("Run the tests and call me when it's done.", then_s=1)
    assert scene.turns[0].draft and not scene.chat.row.ring_until
    await asyncio.sleep(3)
    assert scene.chat.row.ring_until
    assert (scene.turns[0].transcript, phone.heard[-1]) == ("Run the tests.", "I'll call you when it's done.")


@on_audio_time
async def test_a_failed_transcription_is_said(scene):
    phone = await scene.dial()
    await phone.says(GARBLED, then_s=8)
    assert [(turn.state, turn.detail) for turn in scene.turns] == [(State.FAILED, "Broken.")]
    assert " ".join(phone.heard[1:]) == "I could not make that out, so please say it again."


@on_audio_time
async def test_a_yes_approves_nothing_and_the_word_does(scene):
    phone = await with_a_change_waiting(scene)
    await phone.says("Yes.")
    await phone.hears("Shall I?", for_s=1)
    assert decisions(scene) == [(None, None)]
    await phone.says("Approve.", then_s=4)
    assert decisions(scene) == [("approved", "voice")]
    assert phone.heard[-2:] == ["Going ahead.", "Done."]


@on_audio_time
async def test_a_waiting_change_is_described_again_each_minute(scene):
    phone = await with_a_change_waiting(scene)
    await asyncio.sleep(55)
    assert phone.heard.count("Shall I?") == 1
    await asyncio.sleep(10)
    assert phone.heard.count("Shall I?") == 2


@on_audio_time
async def test_a_decision_on_the_page_ends_the_description_even_after_a_change_of_rate(scene):
    phone = await with_a_change_waiting(scene)
    await phone.says("Say that again.")
    await phone.hears("I want to run")
    await phone.says("Slower.", then_s=0.6)
    scene.chat.approvals.decide(scene.chat.approvals.pending.approval.id, "refuse", "page")
    await asyncio.sleep(8)
    assert phone.heard.count("Shall I?") == 1


@on_audio_time
async def test_a_change_waits_across_a_hang_up_and_lapses_when_its_turn_is_cancelled(scene):
    await (await with_a_change_waiting(scene)).hang_up()
    phone = await scene.dial(greeting_s=0)
    await phone.hears("Shall I?", for_s=1)
    await phone.says("Cancel that.", then_s=3)
    assert (decisions(scene), scene.chat.approvals.pending) == ([("lapsed", None)], None)


@on_audio_time
async def test_the_approving_word_is_not_played_while_a_change_waits(scene):
    phone = await with_a_change_waiting(scene)
    phone.call.output.say("Just say approve.")
    await asyncio.sleep(8)
    assert any(phrase.startswith("Just say") for phrase in phone.heard)
    assert not any("approv" in phrase.lower() for phrase in phone.heard)


@on_audio_time
async def test_the_approving_word_is_taken_out_of_what_was_queued_before_a_change_began_to_wait(scene):
    scene.replies = [{**COMMAND, "delay_s": 4}]
    phone = await scene.dial()
    scene.chat.configure({"edit_mode": True})
    await phone.says("Run the tests.", then_s=3)
    assert not scene.chat.approvals.pending
    phone.call.output.say(
        "This sentence lasts until well after the change has begun to wait. Just say approve."
    )
    await phone.hears("Shall I?")
    assert any(phrase.startswith("Just say") for phrase in phone.heard)
    assert not any("approv" in phrase.lower() for phrase in phone.heard)


@pytest.mark.parametrize(("answer", "resets"), [("Yes.", True), ("No.", False), ("Cancel that.", False)])
@on_audio_time
async def test_starting_over_takes_a_yes(scene, answer, resets):
    phone, session = await scene.dial(), scene.chat.row.session_id
    await phone.says("Start over.")
    await phone.hears("Are you sure?", for_s=1.5)
    await phone.says(answer, then_s=3)
    assert (scene.chat.row.session_id != session) == resets
    assert phone.heard[-1] == ("We're starting afresh." if resets else "All right.")


@on_audio_time
async def test_a_dictated_note_is_stored_as_it_grows_and_saved_at_its_end(scene):
    phone = await scene.dial()
    await phone.says("Take a note. We ship on Friday.", then_s=3)
    assert record(scene) == [("We ship on Friday.", State.UNFINISHED)]
    await phone.says("Tell the team. End note.", then_s=4)
    assert record(scene) == [("We ship on Friday. Tell the team.", State.DONE)]
    (note,) = scene.chat.folder.glob("docs/notes/*")
    assert "We ship on Friday. Tell the team." in note.read_text()
