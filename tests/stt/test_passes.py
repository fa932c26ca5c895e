import contextlib
import logging
import os
import sys
from functools import partial

import numpy as np
import psutil
import pytest

from gateway.audio.cleanup import without_noise
from gateway.replay.sounds import samples_of
from gateway.stt.vocabulary import Vocabulary
from gateway.stt.whisper.files import second_folder, whisper_folder
from gateway.stt.whisper.model import Whisper, WhisperSetup
from gateway.stt.whisper.passes import Transcription
from gateway.stt.whisper.recognizer import WhisperRecognizer
from signaling.line import RATE
from signaling.media.pcm import rms
from tests.harness.caller import recording
from tests.harness.scoring import plain, word_errors
from tests.harness.waiting import until


class Jobs(list):
    async def run(self, job, slack_s=0):
        self.append(job)
        return job()


def hiss(speech, below_db):
    noise = np.random.default_rng(0).normal(0, rms(speech) * 10 ** (-below_db / 20), len(speech) + RATE // 2)
    return np.pad(speech, (RATE // 2, 0)), noise.astype(np.float32)


async def recognized(whisper, audio, **more):
    transcription = Transcription(whisper, Vocabulary(), **more)
    transcription.first_pass(audio)
    return await transcription.finish(jobs := Jobs()), len(jobs)


def nicenesses():
    for thread in psutil.Process().threads():
        with contextlib.suppress(ProcessLookupError):
            yield os.getpriority(os.PRIO_PROCESS, thread.id)


def test_noise_is_lessened_and_clean_speech_is_left_alone():
    speech, noise = hiss(recording("last_commit"), 5)
    assert rms(without_noise(speech + noise) - speech) < 0.6 * rms(noise)
    assert without_noise(speech) is None
    assert without_noise(speech[:100]) is None


async def test_a_larger_model_comes_later_and_transcribes_only_what_the_first_is_unsure_of(voice):
    small = Whisper(WhisperSetup(whisper_folder("tiny.en")))
    said = ["Rename the billing table.", "Which branch has the fix?", "Summarize the parser's tests."]
    noisy = [sum(hiss(voice.say(text), 5)) for text in said]
    alone = [(await recognized(small, audio))[0] for audio in noisy]
    usual = os.nice(0)
    WhisperRecognizer(small, partial(second_folder, "tiny.en", "base.en")).finish_loading(True)
    await until(lambda: small.second, 120)
    if sys.platform == "linux":
        assert os.nice(0) == usual
        assert min(usual + 5, 19) in set(nicenesses())
    helped = [(await recognized(small, audio))[0] for audio in noisy]
    assert word_errors(said, helped) < word_errors(said, alone)
    text, further_jobs = await recognized(small, recording("which_branch"))
    assert (plain(text), further_jobs) == ("which branch am i on", 0)


async def test_a_second_model_that_cannot_be_had_is_named_and_done_without(whisper, caplog):
    with caplog.at_level(logging.WARNING):
        WhisperRecognizer(whisper, partial(second_folder, "base.en", "smal.en")).finish_loading(True)
        await until(lambda: "WHISPER_SECOND_MODEL: smal.en is not a size" in caplog.text)
    assert not whisper.second


@pytest.mark.parametrize(("model", "second"), [("base.en", "off"), ("medium.en", "auto")])
def test_there_may_be_no_second_model(model, second):
    assert second_folder(model, second) is None


async def test_a_hint_helps_a_lone_word_and_makes_none_of_a_cough(whisper, voice):
    hint = ["Stop.", "Slower.", "Faster.", "End note.", "Hang up.", "Sounds off."]
    said = ["Slower.", "Faster.", "End note.", "Sounds off."]
    noisy = [sum(hiss(voice.say(text), 8)) for text in said]
    alone = [(await recognized(whisper, audio))[0] for audio in noisy]
    helped = [(await recognized(whisper, audio, expected=hint))[0] for audio in noisy]
    assert word_errors(said, helped) < word_errors(said, alone)
    assert await recognized(whisper, samples_of("synthetic:cough"), expected=hint) == ("", 0)


async def test_noise_does_not_become_the_primer(whisper):
    for audio in (samples_of("synthetic:road")[: 2 * RATE], np.tile(samples_of("synthetic:cough"), 4)):
        assert not {"show", "set", "what's"} & set(plain((await recognized(whisper, audio))[0]).split())


async def test_an_abandoned_clip_is_not_encoded_again_without_the_primer(whisper, monkeypatch):
    transcription, encode, encoded = Transcription(whisper, Vocabulary()), whisper._encode, []

    def encode_while_the_caller_goes_on(*arguments):
        transcription.cancelled = True
        encoded.append(encode(*arguments))
        return encoded[-1]

    monkeypatch.setattr(whisper, "_encode", encode_while_the_caller_goes_on)
    transcription.first_pass(recording("last_commit"))
    assert (len(encoded), transcription.first_text) == (1, "")


async def test_an_expected_phrase_that_is_heard_clearly_gets_one_pass(whisper, voice):
    said = np.pad(voice.say("Take a note."), (RATE // 2, 0))
    assert await recognized(whisper, said, expected=["Take a note."]) == ("Take a note.", 0)
