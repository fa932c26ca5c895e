import numpy as np
import pytest

from gateway.replay.sounds import samples_of
from gateway.stt.vocabulary import Vocabulary
from gateway.stt.whisper.recognizer import WhisperRecognizer
from signaling.line import RATE
from signaling.media.pcm import silence
from tests.harness.caller import recording
from tests.harness.scoring import plain


class Jobs(list):
    """Workers that note how long each job may wait."""

    async def run(self, job, slack_s=0):
        self.append(slack_s)
        return job()


async def test_a_short_recording_is_as_urgent_as_a_call(whisper):
    text = await WhisperRecognizer(whisper).transcribe(
        recording("last_commit"), Vocabulary(), slacks := Jobs()
    )
    assert plain(text) == "what changed in the last commit"
    assert not any(slacks)


@pytest.mark.parametrize("audio", [silence(0), silence(5 * RATE), samples_of("synthetic:road") * 0.05])
async def test_no_speech_gives_no_words(whisper, audio):
    assert await WhisperRecognizer(whisper).transcribe(audio.astype(np.float32), Vocabulary(), Jobs()) == ""


async def test_a_long_one_yields_to_calls_and_keeps_the_words_at_a_minutes_end(whisper):
    question = recording("last_commit")
    audio = np.concatenate([question, silence(59 * RATE - len(question)), question, silence(20 * RATE)])
    text = await WhisperRecognizer(whisper).transcribe(audio, Vocabulary(), slacks := Jobs())
    assert plain(text) == plain("What changed in the last commit? " * 2)
    assert all(slacks)
