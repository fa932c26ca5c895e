import asyncio
import contextlib
import dataclasses
import shutil
import threading
import time
from pathlib import Path

import psutil
import pytest

from gateway.agents.pi.agent import Pi
from gateway.agents.pi.install import pi_command
from gateway.agents.pi.setup import PiSetup
from gateway.agents.registry import AgentRegistry
from gateway.chats.chats import Chats, Projects, call_back
from gateway.chats.store import Store
from gateway.chats.turn import State, Turn
from gateway.language.errors import SpokenError
from tests.harness.scripted_model import Answer
from tests.harness.waiting import until


@pytest.fixture
def store(home):
    with contextlib.closing(Store(home / "db")) as opened:
        yield opened


@pytest.fixture
def chats(home, store, model):
    setup = PiSetup(pi_command())
    agents = AgentRegistry.of(lambda spec: Pi(setup, spec.project, home / spec.folder.name, spec.session_id))
    return Chats(store, agents, Projects([home / "projects"]))


@pytest.fixture
def chat(home, store, chats):
    return chats.get(store.default_chat("billing", home / "projects/billing").id)


def record(store, chat):
    return [(turn.transcript, turn.state, turn.reply.strip()) for turn in store.turns(chat.id)]


async def test_turns_are_answered_in_order_each_as_its_own(chats, chat, store, model):
    model.script = lambda prompt: Answer(f"About {prompt.question}.", delay_s=0.2 * (prompt.question == "a"))
    async with chats.running():
        for text in "abc":
            chat.submit(text)
        assert [turn.transcript for turn in store.turns(chat.id)] == ["a", "b", "c"]
        await until(lambda: not chat.queue)
    assert record(store, chat) == [(text, State.DONE, f"About {text}.") for text in "abc"]
    assert psutil.Process().children() == []


async def test_a_turn_can_be_changed_only_by_its_chat(chats, chat):
    async with chats.running():
        turn = chat.submit("Kept", State.UNFINISHED)
        with pytest.raises(dataclasses.FrozenInstanceError):
            turn.state = State.WAITING


async def test_after_a_crash_only_waiting_turns_run(chats, chat, store, model):
    store.save(Turn(chat.id, "ran", State.RUNNING))
    store.save(Turn(chat.id, "half", State.DONE, draft=True, reply="Too soon."))
    store.save(Turn(chat.id, "waited"))
    async with chats.running():
        await until(lambda: not chat.queue)
    assert record(store, chat) == [
        ("ran", State.FAILED, "I was shut down before I could finish."),
        ("half", State.UNFINISHED, ""),
        ("waited", State.DONE, "This is the scripted answer."),
    ]
    assert [prompt.question for prompt in model.prompts] == ["waited"]


@pytest.mark.parametrize("stage", [State.WAITING, State.RUNNING, State.DONE])
async def test_a_withdrawn_draft_gives_way_to_the_whole_request(chats, chat, store, model, stage):
    async with chats.running():
        draft = chat.submit("Look", draft=True)
        await until(lambda: draft.state is stage)
        chat.withdraw(draft)
        chat.submit("Look at this", replaces=draft)
        await until(lambda: not chat.queue)
    assert record(store, chat) == [("Look at this", State.DONE, "This is the scripted answer.")]
    (whole,) = (prompt for prompt in model.prompts if prompt.question != "Look")
    assert whole.texts("user", "assistant") == ["Look at this"]


async def test_an_empty_reply_and_a_lost_folder_are_each_a_sentence(chats, chat, store, model, home):
    model.answers("")
    async with chats.running():
        chat.submit("one")
        await until(lambda: not chat.queue)
        shutil.rmtree(home / "projects/billing")
        chat.submit("two")
        await until(lambda: not chat.queue)
    assert record(store, chat) == [
        ("one", State.DONE, "The agent finished without an answer."),
        ("two", State.FAILED, "The project's folder is gone."),
    ]


async def test_idle_agents_are_capped_and_chats_that_are_only_opened_do_not_count(chats, store, home):
    async with chats.running():
        for name in "abcde":
            (home / name).mkdir()
            await chats.get(store.default_chat(name, home / name).id).runner.warm()
        for name in "fgh":
            chats.get(store.default_chat(name, home / name).id)
        await chats.reap()
        assert sorted(Path(agent.cwd()).name for agent in psutil.Process().children()) == ["c", "d", "e"]


async def test_a_note_between_a_withdrawn_draft_and_the_next_turn_does_not_keep_the_draft(chats, chat, model):
    async with chats.running():
        draft = chat.submit("Look", draft=True)
        await chat.ended(draft)
        chat.withdraw(draft)
        chat.submit("A dictated note", State.DONE)
        await chat.ended(chat.submit("Next"))
    assert model.prompts[-1].texts("user") == ["Next"]


@pytest.mark.parametrize(("settle", "context"), [("withdraw", ["Typed"]), ("commit", ["Delete", "Typed"])])
async def test_a_typed_turn_waits_for_a_finished_draft_to_be_settled(chats, chat, model, settle, context):
    async with chats.running():
        await chat.ended(draft := chat.submit("Delete", draft=True))
        typed = chat.submit("Typed")
        await asyncio.sleep(0.3)
        getattr(chat, settle)(draft)
        await chat.ended(typed)
    assert model.prompts[-1].texts("user") == context


async def test_turns_taken_before_a_reset_keep_their_context_and_later_ones_have_none(chats, chat, model):
    async with chats.running():
        for text in "ab":
            chat.submit(text)
        chat.reset()
        await chat.ended(chat.submit("c"))
    assert [prompt.texts("user") for prompt in model.prompts] == [["a"], ["a", "b"], ["c"]]


async def test_steering_reaches_the_running_turn_or_else_is_a_turn(chats, chat, store, model):
    steered = threading.Event()
    model.answers(Answer("Looking.", "git_branch", resume=steered), "Done.")
    async with chats.running():
        task = chat.submit("Work")
        await until(lambda: model.prompts)
        chat.steer("Skip the slow ones")
        await until(lambda: store.turns(chat.id)[-1].state is State.DONE)
        steered.set()
        await chat.ended(task)
        assert model.prompts[-1].texts("user") == ["Work", "Skip the slow ones"]
        chat.steer("Too late")
        await until(lambda: model.prompts[-1].question == "Too late" and not chat.queue)
    assert [reply for *_, reply in record(store, chat)] == [
        "Looking.\n\nDone.",
        "Passed on to the running task.",
        "Done.",
    ]
    assert [turn.transcript for turn in store.owed_turns(chat.id)] == ["Too late"]


@pytest.mark.parametrize(("left_s", "rings"), [(60, 1), (-1, 0)])
async def test_a_call_back_rings_once_across_restarts_unless_it_has_expired(
    chats, chat, store, left_s, rings
):
    store.save(Turn(chat.id, "ran", State.RUNNING))
    chat.update(ring_until=time.time() + left_s)
    rung = []

    async def ring(called):
        rung.append(called.id)

    for _ in range(2):
        restarted = Chats(store, chats.agents, chats.projects)
        async with restarted.running():
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(call_back(restarted, ring), 1.3)
    assert rung == [chat.id] * rings


async def test_a_reply_that_is_heard_later_comes_back_into_the_context(chats, chat, model):
    model.answers("One. Two.", "Done.")
    async with chats.running():
        await chat.ended(first := chat.submit("a"))
        for heard in ("One.", None):
            chat.record_playback(first, heard, 0, 0)
            await chat.ended(chat.submit("next"))
    assert ["Two" in prompt.texts("assistant")[0] for prompt in model.prompts[1:]] == [False, True]


async def test_a_pending_notice_is_not_lost_with_a_withdrawn_draft(chats, chat, model):
    async with chats.running():
        chat.add_notice(SpokenError("The push failed."))
        draft = chat.submit("Look", draft=True)
        await until(lambda: draft.reply)
        await asyncio.sleep(0.3)
        chat.withdraw(draft)
        await chat.ended(whole := chat.submit("Look at this", replaces=draft))
    assert whole.reply.endswith("The push failed.")


async def test_a_deleted_chat_stays_deleted(chats, chat, store):
    async with chats.running():
        await chats.delete(chat)
        chat.add_notice(SpokenError("Late news."))
        with pytest.raises(SpokenError, match="deleted"):
            chat.submit("Last words", State.UNFINISHED)
    assert store.chats() == []
