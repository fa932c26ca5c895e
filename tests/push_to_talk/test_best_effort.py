"""Audio is best-effort: a voice that fails hands over to the next, and the reply says so."""

import pytest

from tests.harness.caller import dial, recording
from tests.harness.scoring import plain
from tests.harness.speech import greeting, says
from tests.push_to_talk.google_server import Fault, after_google

FIRST, REST = "The report is ready.", "It lists every customer. Nothing else has changed."


@pytest.fixture
def choose_google(shared, client):
    """Each test has a voice of its own, since one that has failed is left alone for a while."""

    def choose(provider, voice):
        settings = {"tts_provider": provider, "voice": voice}
        shared.http.patch(f"/api/chats/{client.chat}/settings", json=settings).raise_for_status()

    yield lambda name: choose("google", f"en-US-Chirp3-HD-{name}")
    choose(None, None)


async def test_a_call_goes_on_in_piper_when_google_stalls_in_mid_reply(shared, client, choose_google):
    # The first request loads much of the client, which on a loaded machine would pass for a stall.
    shared.http.post("/api/voices/preview", json={"provider": "google"}).raise_for_status()
    shared.google.fault = lambda text: Fault("stall") if "customer" in text else None
    shared.model.answers(f"{FIRST} {REST}")
    async with dial(shared.url, client.chat) as caller:
        await caller.hears(greeting())
        choose_google("Call")
        await caller.hears(REST, await caller.say(recording("which_branch")))
    assert FIRST in shared.google.texts
    assert not any("Nothing" in text for text in shared.google.texts)
    assert says(after_google(caller.received()), REST)
    assert client.turns()[-1]["audio_degraded"]


async def test_a_reply_over_http_goes_on_in_piper(shared, client, choose_google, whisper):
    choose_google("Http")
    shared.google.fault = lambda text: None if text == FIRST else Fault("error", 0.5)
    shared.model.answers(f"{FIRST} {REST}")
    reply = await client.say("Tell me.", chunked_audio="true")
    assert plain(whisper.transcribe(after_google(client.hear(reply)))) == plain(REST)
    assert [client.get(url).headers["X-Audio-Degraded"] for url in reply["audio_urls"]] == ["false", "true"]
    assert client.turns()[-1]["audio_degraded"]


async def test_a_reply_whose_first_voice_stalls_is_flagged(shared, client):
    shared.google.fault = lambda _: Fault("stall")
    choice = {"provider": "google", "name": "en-US-Chirp3-HD-Stalled"}
    assert shared.http.post("/api/voices/preview", json=choice).json()["audio_degraded"]


async def test_without_piper_the_systems_voice_reads_the_reply(shared, client, whisper, need):
    need("espeak-ng", "say")
    (shared.home / "piper-broken").touch()
    shared.model.answers(FIRST)
    reply = await client.say("Tell me.")
    assert (reply["audio_degraded"], reply["failed"]) == (True, False)
    assert plain(whisper.transcribe(client.hear(reply))) == plain(FIRST)
