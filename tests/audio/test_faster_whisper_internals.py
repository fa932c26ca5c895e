"""Each fails if a release of faster-whisper moves the private part that it uses."""

import ctranslate2
import numpy as np
import pytest
from faster_whisper import WhisperModel

from gateway.audio.faster_whisper_internals import FRESH_SILERO_STATE, WhisperParts, run_silero
from gateway.audio.vad import Silero
from gateway.stt.whisper.files import whisper_folder
from signaling.line import RATE
from signaling.media.pcm import silence
from tests.harness.caller import recording


@pytest.fixture(scope="module")
def parts():
    return WhisperParts(WhisperModel(str(whisper_folder("tiny.en")), compute_type="int8"))


def test_its_silero_model_tells_speech_from_silence_and_carries_a_state():
    session = Silero().session

    def probabilities(audio):
        state = FRESH_SILERO_STATE
        for at in range(0, len(audio) - 576, 512):
            probability, state = run_silero(session, audio[at : at + 576], state)
            yield probability
        assert all(np.any(state[name] != fresh) for name, fresh in FRESH_SILERO_STATE.items())

    assert max(probabilities(recording("last_commit"))) > 0.9
    assert max(probabilities(silence(RATE))) < 0.1


def test_its_model_is_ctranslate2s(parts):
    assert isinstance(parts.ctranslate2, ctranslate2.models.Whisper)


def test_its_features_are_a_frame_for_each_10_ms_with_no_padding_to_30_s(parts):
    assert parts.log_mel(silence(RATE)).shape == (80, 101)


def test_its_tokenizer_has_the_tokens_that_a_prompt_needs(parts):
    tokenizer = parts.tokenizer("en")
    assert tokenizer.decode(tokenizer.encode(" Which branch?")) == " Which branch?"
    special = [tokenizer.sot_prev, *tokenizer.sot_sequence, tokenizer.no_timestamps]
    assert len(set(special)) == 3 and min(special) > tokenizer.eot


def test_an_everyday_word_is_one_token_after_a_space(parts):
    assert parts.is_one_token("yesterday")
    assert not parts.is_one_token("kubectl") and not parts.is_one_token("izations")
