"""Work outlives a call, and what one call leaves unheard opens the next."""

import asyncio
import signal
import threading
import time

from tests.harness.caller import dial, recording
from tests.harness.scripted_model import Answer
from tests.harness.speech import greeting, says
from tests.harness.waiting import until


async def test_a_change_waits_across_a_hang_up_and_a_key_approves_it(gateway, model, home):
    chat = gateway.open_chat("billing")
    gateway.http.patch(f"/api/chats/{chat}/settings", json={"edit_mode": True})
    model.answers(Answer(tool="bash", arguments={"command": "touch ready"}), "The file is there now.")

    def press_one():
        gateway.http.post(f"/api/chats/{chat}/keys", json={"key": "1"}).raise_for_status()

    async with dial(gateway.url) as caller:
        await caller.hears(greeting())
        await caller.say(recording("last_commit"))
        await until(lambda: any(turn["approvals"] for turn in gateway.turns(chat)))
    async with dial(gateway.url) as caller:
        await caller.hear_start(0)
        press_one()
        await caller.hears("I want to run the command: touch ready. Shall I?")
        assert not (home / "projects/billing/ready").exists()
        pressed_at = time.monotonic()
        press_one()
        await caller.hears("The file is there now.", pressed_at)
    assert (home / "projects/billing/ready").exists()
    assert [(each["decision"], each["by"]) for each in gateway.turns(chat)[0]["approvals"]] == [
        ("approved", "key")
    ]


async def test_a_reply_that_an_outage_cut_goes_on_from_the_last_sentence_that_arrived(gateway, model):
    first, last = "The morning was fine.", "The night was cold."
    # It is long, so that the outage begins within it on a busy machine too.
    second = "The second part of the day brought heavy rain and a strong wind to the whole of the valley."
    model.answers(f"{first} {second} {last}")
    chat = gateway.open_chat("billing")
    async with dial(gateway.url) as caller:
        await caller.hears(greeting())
        asked_at = await caller.say(recording("last_commit"))
        # The first sentence has about 55 loud frames, and the second over 200.
        await until(lambda: len(caller.speech_between(asked_at)) > 120)
        await caller.vanish()
        await asyncio.sleep(5)
        async with dial(gateway.url) as again:
            await again.hears(last)
    assert says(again.received(), second)
    assert not says(again.received(), first)
    assert gateway.turns(chat)[0]["heard"] is None


async def test_a_stop_lets_the_running_turn_end_and_keeps_the_waiting_one(gateway, model):
    stopping = threading.Event()
    model.script = lambda _: stopping.wait(60) and "Finished."
    chat = gateway.open_chat("billing")

    def send(text):
        data = {"chat_id": chat, "text": text, "audio_response": "false"}
        return asyncio.create_task(asyncio.to_thread(gateway.http.post, "/api/talk", data=data))

    running = send("one")
    await until(lambda: model.prompts)
    waiting = send("two")
    await until(lambda: len(gateway.turns(chat)) == 2)
    gateway.process.send_signal(signal.SIGTERM)
    await until(lambda: "Waiting for the running work" in gateway.log)
    stopping.set()
    assert (await running).json()["reply"] == "Finished."
    assert (await waiting).status_code == 503
    assert (gateway.process.wait(20), len(model.prompts)) == (0, 1)
