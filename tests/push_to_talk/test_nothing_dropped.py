"""Nothing said is dropped."""

import asyncio
import stat
import threading

import psutil

from tests.harness.scoring import plain
from tests.harness.scripted_model import ScriptedModel
from tests.harness.waiting import until
from tests.push_to_talk.client import Client, launch, upload


async def test_turns_keep_their_order_though_one_is_slow_to_transcribe_and_a_client_leaves(shared, client):
    (held := shared.home / "whisper-held").touch()
    asking, before = [], len(client.turns())
    for said in (upload("which_branch"), "Typed second.", upload("last_commit", "Chrome"), "Typed fourth."):
        asking.append(client.begin(said))
        await until(lambda: len(client.turns()) == before + len(asking))
    assert client.states()[before:] == ["transcribing", "waiting"] * 2
    assert {stat.S_IMODE(file.stat().st_mode) for file in shared.home.glob("state/uploads/*")} == {0o600}
    for gone in asking[1:3]:
        gone.cancel()
    held.unlink()
    await asking[3]
    said = ["Which branch am I on?", "Typed second.", "What changed in the last commit?", "Typed fourth."]
    asked = shared.model.prompts[-1].texts("user")[-4:]
    assert list(map(plain, asked)) == list(map(plain, said))
    assert client.states()[before:] == ["done"] * 4


async def test_a_turn_sent_twice_runs_once(shared, client):
    asked, clip = len(shared.model.prompts), upload("which_branch")
    replies = await asyncio.gather(*(client.say(clip, turn_id="twice") for _ in range(3)))
    replies.append(await client.say(clip, turn_id="twice"))
    assert replies == [replies[0]] * 4
    assert len(shared.model.prompts) == asked + 1
    await client.say("Something else.")
    late = await client.say(clip, turn_id="twice")
    assert (late["id"], late["reply"]) == (replies[0]["id"], "It is done.")
    assert len(client.hear(late))
    assert len(shared.model.prompts) == asked + 2


async def check_that_a_stop_tells_those_who_wait_and_keeps_their_recordings(client):
    gateway, before = client.gateway, len(client.turns())
    (held := gateway.home / "whisper-held").touch()
    asking = asyncio.create_task(client.post(upload("which_branch")))
    await until(lambda: len(client.turns()) > before)
    gateway.process.terminate()
    refusal = await asking
    held.unlink()
    assert (refusal.status_code, gateway.process.wait(30)) == (503, 0)
    assert "Traceback" not in gateway.log
    assert len(list(gateway.home.glob("state/uploads/*"))) == 1


async def test_fifty_turns_to_five_chats_outlast_a_kill_and_a_stop_keeps_the_next(tmp_path):
    """Each chat is killed in its third turn, with six typed ones and a recording still waiting."""
    killed, clip = threading.Event(), upload("which_branch")

    def script(prompt):
        if len(prompt.texts("user")) == 3:
            killed.wait(120)
        return f"About {prompt.question}"

    def send(client, number):
        said = f"{client.folder.name} question {number}." if number < 9 else clip
        return client.begin(said, turn_id=str(number), audio_response="false")

    with ScriptedModel() as model:
        model.script = script
        with launch(tmp_path, model) as gateway:
            (tmp_path / "whisper-held").touch()
            old = (await (other := Client(gateway, "other")).say(b""))["audio_url"]
            assert other.get(old).status_code == 200
            clients = [Client(gateway, f"chat{number}") for number in range(5)]
            asking = [send(client, number) for number in range(9) for client in clients]
            await until(lambda: all(len(client.turns()) == 9 for client in clients), 90)
            asking += [send(client, 9) for client in clients]
            await until(lambda: len(model.prompts) == 15 and all(len(c.turns()) == 10 for c in clients), 90)
            accepted = [[turn["id"] for turn in client.turns()] for client in clients]
            agents = psutil.Process(gateway.process.pid).children(recursive=True)
            gateway.process.kill()
        await asyncio.gather(*asking, return_exceptions=True)
        await until(lambda: all(not pi.is_running() or pi.status() == "zombie" for pi in agents))
        assert len(agents) >= 5
        killed.set()
        (tmp_path / "whisper-held").unlink()
        (tmp_path / "state/uploads/left-over").touch()

        with launch(tmp_path, model) as gateway:
            clients = [Client(gateway, f"chat{number}") for number in range(5)]
            # Polling the gateway all this while would take a core from its agents.
            await until(lambda: len(model.prompts) >= 50, 120)
            await until(lambda: all(client.states()[-1] == "done" for client in clients))
            again = await asyncio.gather(
                *(send(client, number) for number in range(10) for client in clients)
            )
            assert sorted(reply["id"] for reply in again) == sorted(each for ids in accepted for each in ids)
            for client, ids in zip(clients, accepted, strict=True):
                turns = client.turns()
                assert [turn["id"] for turn in turns] == ids
                assert [turn["state"] for turn in turns] == ["done", "done", "failed", *["done"] * 7]
                assert "Interrupted" in turns[2]["detail"]
                assert all(t["reply"] == f"About {t['transcript']}" for t in turns if not t["failed"])
                assert plain(turns[9]["transcript"]) == "which branch am i on"
                asked = [
                    p.question for p in model.prompts if p.texts("user")[0].startswith(client.folder.name)
                ]
                assert asked == [turn["transcript"] for turn in turns]
            assert clients[0].get(old).status_code == 404
            assert not list(tmp_path.glob("state/uploads/*"))
            await check_that_a_stop_tells_those_who_wait_and_keeps_their_recordings(clients[0])
