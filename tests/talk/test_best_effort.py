"""Audio is best-effort: a voice that fails hands over to the next, and the reply says so."""

from tests.harness.caller import dial, recording
from tests.harness.scoring import nearly, plain
from tests.talk.google_server import Fault, after_google

FIRST, REST = "The report is ready.", "It lists every customer. Nothing else has changed."


def choose_google(client, name):
    """Each test has a voice of its own, since one that has failed is left alone for a while."""
    settings = {"tts_provider": "google", "voice": f"en-US-Chirp3-HD-{name}"}
    client.gateway.http.patch(f"/api/chats/{client.chat}/settings", json=settings).raise_for_status()


async def test_a_call_goes_on_in_piper_when_google_stalls_in_mid_reply(shared, newcomer, whisper):
    # The first request loads much of the client, which on a loaded machine would pass for a stall.
    shared.http.post("/api/voices/preview", json={"provider": "google"}).raise_for_status()
    choose_google(newcomer, "Call")
    shared.google.fault = lambda text: Fault("stall") if "customer" in text else None
    shared.model.answers(f"{FIRST} {REST}")
    async with dial(shared.url, newcomer.chat) as caller:
        await caller.hear(0, quiet_s=0.7)
        since = await caller.say(recording("which_branch"))
        heard = await caller.hear(since, quiet_s=2)
    assert FIRST in shared.google.texts
    assert not any("Nothing" in text for text in shared.google.texts)
    assert nearly(REST, whisper.transcribe(after_google(heard)))
    assert newcomer.turns()[-1]["audio_degraded"]


async def test_a_reply_over_http_goes_on_in_piper(shared, newcomer, whisper):
    choose_google(newcomer, "Http")
    shared.google.fault = lambda text: None if text == FIRST else Fault("error", 0.5)
    shared.model.answers(f"{FIRST} {REST}")
    reply = await newcomer.say("Tell me.", chunked_audio="true")
    assert nearly(REST, whisper.transcribe(after_google(newcomer.hear(reply))))
    assert [newcomer.get(url).headers["X-Audio-Degraded"] for url in reply["audio_urls"]] == ["false", "true"]
    assert newcomer.turns()[-1]["audio_degraded"]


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
    assert "report" in plain(whisper.transcribe(client.hear(reply)))
