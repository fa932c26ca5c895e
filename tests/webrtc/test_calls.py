"""Real WebRTC calls to the real command. Only the language model is scripted."""

import asyncio
import re
import time

import httpx
import numpy as np
import psutil
import pytest

from signaling.line import RATE
from tests.harness.caller import dial, recording
from tests.harness.gateway import TOKEN, Gateway
from tests.harness.marks import second_try
from tests.harness.scoring import nearly, plain
from tests.harness.scripted_model import Answer
from tests.harness.waiting import until
from tests.webrtc.conversation import ask_about_the_last_commit

LONG = (
    "The report has three parts. The first part lists every customer who was billed twice during the month. "
    "The second part explains the cause. The third part is about refunds."
)


@second_try
async def test_a_question_is_answered_aloud_from_a_real_tool(gateway, model, whisper):
    caller = await ask_about_the_last_commit(gateway, model, whisper)
    (turn,) = gateway.turns(gateway.open_chat("billing"))
    assert turn["transcript"] == model.prompts[-1].question
    assert turn["reply"] == "The last commit says: **Double the retry delay**."
    assert (turn["failed"], turn["heard"]) == (False, None)
    assert list(turn["stages_ms"]) == ["pause", "whisper", "held", "model", "opening", "voice", "wait"]
    # Audio never stops, and is never digital silence.
    seconds = caller.frames[-1][0] - caller.frames[0][0]
    assert sum(len(frame) for _, frame in caller.frames) / RATE == pytest.approx(seconds, rel=0.1)
    assert all(frame.any() for _, frame in caller.frames[5:])
    for private in (TOKEN, "last commit", "retry"):
        assert private not in gateway.log


@second_try
async def test_cutting_in_stops_the_reply_and_the_agent_knows_what_was_heard(gateway, model, whisper):
    model.answers(LONG, "You are on the main branch.")
    async with dial(gateway.url) as caller:
        await caller.hear(0, quiet_s=0.7)
        await caller.hear_start(await caller.say(recording("last_commit")))
        await asyncio.sleep(3)
        await caller.say(recording("which_branch"))
        assert nearly("you are on the main branch", whisper.transcribe(await caller.hear(time.monotonic())))
    (context,) = model.prompts[-1].texts("assistant")
    assert context.startswith("The report has three parts. The first")
    assert "month" not in context
    first, _ = gateway.turns(gateway.open_chat("billing"))
    assert first["reply"] == LONG
    assert context.startswith(first["heard"])


async def test_going_on_makes_one_turn_and_the_first_half_writes_nothing(gateway, model, home):
    def script(prompt):
        if prompt.tool_result:
            return "Saved."
        return Answer(tool="write_file", arguments={"path": "note.md", "content": prompt.question})

    model.script = script
    async with dial(gateway.url) as caller:
        caller.microphone.only_speech = True
        await caller.hear(0, quiet_s=0.7)
        await caller.say(recording("write_a_note"))
        await until(lambda: model.prompts)
        await caller.say(recording("the_one_in_billing"))
        await caller.hear_start(time.monotonic())
    whole = plain(model.prompts[-1].question)
    assert re.fullmatch("write down .*release is late .*one in billing", whole)
    assert [plain(note.read_text()) for note in home.glob("projects/billing/docs/notes/*")] == [whole]
    assert [plain(turn["transcript"]) for turn in gateway.turns(gateway.open_chat("billing"))] == [whole]
    assert list(map(plain, model.prompts[-1].texts("user"))) == [whole]


async def test_a_failure_is_spoken_and_the_context_outlives_a_crash(home, model, whisper):
    model.answers(Answer("Wrong key sk-secret", status=401), "Fine.")
    with Gateway(home) as gateway:
        async with dial(gateway.url) as caller:
            await caller.hear(0, quiet_s=0.7)
            heard = await caller.hear(await caller.say(recording("last_commit")))
            assert "provider did not accept" in whisper.transcribe(heard)
            agents = psutil.Process(gateway.process.pid).children()
            gateway.process.kill()
        await until(lambda: all(not pi.is_running() or pi.status() == "zombie" for pi in agents))
        assert "sk-secret" not in gateway.log
    with Gateway(home) as gateway:
        async with dial(gateway.url) as caller:
            await caller.hear(0, quiet_s=0.7)
            await caller.hear_start(await caller.say(recording("which_branch")))
        assert [turn["failed"] for turn in gateway.turns(gateway.open_chat("billing"))] == [True, False]
    before_crash, after_crash = model.prompts[-1].texts("user")
    assert nearly("what changed in the last commit", before_crash)
    assert nearly("which branch am i on", after_crash)


@second_try
async def test_with_no_model_a_call_is_a_line_test(home, whisper):
    with Gateway(home, PI_CODING_AGENT_DIR=str(home / "pi")) as gateway:
        assert "run `orderwire pi` and enter /login" in gateway.log
        async with dial(gateway.url) as caller:
            assert "this is a line test" in plain(whisper.transcribe(await caller.hear(0, quiet_s=2)))
            heard = await caller.hear(await caller.say(recording("which_branch")))
    assert nearly("i heard which branch am i on", whisper.transcribe(heard))


@second_try
async def test_a_newer_call_takes_over_its_chat_and_a_full_gateway_is_busy(home, model, whisper):
    (home / "projects/other").mkdir()
    with Gateway(home, VOICE_MAX_CALLS="1") as gateway:
        billing = gateway.open_chat("billing")
        async with dial(gateway.url, billing) as older:
            await older.hear(0, quiet_s=0.7)
            with pytest.raises(httpx.HTTPStatusError, match="503"):
                async with dial(gateway.url, gateway.open_chat("other")):
                    pass
            since = time.monotonic()
            async with dial(gateway.url, billing) as newer:
                await until(lambda: older.hung_up)
                assert "another call has taken over" in plain(whisper.transcribe(await older.hear(since, 0)))
                since = time.monotonic()
                gateway.process.terminate()
                await until(lambda: newer.hung_up)
                assert "shutting down" in plain(whisper.transcribe(await newer.hear(since, 0)))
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
