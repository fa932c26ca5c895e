"""The chain of voices, as a call's speaker uses it. Google is the real client, and a server on loopback."""

import asyncio
import io
import os
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from gateway.audio.files import decode
from gateway.audio.playout import Playout
from gateway.base.errors import StartError
from gateway.base.workers import WorkerThreads
from gateway.call.reply import Segment
from gateway.call.synthesizer import Synthesizer
from gateway.push_to_talk.rendered_reply import Grouping, RenderedReply
from gateway.tts import circuit_breaker as sick_list
from gateway.tts import watchdog
from gateway.tts.choice import VoiceChoice
from gateway.tts.fallback import FallbackTts
from gateway.tts.google import GoogleVoice
from gateway.tts.piper import voices as piper_voices
from gateway.tts.piper.files import voice_folder
from gateway.tts.piper.model import PiperModel
from gateway.tts.piper.voices import PiperVoices
from gateway.tts.request import WholeRequest
from gateway.tts.system import system_say
from gateway.tts.text import normalize
from signaling.line import FRAME_MS, RATE
from tests.harness.scoring import nearly, plain
from tests.harness.waiting import until
from tests.push_to_talk.google_server import (
    CHARACTER_S,
    Fault,
    Google,
    after_google,
    send_google_to,
    service_account,
    tone_frames,
)

GOOGLE = VoiceChoice("google")
FIRST, SECOND, THIRD = "It is done.", "The report has three parts in all.", "Nothing else has changed."


@pytest.fixture(scope="module")
def account():
    return service_account()


@pytest.fixture
def google(monkeypatch):
    with Google() as server:
        send_google_to(server.address, monkeypatch.setattr)
        yield server


@pytest.fixture
async def voices(voice, google, account):
    workers = WorkerThreads("speaking", 1)
    made = FallbackTts(PiperVoices(voice, "en_US-john-medium"), workers, GoogleVoice(account, None))
    yield made
    await made.close()
    workers.close()


@pytest.fixture
def broken_piper(voice, monkeypatch):
    monkeypatch.setattr(PiperModel, "sound", lambda *_: 1 / 0)


class Earpiece:
    def __init__(self, voices, choice, *texts):
        self.phrases, self.fell_back = [Segment(text=text) for text in texts], []
        self.playout = Playout(lambda _: None, lambda _: None)
        models = SimpleNamespace(voices=voices, speaking=voices.workers)
        self.speaker = Synthesizer(
            models, self.playout, lambda _: None, lambda: choice, self.fell_back.append
        )
        self.playout.queue.extend(self.phrases)

    async def hear(self):
        """Plays what is rendered at once, so that no sound is ever in hand to cover a wait."""
        speaking, frames = asyncio.create_task(self.speaker.run()), []
        async with asyncio.timeout(30):
            while self.playout.queue:
                if self.playout.queue[0].complete or self.playout.ahead_s > FRAME_MS / 1000:
                    frames.append(self.playout.pull())
                else:
                    await asyncio.sleep(0.005)
                self.speaker.wake()
        speaking.cancel()
        return np.concatenate(frames)


async def render(voices, text, choice):
    await voices.render(order := WholeRequest(text, voices.workers, patience_s=20), choice)
    return order


async def read(voices, text):
    """As for a reply over HTTP."""
    (reading := RenderedReply(VoiceChoice(), Grouping.SENTENCES)).add(normalize(text))
    reading.end()
    await reading.render(voices, voices.workers, lambda: None)
    return reading.chunks


@pytest.mark.parametrize(("name", "streamed"), [(None, True), ("en-GB-Neural2-A", False)])
async def test_google_streams_where_the_voice_allows_and_always_has_a_deadline(
    voices, google, name, streamed
):
    order = await render(voices, SECOND, VoiceChoice("google", name, 1.5))
    (asked,) = google.asked
    assert (asked.text, asked.voice) == (SECOND, name or "en-US-Chirp3-HD-Charon")
    assert (asked.rate, asked.streamed, order.degraded) == (1.5, streamed, False)
    assert asked.deadline_s < 100
    assert tone_frames(order.samples).all()
    assert len(order.samples) / RATE == pytest.approx(len(SECOND) * CHARACTER_S / 1.5, abs=0.02)


@pytest.mark.parametrize("kind", ["error", "stall", "silence"])
async def test_piper_takes_over_in_mid_reply_and_google_is_waited_for_once(voices, google, whisper, kind):
    await render(voices, FIRST, GOOGLE)
    google.fault = lambda text: None if text == FIRST else Fault(kind)
    earpiece = Earpiece(voices, GOOGLE, FIRST, SECOND, THIRD)
    heard = await earpiece.hear()
    assert tone_frames(heard).sum() * FRAME_MS / 1000 == pytest.approx(len(FIRST) * CHARACTER_S, abs=0.06)
    assert nearly(f"{SECOND} {THIRD}", whisper.transcribe(after_google(heard)))
    assert google.texts[1:3] == [FIRST, SECOND]
    assert THIRD not in google.texts
    assert earpiece.fell_back == earpiece.phrases[1:]


@pytest.mark.parametrize("kind", ["stall", "trickle"])
async def test_a_sentence_that_breaks_off_goes_on_from_just_before_the_break(voices, google, whisper, kind):
    await render(voices, FIRST, GOOGLE)
    begun, rest = "The first part lists every single customer", "who was billed twice during the month."
    google.fault = lambda text: Fault(kind, len(begun) / len(text))
    said = plain(whisper.transcribe(after_google(await Earpiece(voices, GOOGLE, f"{begun} {rest}").hear())))
    assert nearly(rest, " ".join(said.split()[-7:]))
    assert "customer" in said
    assert "lists" not in said


async def test_half_a_sentence_that_nobody_has_heard_is_said_again_whole(voices, google, voice):
    google.fault = lambda _: Fault("error", 0.5)
    order = await render(voices, SECOND, GOOGLE)
    assert order.degraded
    assert np.array_equal(order.samples, voice.say(SECOND))


async def test_google_comes_back_without_a_caller_waiting_for_it(voices, google, monkeypatch):
    monkeypatch.setattr(sick_list, "_RETRIES_AFTER_S", [0.05] * 1000)
    google.fault = lambda _: Fault("error")
    assert (await render(voices, FIRST, GOOGLE)).degraded
    await until(lambda: len(google.asked) > 2)
    assert (await render(voices, SECOND, GOOGLE)).degraded
    assert SECOND not in google.texts
    google.fault = lambda _: None
    assert not (await render(voices, FIRST, VoiceChoice("google", "en-GB-Neural2-A"))).degraded
    async with asyncio.timeout(30):
        while (await render(voices, FIRST, GOOGLE)).degraded:
            pass


async def test_a_dropped_phrase_does_not_keep_the_next_waiting_for_google(voices, google, monkeypatch):
    monkeypatch.setattr("gateway.call.synthesizer.PATIENCE_S", 600)
    google.fault = lambda text: Fault("stall") if text == FIRST else None
    earpiece = Earpiece(voices, GOOGLE, FIRST, SECOND)
    hearing = asyncio.create_task(earpiece.hear())
    await until(lambda: google.asked)
    earpiece.playout.queue.popleft()
    assert tone_frames(await hearing).sum() > 50
    assert not earpiece.fell_back


async def test_a_calls_speech_goes_before_replies_that_are_read_over_http(voices, monkeypatch):
    planned, plan, free = [], PiperModel.plan, threading.Event()
    monkeypatch.setattr(PiperModel, "plan", lambda *given: planned.append(given[1]) or plan(*given))
    busy = asyncio.create_task(voices.workers.run(free.wait))
    reading = asyncio.create_task(read(voices, THIRD))
    called = asyncio.create_task(Earpiece(voices, VoiceChoice(), FIRST).hear())
    await asyncio.sleep(0.1)
    free.set()
    await asyncio.gather(busy, reading, called)
    assert planned == [FIRST, THIRD]


async def test_google_chosen_but_not_set_up_is_a_flagged_fallback(voices, google, voice):
    voices.google = None
    order = await render(voices, FIRST, GOOGLE)
    assert (order.degraded, google.asked) == (True, [])
    assert np.array_equal(order.samples, voice.say(FIRST))


@pytest.mark.parametrize(
    "given", ['{"private_key": "hunter2"}', '{"hunter2', "/no/such/hunter2", "hunter2\0"]
)
def test_a_wrong_service_account_is_named_but_not_quoted(given):
    with pytest.raises(StartError, match="GOOGLE_TTS_SERVICE_ACCOUNT_JSON") as error:
        GoogleVoice(given, None)
    assert "hunter2" not in str(error.value)


def test_the_service_account_may_be_a_file(account, tmp_path):
    (tmp_path / "key.json").write_text(account)
    assert GoogleVoice(str(tmp_path / "key.json"), "en-GB-Neural2-A").default == "en-GB-Neural2-A"


async def test_the_systems_voice_takes_over_from_piper(voices, whisper, broken_piper, need):
    need("espeak-ng", "say")
    earpiece = Earpiece(voices, VoiceChoice(), THIRD)
    assert plain(whisper.transcribe(await earpiece.hear())).startswith("nothing else")
    assert earpiece.fell_back


async def test_a_piper_that_hangs_is_waited_for_once_and_used_again_later(voices, voice, monkeypatch, need):
    need("espeak-ng", "say")
    begun, free, sound = [], threading.Event(), PiperModel.sound
    monkeypatch.setattr(
        PiperModel, "sound", lambda *given: begun.append(1) or (free.wait(60) and sound(*given))
    )
    earpiece = Earpiece(voices, VoiceChoice(), FIRST, SECOND)
    hearing = asyncio.create_task(earpiece.hear())
    await until(lambda: begun)
    with monkeypatch.context() as hasty:
        hasty.setattr(watchdog, "_LIMIT_S", 0.2)
        # It queues behind the hung job, for the only worker.
        (chunk,) = await read(voices, THIRD)
        heard = await hearing
    assert len(heard) >= len(system_say(FIRST, 1)) + len(system_say(SECOND, 1))
    assert (earpiece.fell_back, chunk.degraded, len(begun)) == (earpiece.phrases, True, 1)
    assert len(decode(io.BytesIO(chunk.data))) > RATE / 2
    free.set()
    await voices.workers.run(list)
    assert not (await render(voices, FIRST, VoiceChoice())).degraded


def test_text_is_only_text_to_the_systems_voice(need, tmp_path, monkeypatch):
    need("espeak-ng", "say")
    monkeypatch.chdir(tmp_path)
    assert len(system_say("-w out.wav $(touch made); `touch made`", 1)) > RATE
    assert not list(tmp_path.iterdir())
    # As commands, these would set the speed and give phonemes.
    assert np.array_equal(system_say("One \x01400S two [[Tri:]]", 1), system_say("One  400S two   Tri:  ", 1))


async def test_with_no_voice_left_a_recording_says_so_once(voices, whisper, broken_piper, monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    heard = await Earpiece(voices, VoiceChoice(), FIRST, SECOND, THIRD).hear()
    assert nearly("audio is unavailable the reply is saved as text", whisper.transcribe(heard))


async def test_with_no_voice_left_each_file_of_a_reply_still_plays(voices, broken_piper, monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    apology, after = (decode(io.BytesIO(chunk.data)) for chunk in await read(voices, f"{FIRST} {SECOND}"))
    assert apology.any()
    assert not after.any()


@pytest.mark.parametrize("rate", [0.5, 1.5, 2])
async def test_the_local_voices_keep_to_the_rate(voices, need, rate):
    need("espeak-ng", "say")
    usual, changed = await voices.say(SECOND), await voices.say(SECOND, VoiceChoice(rate=rate))
    assert len(usual) / len(changed) == pytest.approx(rate, rel=0.15)
    assert len(system_say(SECOND, 1)) / len(system_say(SECOND, rate)) == pytest.approx(rate, rel=0.2)


async def test_another_piper_voice_is_fetched_while_the_default_speaks(voices, voice, whisper, monkeypatch):
    name, fetched, download = "en_US-ljspeech-medium", asyncio.Event(), piper_voices._download
    voice_folder(name)

    async def slowly(name):
        await fetched.wait()
        await download(name)

    monkeypatch.setattr(piper_voices, "downloaded_voices", list)
    monkeypatch.setattr(piper_voices, "_download", slowly)
    await voices.render(order := WholeRequest(THIRD, voices.workers, patience_s=0.1), VoiceChoice(name=name))
    assert order.degraded
    assert np.array_equal(order.samples, voice.say(THIRD))
    fetched.set()
    order = await render(voices, THIRD, VoiceChoice(name=name))
    assert not order.degraded
    assert not np.array_equal(order.samples, voice.say(THIRD))
    assert nearly(THIRD, whisper.transcribe(order.samples))


async def test_a_voice_that_cannot_be_fetched_is_not_tried_for_each_phrase(
    voices, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for _ in range(2):
        order = await render(voices, FIRST, VoiceChoice(name="en_US-nobody-low"))
        assert order.degraded
        assert len(order.samples) > RATE / 2
    assert caplog.text.count("en_US-nobody-low could not be loaded") == 1
