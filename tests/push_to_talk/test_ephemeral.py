"""Audio is ephemeral."""

import asyncio
import threading

import pytest

from gateway.base.workers import WorkerThreads
from gateway.chats.events import TurnChanged
from gateway.chats.turn import State, Turn
from gateway.push_to_talk import audio_cache
from gateway.push_to_talk.audio_cache import AudioCache
from gateway.push_to_talk.rendered_reply import Grouping, RenderedReply
from gateway.tts.engine import VoiceChoice
from gateway.tts.registry import local_tts
from gateway.tts.text import normalize
from tests.harness.waiting import until
from tests.push_to_talk.client import upload


def statuses(client, *replies):
    return [client.get(reply["audio_url"]).status_code for reply in replies]


async def test_audio_lasts_until_its_own_chats_next_turn_or_reset_or_end(shared, client, newcomer):
    first, elsewhere = await newcomer.say("One."), await client.say("One.")
    assert statuses(client, first, first) == [200, 200]
    second = await newcomer.say("Two.")
    assert statuses(client, first, second) == [404, 200]
    shared.http.post(f"/api/chats/{newcomer.chat}/reset").raise_for_status()
    assert statuses(client, second) == [404]
    third = await newcomer.say(b"")
    shared.http.delete(f"/api/chats/{newcomer.chat}").raise_for_status()
    assert statuses(client, third, elsewhere) == [404, 200]


async def test_queued_replies_last_until_they_have_been_played(shared, client):
    go_on = threading.Event()
    shared.model.script = lambda _: go_on.wait(60) and "It is done."
    asking = [client.begin(text) for text in ("One.", "Two.", "Three.")]
    await until(lambda: client.states()[-3:] == ["running", "waiting", "waiting"])
    go_on.set()
    *played, unplayed = await asyncio.gather(*asking)
    assert statuses(client, *played) == [200, 200]
    await client.say("Four.")
    assert statuses(client, *played, unplayed) == [404, 404, 200]


async def test_a_reply_that_is_being_read_aloud_outlasts_a_later_turn(shared, client):
    shared.model.answers("This is the first. This is the second. This is the third.")
    turn = (await client.say("One.", audio_response="false"))["id"]
    # The second time, it is the same audio that is handed out.
    for _ in range(2):
        urls = shared.http.post(f"/api/chats/{client.chat}/turns/{turn}/audio").json()["audio_urls"]
        assert len(urls) == 3
        for url in urls:
            await client.say("Meanwhile.", audio_response="false")
            assert client.get(url).status_code == 200
    await client.say("Afterwards.", audio_response="false")
    assert client.get(urls[0]).status_code == 404


async def test_deleting_a_chat_answers_those_who_wait_and_removes_their_uploads(shared, newcomer):
    (shared.home / "whisper-held").touch()
    asking = newcomer.begin(upload("which_branch"))
    await until(lambda: newcomer.states() == ["transcribing"])
    shared.http.delete(f"/api/chats/{newcomer.chat}").raise_for_status()
    reply = await asking
    assert (reply["failed"], statuses(newcomer, reply)) == (True, [200])
    await until(lambda: not list(shared.home.glob("state/uploads/*")))


@pytest.fixture
def voices(voice):
    yield local_tts(voice, "", workers := WorkerThreads("tts", 1))
    workers.close()


def put_reply(cache, number, chat="chat"):
    rendered = RenderedReply(VoiceChoice(), Grouping.WHOLE)
    rendered.add(normalize("Yes."))
    rendered.end()
    cache.put(rendered, Turn(chat, "", id=number))
    return rendered


async def test_a_queued_reply_that_nobody_fetches_expires(voices, monkeypatch):
    monkeypatch.setattr(audio_cache, "_GRACE_S", 0)
    async with asyncio.TaskGroup() as tasks:
        cache, queued_behind = AudioCache(voices, tasks), Turn("chat", "", State.DONE, id=2)
        rendered = put_reply(cache, 1)
        cache.follow(TurnChanged("chat", queued_behind))
        assert rendered in cache
        await until(lambda: rendered not in cache)


async def test_past_the_limit_on_memory_the_oldest_audio_goes(voices, monkeypatch):
    async with asyncio.TaskGroup() as tasks:
        cache, replies = AudioCache(voices, tasks), []
        for number in range(5):
            replies.append(rendered := put_reply(cache, number, f"chat {number}"))
            assert (await cache.fetch(rendered.chunks[0].name)).data
            monkeypatch.setattr(audio_cache, "_MOST_BYTES", 2.2 * rendered.size)
    assert [rendered in cache for rendered in replies] == [False, False, False, True, True]
