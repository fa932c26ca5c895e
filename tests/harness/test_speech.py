"""The real-time tests' judges let a busy machine pass, and no broken line."""

import numpy as np
import pytest

from signaling.line import FRAME_SAMPLES, RATE
from signaling.media.codecs import CODECS
from signaling.media.pcm import silence
from tests.harness.scoring import nearly, resembles
from tests.harness.speech import says, through

SENTENCE = "You are on the main branch."


def frames_of(audio):
    return audio[: len(audio) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)


@pytest.mark.parametrize("codec", CODECS)
def test_a_sentence_is_found_among_others_in_spite_of_gaps_and_lost_frames(voice, codec):
    random, parts = np.random.default_rng(0), [voice.say("The report has three parts.")]
    for frame in frames_of(voice.say(SENTENCE)):
        if random.random() > 0.1:
            parts.append(frame)
        if random.random() < 0.1:
            parts.append(silence(RATE // 4))
    assert says(through(codec, np.concatenate(parts)), SENTENCE)


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda audio: audio[:0], id="nothing"),
        pytest.param(lambda audio: audio / 1000, id="silence"),
        pytest.param(lambda audio: np.random.default_rng(0).normal(0, 0.1, len(audio)), id="noise"),
        pytest.param(
            lambda audio: np.random.default_rng(0).permutation(frames_of(audio)).ravel(), id="out of order"
        ),
        pytest.param(lambda audio: audio[::2], id="too fast"),
        pytest.param(lambda audio: np.repeat(audio, 2), id="too slow"),
        pytest.param(lambda audio: audio[: len(audio) // 2], id="cut short"),
    ],
)
def test_a_broken_line_does_not_say_it(voice, damage):
    assert not says(damage(voice.say(SENTENCE)), SENTENCE)


def test_other_words_do_not_say_it(voice):
    assert not says(
        voice.say("The first part lists every customer who was billed twice in the month."), SENTENCE
    )


def test_a_transcript_needs_half_of_the_words():
    assert resembles(SENTENCE, "You were on a main branch")
    assert not any(resembles(SENTENCE, heard) for heard in ("", "Thank you.", "Branch main the on are you"))


def test_a_negation_is_not_a_small_mistake():
    assert nearly(SENTENCE, "You are on a main branch")
    assert not nearly(SENTENCE, "You are not on the main branch")
