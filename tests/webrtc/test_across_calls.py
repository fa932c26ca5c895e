"""Work outlives a call, and what one call leaves unheard opens the next."""

import asyncio
import signal
import threading
import time

from tests.harness.caller import dial, recording
from tests.harness.marks import second_try
from tests.harness.scripted_model import Answer
from tests.harness.waiting import until


async def test_a_change_waits_across_a_hang_up_and_a_key_approves_it(gateway, model, whisper, home):
    chat = gateway.open_chat("billing")
    gateway.http.patch(f"/api/chats/{chat}/settings", json={"edit_mode": True})
    model.answers(Answer(tool="bash", arguments={"command": "touch ready"}), "The file is there now.")

    def press_one():
        gateway.http.post(f"/api/chats/{chat}/keys", json={"key": "1"}).raise_for_status()

    async with dial(gateway.url) as caller:
        await caller.hear(0)
        await caller.say(recording("last_commit"))
        await until(lambda: any(turn["approvals"] for turn in gateway.turns(chat)))
    async with dial(gateway.url) as caller:
        await caller.hear_start(0)
        press_one()
        heard = await caller.hear_through(whisper, 0, "shall i")
        assert "run the command" in heard
        assert not (home / "projects/billing/ready").exists()
        pressed_at = time.monotonic()
        press_one()
        assert "file is there" in await caller.hear_through(whisper, pressed_at, "there")
    assert (home / "projects/billing/ready").exists()
    assert [(each["decision"], each["by"]) for each in gateway.turns(chat)[0]["approvals"]] == [
        ("approved", "key")
    ]


@second_try
async def test_a_reply_that_a_tunnel_swallowed_goes_on_from_the_last_sentence_that_arrived(
    gateway, model, whisper
):
    model.answers("The morning was fine. The second part of the day brought heavy rain. It was cold.")
    chat = gateway.open_chat("billing")
    async with dial(gateway.url) as caller:
        await caller.hear(0, quiet_s=0.7)
        asked_at = await caller.say(recording("last_commit"))
        # The first sentence has about 55 loud frames, and the second twice as many.
        await until(lambda: len(caller.speech_between(asked_at)) > 100)
        await caller.vanish()
        await asyncio.sleep(5)
        async with dial(gateway.url) as again:
            heard = await again.hear_through(whisper, 0, "cold")
    assert "second part of the day" in heard
    assert "morning" not in heard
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
