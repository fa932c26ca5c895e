"""What a call says, in which order, and what it records as heard and as owed."""

import asyncio
import time

import numpy as np
import pytest

from gateway.agents.agent import MessageEnded, Text
from gateway.chats.reply import REST_OWED_S
from gateway.chats.turn import State
from gateway.language.errors import SpokenError
from gateway.tts.engine import Engine
from signaling.line import RATE, Outage
from tests.call.scene import WORD_S, on_audio_time

FIRST, SECOND, THIRD = (
    "It doubled the retry delay.",
    "It also added one more test.",
    "Nobody has reviewed it.",
)
REPLY = f"{FIRST} {SECOND} {THIRD}"
GREETING = "Orderwire here, on billing."


async def into_the_second_sentence(scene):
    scene.replies = [REPLY, "You did."]
    phone = await scene.dial()
    await phone.says("What changed?")
    await phone.hears(SECOND, for_s=1)
    return phone


@on_audio_time
async def test_a_reply_that_is_played_to_its_end_is_heard_and_no_longer_owed(scene):
    phone = await into_the_second_sentence(scene)
    assert scene.turns[0].owed_until
    await asyncio.sleep(4)
    assert phone.heard == [GREETING, FIRST, SECOND, THIRD]
    (turn,) = scene.turns
    assert (turn.heard, turn.owed_until) == (None, 0)
    assert list(turn.stages_ms) == ["pause", "whisper", "held", "model", "opening", "voice", "wait"]
    assert [state for state in phone.states if state != "listening"] == ["speaking", "thinking", "speaking"]


@on_audio_time
async def test_a_barge_in_records_the_words_that_were_played(scene):
    phone = await into_the_second_sentence(scene)
    await phone.says("Who wrote that?", then_s=4)
    assert phone.heard[-2:] == [SECOND, "You did."]
    assert (scene.turns[0].heard, scene.turns[0].owed_until) == (f"{FIRST} It also added", 0)


@on_audio_time
async def test_go_on_brings_a_stopped_reply_back_from_the_start_of_its_phrase(scene):
    phone = await into_the_second_sentence(scene)
    await phone.says("Stop.", then_s=3)
    assert scene.turns[0].heard
    await phone.says("Go on.", then_s=6)
    assert phone.heard[1:] == [FIRST, SECOND, SECOND, THIRD]
    assert [turn.heard for turn in scene.turns] == [None]


class WordByWord(Engine):
    """Like Piper, it begins on a phrase that is not yet whole."""

    async def render(self, request, voice):
        said = 0
        while True:
            known = len(request.text.split())
            request.add(np.full((known - said) * round(WORD_S * RATE), 0.1, np.float32))
            said = known
            if request.speech.whole:
                return
            await request.wait_for_change()


@on_audio_time
async def test_a_reply_that_is_brought_back_before_its_first_phrase_is_whole_is_not_rendered_twice(scene):
    opening, rest, go_on = "It doubled the retry delay of the", " client.", asyncio.Event()

    async def stalls(request, emit):
        emit(Text(opening))
        await go_on.wait()
        emit(Text(rest))
        emit(MessageEnded())

    scene.engine, scene.chat.agent.ask = WordByWord(), stalls
    phone = await scene.dial()
    await phone.says("What changed?")
    await phone.hears("It doubled", for_s=3)
    await phone.says("Stop.", then_s=3)
    await phone.says("Go on.")
    await phone.hears("It doubled")
    assert phone.segments[-1] is phone.segments[-2] and not phone.segments[-1].whole
    go_on.set()
    await asyncio.sleep(6)
    segment = phone.segments[-1]
    assert (segment.text, segment.played) == (opening + rest, 8 * round(WORD_S * RATE))


@on_audio_time
async def test_go_on_brings_back_a_notice_too(scene):
    phone = await scene.dial()
    await phone.says("Help.")
    await phone.hears("You can also say", for_s=0.5)
    await phone.says("Stop.", then_s=3)
    await phone.says("Go on.")
    await phone.hears("Or hang up.")
    assert sum("You can also say" in phrase for phrase in phone.heard) == 2


@on_audio_time
async def test_the_next_call_goes_on_from_the_phrase_that_a_hang_up_cut_and_the_one_after_does_not(scene):
    await (await into_the_second_sentence(scene)).hang_up()
    await asyncio.sleep(5)
    assert scene.turns[0].heard == FIRST
    assert 0 < scene.turns[0].owed_until <= time.time() + REST_OWED_S
    assert (await scene.dial(greeting_s=9)).heard == [GREETING, "As I was saying.", SECOND, THIRD]
    assert scene.turns[0].heard is None
    assert (await scene.dial(greeting_s=9)).heard == [GREETING]


@pytest.mark.parametrize("late_s", [0, 0.3])
@on_audio_time
async def test_a_second_device_takes_over_in_mid_reply(scene, late_s):
    """With a late frame, the first call is still on the chat when the second has begun."""
    first = await into_the_second_sentence(scene)
    first.late_s = late_s
    await asyncio.sleep(0.03)
    second = await scene.dial(greeting_s=9)
    assert first.heard[-1] == "Another call has taken over this chat."
    assert (first.states[-1], first.ended.done()) == ("taken_over", True)
    assert second.heard == [GREETING, "As I was saying.", SECOND, THIRD]
    assert scene.chat.call_state.call == second.call.id


@on_audio_time
async def test_a_long_outage_goes_back_over_what_it_swallowed(scene):
    phone = await into_the_second_sentence(scene)
    phone.sends(Outage(2000))
    await asyncio.sleep(8)
    assert phone.heard[1:] == [FIRST, SECOND, FIRST, SECOND, THIRD]
    assert scene.turns[0].heard is None


@on_audio_time
async def test_what_an_outage_swallowed_is_not_recorded_as_heard(scene):
    phone = await into_the_second_sentence(scene)
    phone.sends(Outage(2000))
    await phone.hears(FIRST, for_s=1)
    await phone.says("Who wrote that?", then_s=4)
    assert scene.turns[0].heard == "It doubled the"


@on_audio_time
async def test_a_result_that_the_caller_talks_over_as_it_begins_is_said_again(scene):
    scene.replies = [{"say": FIRST, "delay_s": 8}, "You did."]
    phone = await scene.dial()
    await phone.says("What changed?", then_s=3)
    await phone.hang_up()
    await asyncio.sleep(8)
    phone = await scene.dial(greeting_s=0)
    await phone.hears(FIRST, for_s=0.2)
    await phone.says("Who wrote the parser?", then_s=8)
    assert phone.heard[1:] == ["While you were away.", FIRST, "While you were away.", FIRST, "You did."]


@on_audio_time
async def test_a_reply_waits_while_the_caller_is_on_hold(scene):
    scene.replies = [{"say": FIRST, "delay_s": 8}]
    phone = await scene.dial()
    await phone.says("What changed?", then_s=3)
    await phone.says("Hold on.", then_s=20)
    assert scene.turns[0].state is State.DONE and FIRST not in phone.heard
    await phone.says("Operator.", then_s=4)
    assert phone.heard[-2:] == ["I'm here.", FIRST]


@on_audio_time
async def test_a_pending_notice_is_cleared_only_once_it_has_been_heard(scene):
    notice = "The push of your notes has failed."
    phone = await scene.dial()
    scene.chat.add_notice(SpokenError(notice))
    await phone.hears(notice, for_s=0.5)
    await phone.says("Stop.", then_s=5)
    assert (phone.heard.count(notice), scene.chat.pending_notices) == (1, notice)
    assert notice in (await scene.dial(greeting_s=6)).heard
    assert scene.chat.pending_notices == ""


@on_audio_time
async def test_only_the_chat_in_focus_is_heard_and_the_other_owes_its_reply(scene):
    scene.replies = [{"say": FIRST, "delay_s": 8}]
    phone = await scene.dial()
    await phone.says("What changed?", then_s=3)
    await phone.says("Switch to website.", then_s=10)
    assert phone.heard[1:] == ["We're on website."]
    assert scene.turns[0].heard == ""
    assert (scene.chat.calls, phone.call.chats.focus.name) == (0, "website")
    await phone.says("Switch back.", then_s=6)
    assert phone.heard[2:] == ["We're on billing.", "While you were away.", FIRST]
