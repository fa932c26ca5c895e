"""Real WebRTC calls to the real command. Only the language model is scripted.

They judge only what a busy machine cannot change. The exact words are judged in tests/replay/test_words.py.
"""

import httpx
import numpy as np
import psutil
import pytest

from signaling.line import RATE
from signaling.media.pcm import silence
from tests.harness.caller import dial, recording
from tests.harness.gateway import DEFAULT_MODELS, TOKEN, Gateway
from tests.harness.scoring import plain, resembles
from tests.harness.scripted_model import Answer
from tests.harness.speech import greeting, says, until_said
from tests.harness.waiting import until
from tests.webrtc.conversation import QUESTION, ask_about_the_last_commit

WHICH_BRANCH = "Which branch am I on?"
OPENING = "The report has three parts. The first part lists every customer."
LONG = OPENING + " The second part goes on for a long time." * 10 + " The third part is about refunds."


async def test_with_the_default_models_a_question_is_answered_aloud_from_a_real_tool(home, model):
    with Gateway(home, **DEFAULT_MODELS) as gateway:
        gateway.wait_for_the_second_model()
        caller, asked_at = await ask_about_the_last_commit(gateway, model)
        (turn,) = gateway.turns(gateway.open_chat("billing"))
    assert turn["transcript"] == model.prompts[-1].question
    assert turn["reply"] == "The last commit says: **Double the retry delay**."
    assert (turn["failed"], turn["heard"]) == (False, None)
    assert list(turn["stages_ms"]) == ["pause", "whisper", "held", "model", "opening", "voice", "wait"]
    # Audio goes on while the gateway has nothing to say, and is never digital silence.
    meanwhile = caller.received(asked_at, caller.speech_between(asked_at)[0])
    assert len(meanwhile) >= len(recording("last_commit"))
    assert all(frame.any() for _, frame in caller.frames[5:])
    for private in (TOKEN, "last commit", turn["transcript"], "retry"):
        assert private not in gateway.log


async def test_a_barge_in_stops_the_reply_and_the_agent_knows_what_was_heard(gateway, model):
    model.answers(LONG)
    async with dial(gateway.url) as caller:
        await caller.hears(greeting())
        await caller.say(recording("last_commit"))
        await until_said(OPENING, caller.received)
        model.answers("You are on the main branch.")
        await caller.hears("You are on the main branch.", await caller.say(recording("which_branch")))
    (context,) = model.prompts[-1].texts("assistant")
    assert context.startswith("The report has three parts. The first")
    assert "refunds" not in context
    first, _ = gateway.turns(gateway.open_chat("billing"))
    assert first["reply"] == LONG
    assert context.startswith(first["heard"])


async def test_going_on_makes_one_turn_and_the_first_half_writes_nothing(gateway, model, home):
    def script(prompt):
        if prompt.tool_result:
            return "It is saved now."
        return Answer(tool="write_file", arguments={"path": "note.md", "content": prompt.question})

    model.script = script
    async with dial(gateway.url) as caller:
        caller.microphone.only_speech = True
        await caller.hears(greeting())
        # The pause is in the audio, so that a busy machine cannot make two turns of it.
        halves = [recording("write_a_note"), silence(RATE * 6 // 5), recording("the_one_in_billing")]
        await caller.hears("It is saved now.", await caller.say(np.concatenate(halves)))
    whole = plain(model.prompts[-1].question)
    assert resembles("Write down that the release is late. The one in billing.", whole)
    assert {"write", "down", "release", "late"} & set(whole.split())
    assert {"one", "in", "billing"} & set(whole.split())
    assert [plain(note.read_text()) for note in home.glob("projects/billing/docs/notes/*")] == [whole]
    assert [plain(turn["transcript"]) for turn in gateway.turns(gateway.open_chat("billing"))] == [whole]
    assert list(map(plain, model.prompts[-1].texts("user"))) == [whole]


async def test_a_failure_is_spoken_and_the_context_outlives_a_crash(home, model):
    model.answers(Answer("Wrong key sk-secret", status=401))
    with Gateway(home) as gateway:
        async with dial(gateway.url) as caller:
            await caller.hears(greeting())
            await caller.say(recording("last_commit"))
            await caller.hears("The model provider did not accept the sign-in.")
            agents = psutil.Process(gateway.process.pid).children()
            gateway.process.kill()
        await until(lambda: all(not pi.is_running() or pi.status() == "zombie" for pi in agents))
        assert "sk-secret" not in gateway.log
    model.answers("You are on the main branch.")
    with Gateway(home) as gateway:
        async with dial(gateway.url) as caller:
            await caller.hears(greeting())
            await caller.hears("You are on the main branch.", await caller.say(recording("which_branch")))
        assert [turn["failed"] for turn in gateway.turns(gateway.open_chat("billing"))] == [True, False]
    before_crash, after_crash = model.prompts[-1].texts("user")
    assert resembles(QUESTION, before_crash)
    assert resembles(WHICH_BRANCH, after_crash)


async def test_with_no_model_a_call_is_a_line_test(home):
    with Gateway(home, PI_CODING_AGENT_DIR=str(home / "pi")) as gateway:
        assert "run `orderwire pi` and enter /login" in gateway.log
        async with dial(gateway.url) as caller:
            await caller.hears("No model is set up, so this is a line test. I will repeat what I hear.")
            chat, asked_at = gateway.open_chat("billing"), await caller.say(recording("which_branch"))
            await until(lambda: [turn for turn in gateway.turns(chat) if turn["reply"] and not turn["draft"]])
            (turn,) = gateway.turns(chat)
            await caller.hears(turn["reply"], asked_at)
    assert resembles(WHICH_BRANCH, turn["transcript"])
    assert turn["reply"] == f"I heard: {turn['transcript']}"


async def test_a_newer_call_takes_over_its_chat_and_a_full_gateway_is_busy(home, model):
    (home / "projects/other").mkdir()
    with Gateway(home, VOICE_MAX_CALLS="1") as gateway:
        billing = gateway.open_chat("billing")
        async with dial(gateway.url, billing) as older:
            await older.hears(greeting())
            with pytest.raises(httpx.HTTPStatusError, match="503"):
                async with dial(gateway.url, gateway.open_chat("other")):
                    pass
            async with dial(gateway.url, billing) as newer:
                await until(lambda: older.hung_up)
                await newer.hears(greeting())
                gateway.process.terminate()
                await until(lambda: newer.hung_up)
        assert says(older.received(), "Another call has taken over this chat.")
        assert says(newer.received(), "Orderwire is shutting down.")
        assert gateway.process.wait(20) == 0


async def test_ended_and_dropped_calls_free_everything(gateway):
    process = psutil.Process(gateway.process.pid)

    async def calls(count):
        for number in range(count):
            async with dial(gateway.url) as caller:
                await caller.hear_start(0)
                if number % 3 == 0:
                    assert gateway.http.delete(caller.location).status_code == 200
                    await until(lambda: caller.hung_up)
                elif number % 12 == 11:
                    await caller.vanish()
        await until(lambda: gateway.log.endswith("(0 open)\n"))
        sockets = process.net_connections("udp")
        return np.array(
            [len(sockets), len(process.children()), process.num_threads(), process.memory_info().rss]
        )

    before, after = await calls(3), await calls(12)
    assert list(after[:2]) == [0, 1]
    # asyncio's pool grows to what has run at once, which is three jobs as a call begins. A leak would be 12.
    assert after[2] <= before[2] + 3
    assert after[3] < 1.1 * before[3]
    assert "Traceback" not in gateway.log
