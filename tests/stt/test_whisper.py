import subprocess

import numpy as np
import pytest
from faster_whisper import decode_audio

from gateway.base.errors import StartError
from gateway.stt.whisper.files import whisper_folder
from gateway.stt.whisper.model import Whisper, WhisperSetup
from signaling.line import RATE
from tests.harness.caller import recording
from tests.harness.scoring import plain, word_errors

SENTENCES = [
    f"{who} {what}."
    for who in ("The morning report", "Our second customer", "A new teacher", "The yellow train")
    for what in (
        "arrived before the meeting",
        "needs more time today",
        "was not on the list",
        "came home late",
    )
]


def test_a_question(whisper):
    assert plain(whisper.transcribe(recording("last_commit"))) == "what changed in the last commit"


def test_a_long_utterance_loses_nothing(whisper, voice):
    audio = np.concatenate([voice.say(sentence) for sentence in SENTENCES])
    assert len(audio) > 35 * RATE
    assert word_errors([" ".join(SENTENCES)], [whisper.transcribe(audio)]) < 0.04


@pytest.mark.parametrize("language", [None, "es"])
def test_a_multilingual_model_writes_the_callers_language(need, tmp_path, language):
    sentence = "Buenos días. Quiero saber qué hay en la casa de mi madre."
    subprocess.run(
        [need("espeak-ng"), "-v", "es", "-s", "140", "-w", tmp_path / "es.wav", sentence], check=True
    )
    whisper = Whisper(WhisperSetup(whisper_folder("base"), language=language))
    assert word_errors([sentence], [whisper.transcribe(decode_audio(str(tmp_path / "es.wav")))]) < 0.5


def test_a_converted_folder_loads_as_it_is():
    folder = whisper_folder("base.en")
    assert whisper_folder(str(folder)) == folder


@pytest.mark.parametrize("model", ["bas.en", "/no/such/folder", "./none"])
def test_an_unknown_model_is_named(model):
    with pytest.raises(StartError, match=f"WHISPER_MODEL: {model} is not a size"):
        whisper_folder(model)


def test_an_english_model_refuses_another_language():
    with pytest.raises(StartError, match="WHISPER_LANGUAGE de"):
        Whisper(WhisperSetup(whisper_folder("base.en"), language="de"))
