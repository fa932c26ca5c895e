import numpy as np
import pytest

from gateway.audio.cleanup import caller_audio
from gateway.audio.echo import EchoGuard
from signaling.line import FRAME_MS, FRAME_SAMPLES, RATE, SAMPLES_PER_MS
from signaling.media.pcm import rms
from tests.harness.caller import recording

SPOKEN_FRAME = 300


def call(voice, gain, delay_ms):
    """Four seconds of our voice, then the caller's."""
    said = voice.say("The last commit moves the retry logic into the billing module, with tests.")[: 4 * RATE]
    played = np.pad(said, (0, 9 * RATE - len(said)))
    heard = np.roll(played, delay_ms * SAMPLES_PER_MS) * np.float32(gain)
    question = recording("last_commit")
    heard[SPOKEN_FRAME * FRAME_SAMPLES :][: len(question)] += question
    guard, sides = EchoGuard(), (audio.reshape(-1, FRAME_SAMPLES) for audio in (played, heard))
    return heard, [frame for pair in zip(*sides, strict=True) for frame in guard.hear(*pair)]


@pytest.mark.parametrize("delay_ms", [0, 250, 1000])
def test_the_delay_is_found_and_the_echo_cancelled(voice, delay_ms):
    _, frames = call(voice, 0.5, delay_ms)
    assert frames[0].delay_frames * FRAME_MS == pytest.approx(delay_ms, abs=40)
    echo = [frame for frame in frames[:SPOKEN_FRAME] if rms(frame.heard) > 0.01]
    assert all(frame.echo_only for frame in echo)
    assert rms(np.concatenate([frame.cancelled for frame in echo])) < 0.1 * 0.5 * 0.08


@pytest.mark.parametrize("gain", [0, 0.5])
def test_whisper_gets_the_microphones_own_samples_where_no_echo_can_be(voice, gain):
    heard, frames = call(voice, gain, 250)
    audio, _ = caller_audio(frames, SPOKEN_FRAME - 20)
    assert np.array_equal(audio, heard[(SPOKEN_FRAME - 20) * FRAME_SAMPLES :])


def test_an_echo_that_has_gone_is_forgotten_after_one_short_reply(voice):
    greeting, reply = (
        np.pad(voice.say(text), (0, 5 * RATE))[: 5 * RATE] for text in ("Orderwire here.", "It is done.")
    )
    played = np.concatenate([greeting, reply])
    heard = np.concatenate([np.roll(greeting, 250 * SAMPLES_PER_MS) * np.float32(0.5), 0 * reply])
    guard, sides = EchoGuard(), (audio.reshape(-1, FRAME_SAMPLES) for audio in (played, heard))
    frames = [frame for pair in zip(*sides, strict=True) for frame in guard.hear(*pair)]
    assert frames[len(frames) // 2].delay_frames is not None
    assert frames[-1].delay_frames is None
