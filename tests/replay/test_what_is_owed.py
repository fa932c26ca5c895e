"""A result or a failure is owed to the caller until they have heard it."""

import asyncio
import time

import pytest

from gateway.chats.chat import OWED_S
from gateway.chats.turn import State, Turn
from gateway.language.errors import SpokenError
from tests.harness.repos import make_repo
from tests.harness.scripted_model import Answer
from tests.replay.calling import RUN_CHECK, after, place_calls, when_quiet

RESULT = "The migration is finished and all the tests pass."
FAILURE = "The push of your notes was refused by the remote, so they are only on this machine."
SILENT = {"min_length_s": 8}


def with_a_result(reply=RESULT):
    async def prepare(chats):
        chat = chats.for_project("billing")
        owed_until = time.time() + OWED_S
        chat.store.save(
            Turn(chat.id, "Run the migration.", State.DONE, reply=reply, aloud=True, owed_until=owed_until)
        )

    return prepare


def as_the_greeting_ends(text, delay_s, **more):
    return {"say": text, "after": "greeting ends", "delay_s": delay_s, **more}


def expecting(call, **expect):
    return {**call, "expect": expect}


@pytest.mark.parametrize(
    ("text", "delay_s"), [("Is it done yet?", 0.1), ("Is it done yet?", 1.6), ("Are you done yet?", 0.6)]
)
def test_a_question_over_the_opening_does_not_cost_the_result(player, model, home, text, delay_s):
    call = {"caller": [as_the_greeting_ends(text, delay_s)]}
    calls = expecting(call, says=f"While you were away. {RESULT}"), expecting(SILENT, never_says="migration")
    result, *_ = place_calls(player, home, with_a_result(), *calls)
    assert (result.heard, result.owed_until) == (None, 0)


def test_asking_for_the_status_in_mid_result_brings_the_rest(player, model, home):
    prepare = with_a_result(f"I have now been through every one of the tables in the database. {RESULT}")
    call = {"caller": [as_the_greeting_ends("Are you done yet?", 4)]}
    place_calls(player, home, prepare, expecting(call, says=RESULT))


def test_a_result_that_is_stopped_unheard_waits_for_the_next_call(player, model, home):
    stopped = expecting({"caller": [as_the_greeting_ends("Stop.", 0.3)]}, never_says="tests pass")
    place_calls(player, home, with_a_result(), stopped, expecting(SILENT, says=RESULT))


@pytest.mark.parametrize("cut", [{"say": "Stop."}, {"say": "Okay.", "hang_up": True}])
def test_a_kept_failure_is_said_until_it_has_been_heard_out(player, model, home, cut):
    async def prepare(chats):
        chats.for_project("billing").add_notice(SpokenError(FAILURE))

    first = {"caller": [{**cut, "at_s": 3}]}
    place_calls(
        player, home, prepare, first, expecting(SILENT, says=FAILURE), expecting(SILENT, never_says="push")
    )


def test_a_kept_failure_outlasts_a_question_over_it(player, model, home):
    async def prepare(chats):
        chats.for_project("billing").add_notice(SpokenError(FAILURE))

    call = {"caller": [{"say": "Which branch am I on?", "at_s": 3}]}
    calls = expecting(call, says=[FAILURE, "scripted answer"]), expecting(SILENT, never_says="push")
    (turn,) = place_calls(player, home, prepare, *calls)
    assert turn.reply == "This is the scripted answer."


def test_a_failure_after_an_open_code_block_is_spoken_on_the_next_call(player, model, home):
    async def prepare(chats):
        chat = chats.for_project("billing")
        reply = "Here it is.\n\n```python\nx = 1\n"
        turn = Turn(chat.id, "Show it.", State.RUNNING, reply=reply, owed_until=time.time() + OWED_S)
        chat.fail(turn, SpokenError("The agent stopped unexpectedly."))

    (turn,) = place_calls(
        player, home, prepare, expecting(SILENT, says=["Here it is", "stopped unexpectedly"])
    )
    assert turn.reply.endswith("x = 1\n```\n\nThe agent stopped unexpectedly.")


def test_work_that_was_typed_during_a_call_opens_the_next(player, model, home, billing):
    model.answers(RUN_CHECK, RESULT)
    typing = []

    async def prepare(chats):
        (chat := chats.for_project("billing")).configure({"edit_mode": True})
        typing.append(asyncio.get_running_loop().call_later(3, chat.submit, "Run the migration."))

    first = expecting({"caller": [{"say": "Hang up.", "at_s": 10}]}, never_says="migration")
    place_calls(player, home, prepare, first, expecting(SILENT, says=RESULT), command_s=40)


def test_a_hang_up_does_not_take_a_typed_turns_reply_out_of_the_context(player, model, home, billing):
    model.answers(RUN_CHECK, RESULT, "Done.")

    async def prepare(chats):
        (chat := chats.for_project("billing")).configure({"edit_mode": True})
        chat.submit("Run the migration.")
        asyncio.get_running_loop().call_later(60, chat.submit, "Now tag it.")

    place_calls(player, home, prepare, {"caller": [{"say": "Hang up.", "at_s": 4}]}, command_s=20)
    assert (model.prompts[-1].question, model.prompts[-1].texts("assistant")) == ("Now tag it.", [RESULT])


def test_another_chats_question_is_put_only_once_the_call_is_there(player, model, home):
    make_repo(home / "projects/storefront")

    async def prepare(chats):
        await with_a_result(f"{RESULT} Shall I delete the old branch?")(chats)
        chats.for_project("storefront")

    told = expecting(SILENT, says="billing has a question for you", never_says="old branch")
    switched = expecting(
        {"caller": [when_quiet("Switch to billing.")]}, says=["We're on billing", "old branch"]
    )
    place_calls(player, home, prepare, told, switched)


def test_work_that_was_left_by_a_switch_opens_the_next_call_once(player, model, home, billing):
    model.answers(Answer("I will run it.", RUN_CHECK.tool, RUN_CHECK.arguments), RESULT)
    make_repo(home / "projects/storefront")

    async def prepare(chats):
        chats.for_project("storefront")
        chats.for_project("billing").configure({"edit_mode": True})

    caller = [when_quiet("Run the migration."), after(6, "Switch to storefront."), when_quiet("Hang up.")]
    first = expecting({"caller": caller}, says="We're on storefront", never_says="tests pass")
    told = ["on storefront", f"While you were away, on billing. {RESULT}", "This call is on storefront"]
    second = expecting(SILENT, says=told, never_says="I will run it")
    (task,) = place_calls(
        player, home, prepare, first, second, expecting(SILENT, never_says="billing"), command_s=40
    )
    assert (task.heard, task.owed_until) == (None, 0)
