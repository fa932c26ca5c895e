"""The chain of engines, as a call uses it. Google is the real client, and a server on loopback."""

import asyncio
import io
import os
import threading

import numpy as np
import pytest

from gateway.audio.files import decode
from gateway.audio.playout import Playout
from gateway.base.errors import StartError
from gateway.base.workers import WorkerThreads
from gateway.push_to_talk.rendered_reply import Grouping, RenderedReply
from gateway.tts import fallback, synthesizer, system
from gateway.tts.engine import Speech, SynthesisRequest, VoiceChoice
from gateway.tts.fallback import FallbackTts
from gateway.tts.google import GoogleEngine
from gateway.tts.piper import engine as piper_engine
from gateway.tts.piper.engine import PiperEngine
from gateway.tts.piper.files import voice_folder
from gateway.tts.piper.model import PiperModel
from gateway.tts.registry import local_tts
from gateway.tts.synthesizer import Synthesizer
from gateway.tts.system import SystemEngine, system_say
from gateway.tts.text import normalize
from signaling.line import FRAME_MS, RATE
from tests.harness.scoring import plain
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
async def tts(voice, google, account):
    workers = WorkerThreads("speaking", 1)
    engines = {
        "piper": PiperEngine(voice, "en_US-john-medium"),
        "google": GoogleEngine(account, None),
        "system": SystemEngine(),
    }
    made = FallbackTts(engines, ("piper", "system"), workers)
    yield made
    await made.close()
    workers.close()


@pytest.fixture
def broken_piper(voice, monkeypatch):
    monkeypatch.setattr(PiperModel, "sound", lambda *_: 1 / 0)


class Listener:
    def __init__(self, tts, choice, *texts):
        self.phrases, self.fell_back = [Speech(text=text) for text in texts], []
        self.playout = Playout(lambda _: None, lambda _: None)
        self.synthesizer = Synthesizer(tts, tts.workers, self.playout, lambda: choice, self._rendered)
        self.playout.queue.extend(self.phrases)

    def _rendered(self, speech):
        if speech.degraded and speech not in self.fell_back:
            self.fell_back.append(speech)

    async def hear(self):
        """Plays what is rendered at once, so that no sound is ever in hand to cover a wait."""
        speaking, frames = asyncio.create_task(self.synthesizer.run()), []
        async with asyncio.timeout(30):
            while self.playout.queue:
                if self.playout.queue[0].complete or self.playout.ahead_s > FRAME_MS / 1000:
                    frames.append(self.playout.pull())
                else:
                    await asyncio.sleep(0.005)
                self.synthesizer.wake()
        speaking.cancel()
        return np.concatenate(frames)


async def render(tts, text, choice, patience_s=20):
    speech = Speech(text=text)
    await tts.render(SynthesisRequest(speech, tts.workers, choice, min_patience_s=patience_s))
    return speech


async def read(tts, text):
    """As for a reply over HTTP."""
    (reply := RenderedReply(VoiceChoice(), Grouping.SENTENCES)).add(normalize(text))
    reply.end()
    await reply.render(tts, tts.workers, lambda: None)
    return reply.chunks


@pytest.mark.parametrize(("name", "streamed"), [(None, True), ("en-GB-Neural2-A", False)])
async def test_google_streams_where_the_voice_allows_and_always_has_a_deadline(tts, google, name, streamed):
    speech = await render(tts, SECOND, VoiceChoice("google", name, 1.5))
    (asked,) = google.asked
    assert (asked.text, asked.voice) == (SECOND, name or "en-US-Chirp3-HD-Charon")
    assert (asked.rate, asked.streamed, speech.degraded) == (1.5, streamed, False)
    assert asked.deadline_s < 100
    assert tone_frames(speech.samples).all()
    assert len(speech.samples) / RATE == pytest.approx(len(SECOND) * CHARACTER_S / 1.5, abs=0.02)


@pytest.mark.parametrize("kind", ["error", "stall", "silence"])
async def test_piper_takes_over_in_mid_reply_and_google_is_waited_for_once(tts, google, whisper, kind):
    await render(tts, FIRST, GOOGLE)
    google.fault = lambda text: None if text == FIRST else Fault(kind)
    listener = Listener(tts, GOOGLE, FIRST, SECOND, THIRD)
    heard = await listener.hear()
    assert tone_frames(heard).sum() * FRAME_MS / 1000 == pytest.approx(len(FIRST) * CHARACTER_S, abs=0.06)
    assert plain(whisper.transcribe(after_google(heard))) == plain(f"{SECOND} {THIRD}")
    assert google.texts[1:3] == [FIRST, SECOND]
    assert THIRD not in google.texts
    assert listener.fell_back == listener.phrases[1:]


@pytest.mark.parametrize("kind", ["stall", "trickle"])
async def test_a_sentence_that_breaks_off_goes_on_from_just_before_the_break(tts, google, whisper, kind):
    await render(tts, FIRST, GOOGLE)
    begun, rest = "The first part lists every single customer", "who was charged twice during the month."
    google.fault = lambda text: Fault(kind, len(begun) / len(text))
    said = plain(whisper.transcribe(after_google(await Listener(tts, GOOGLE, f"{begun} {rest}").hear())))
    assert said.endswith(plain(rest))
    assert "customer" in said
    assert "lists" not in said


async def test_half_a_sentence_that_nobody_has_heard_is_said_again_whole(tts, google, voice):
    google.fault = lambda _: Fault("error", 0.5)
    speech = await render(tts, SECOND, GOOGLE)
    assert speech.degraded
    assert np.array_equal(speech.samples, voice.say(SECOND))


async def test_google_comes_back_without_a_caller_waiting_for_it(tts, google, monkeypatch):
    monkeypatch.setattr(fallback, "_PROBES_AFTER_S", [0.05] * 1000)
    google.fault = lambda _: Fault("error")
    assert (await render(tts, FIRST, GOOGLE)).degraded
    await until(lambda: len(google.asked) > 2)
    assert (await render(tts, SECOND, GOOGLE)).degraded
    assert SECOND not in google.texts
    google.fault = lambda _: None
    assert not (await render(tts, FIRST, VoiceChoice("google", "en-GB-Neural2-A"))).degraded
    async with asyncio.timeout(30):
        while (await render(tts, FIRST, GOOGLE)).degraded:
            pass


async def test_a_dropped_phrase_does_not_keep_the_next_waiting_for_google(tts, google, monkeypatch):
    monkeypatch.setattr(synthesizer, "PATIENCE_S", 600)
    google.fault = lambda text: Fault("stall") if text == FIRST else None
    listener = Listener(tts, GOOGLE, FIRST, SECOND)
    hearing = asyncio.create_task(listener.hear())
    await until(lambda: google.asked)
    listener.playout.queue.popleft()
    assert tone_frames(await hearing).sum() > 50
    assert not listener.fell_back


async def test_a_calls_speech_goes_before_replies_that_are_read_over_http(tts, monkeypatch):
    planned, plan, free = [], PiperModel.plan, threading.Event()
    monkeypatch.setattr(PiperModel, "plan", lambda *given: planned.append(given[1]) or plan(*given))
    busy = asyncio.create_task(tts.workers.run(free.wait))
    reply = asyncio.create_task(read(tts, THIRD))
    called = asyncio.create_task(Listener(tts, VoiceChoice(), FIRST).hear())
    await asyncio.sleep(0.1)
    free.set()
    await asyncio.gather(busy, reply, called)
    assert planned == [FIRST, THIRD]


async def test_google_chosen_but_not_set_up_is_a_flagged_fallback(tts, google, voice):
    speech = await render(local_tts(voice, "", tts.workers), FIRST, GOOGLE)
    assert (speech.degraded, google.asked) == (True, [])
    assert np.array_equal(speech.samples, voice.say(FIRST))


@pytest.mark.parametrize(
    "given", ['{"private_key": "hunter2"}', '{"hunter2', "/no/such/hunter2", "hunter2\0"]
)
def test_a_wrong_service_account_is_named_but_not_quoted(given):
    with pytest.raises(StartError, match="GOOGLE_TTS_SERVICE_ACCOUNT_JSON") as error:
        GoogleEngine(given, None)
    assert "hunter2" not in str(error.value)


def test_the_service_account_may_be_a_file(account, tmp_path):
    (tmp_path / "key.json").write_text(account)
    assert GoogleEngine(str(tmp_path / "key.json"), "en-GB-Neural2-A").resolve(None) == "en-GB-Neural2-A"


async def test_the_systems_voice_takes_over_from_piper(tts, whisper, broken_piper, need):
    need("espeak-ng", "say")
    listener = Listener(tts, VoiceChoice(), THIRD)
    assert plain(whisper.transcribe(await listener.hear())).startswith("nothing else")
    assert listener.fell_back


async def test_a_piper_that_hangs_is_waited_for_once_and_used_again_later(tts, voice, monkeypatch, need):
    need("espeak-ng", "say")
    begun, free, sound = [], threading.Event(), PiperModel.sound
    monkeypatch.setattr(
        PiperModel, "sound", lambda *given: begun.append(1) or (free.wait(60) and sound(*given))
    )
    listener = Listener(tts, VoiceChoice(), FIRST, SECOND)
    hearing = asyncio.create_task(listener.hear())
    await until(lambda: begun)
    with monkeypatch.context() as hasty:
        hasty.setattr(piper_engine, "_HUNG_AFTER_S", 0.2)
        # It queues behind the hung job, for the only worker.
        (chunk,) = await read(tts, THIRD)
        heard = await hearing
    assert len(heard) >= len(system_say(FIRST, 1)) + len(system_say(SECOND, 1))
    assert (listener.fell_back, chunk.degraded, len(begun)) == (listener.phrases, True, 1)
    assert len(decode(io.BytesIO(chunk.data))) > RATE / 2
    free.set()
    await tts.workers.run(list)
    assert not (await render(tts, FIRST, VoiceChoice())).degraded


async def test_a_failed_system_voice_is_skipped_until_it_works_but_piper_is_tried_for_each_phrase(
    tts, monkeypatch
):
    asked, planned, tone, working = [], [], np.ones(RATE, np.float32), threading.Event()

    def system_voice(text, rate):
        asked.append(text)
        if not working.is_set():
            raise OSError
        return tone

    monkeypatch.setattr(system, "system_say", system_voice)
    monkeypatch.setattr(PiperModel, "plan", lambda *given: planned.append(given[1]) or 1 / 0)
    monkeypatch.setattr(fallback, "_PROBES_AFTER_S", [0.05] * 1000)
    for text in (FIRST, SECOND):
        assert np.array_equal(await tts.say(text), tts.apology)
    assert planned == [FIRST, SECOND]
    assert FIRST in asked and SECOND not in asked
    working.set()
    async with asyncio.timeout(30):
        while not np.array_equal(await tts.say(THIRD), tone):
            pass


def test_text_is_only_text_to_the_systems_voice(need, tmp_path, monkeypatch):
    need("espeak-ng", "say")
    monkeypatch.chdir(tmp_path)
    assert len(system_say("-w out.wav $(touch made); `touch made`", 1)) > RATE
    assert not list(tmp_path.iterdir())
    # As commands, these would set the speed and give phonemes.
    assert np.array_equal(system_say("One \x01400S two [[Tri:]]", 1), system_say("One  400S two   Tri:  ", 1))


async def test_with_no_voice_left_a_recording_says_so_once(tts, whisper, broken_piper, monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    heard = await Listener(tts, VoiceChoice(), FIRST, SECOND, THIRD).hear()
    # Whisper writes "save as" for the recording's "saved as".
    said = plain(whisper.transcribe(heard)).replace("save as", "saved as")
    assert said == "audio is unavailable the reply is saved as text"


async def test_with_no_voice_left_each_file_of_a_reply_still_plays(tts, broken_piper, monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    apology, after = (decode(io.BytesIO(chunk.data)) for chunk in await read(tts, f"{FIRST} {SECOND}"))
    assert apology.any()
    assert not after.any()


@pytest.mark.parametrize("rate", [0.5, 1.5, 2])
async def test_the_local_voices_keep_to_the_rate(tts, need, rate):
    need("espeak-ng", "say")
    usual, changed = await tts.say(SECOND), await render(tts, SECOND, VoiceChoice(rate=rate))
    assert len(usual) / len(changed.samples) == pytest.approx(rate, rel=0.15)
    assert len(system_say(SECOND, 1)) / len(system_say(SECOND, rate)) == pytest.approx(rate, rel=0.2)


async def test_another_piper_voice_is_fetched_while_the_default_speaks(tts, voice, whisper, monkeypatch):
    name, fetched, download = "en_US-ljspeech-medium", asyncio.Event(), piper_engine._download
    voice_folder(name)

    async def slowly(name):
        await fetched.wait()
        await download(name)

    monkeypatch.setattr(piper_engine, "downloaded_voices", list)
    monkeypatch.setattr(piper_engine, "_download", slowly)
    speech = await render(tts, THIRD, VoiceChoice(name=name), patience_s=0.1)
    assert speech.degraded
    assert np.array_equal(speech.samples, voice.say(THIRD))
    fetched.set()
    speech = await render(tts, THIRD, VoiceChoice(name=name))
    assert not speech.degraded
    assert not np.array_equal(speech.samples, voice.say(THIRD))
    assert plain(whisper.transcribe(speech.samples)) == plain(THIRD)


async def test_a_voice_that_cannot_be_fetched_is_not_tried_for_each_phrase(
    tts, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for _ in range(2):
        speech = await render(tts, FIRST, VoiceChoice(name="en_US-nobody-low"))
        assert speech.degraded
        assert len(speech.samples) > RATE / 2
    assert caplog.text.count("en_US-nobody-low could not be loaded") == 1


async def test_a_name_counts_only_for_the_engine_that_is_chosen(tts, google, voice):
    google.fault = lambda _: Fault("error")
    speech = await render(tts, FIRST, VoiceChoice("google", "en_US-ljspeech-medium"))
    assert google.asked[0].voice == "en-US-Chirp3-HD-Charon"
    assert np.array_equal(speech.samples, voice.say(FIRST))


async def test_an_unknown_engine_is_the_default_one(tts, voice):
    speech = await render(tts, FIRST, VoiceChoice("other"))
    assert not speech.degraded
    assert np.array_equal(speech.samples, voice.say(FIRST))


async def test_frames_wake_no_task_while_there_is_nothing_to_render_or_no_room(tts, monkeypatch):
    listener, waits, wait = Listener(tts, VoiceChoice()), [], asyncio.Event.wait
    monkeypatch.setattr(asyncio.Event, "wait", lambda event: waits.append(event) or wait(event))
    running = asyncio.create_task(listener.synthesizer.run())

    async def frames():
        for _ in range(10):
            await asyncio.sleep(0)
            listener.synthesizer.wake()

    await frames()
    assert len(waits) == 1
    listener.playout.queue += [Speech(np.zeros(5 * RATE, np.float32), complete=True), Speech(text=FIRST)]
    await frames()
    assert len(waits) == 2
    listener.playout.queue.popleft()
    listener.synthesizer.wake()
    await until(lambda: listener.playout.queue[0].complete)
    running.cancel()
