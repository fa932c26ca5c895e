import numpy as np

from gateway.replay.scenario import Scenario
from signaling.line import FRAME_MS, FRAME_SAMPLES, SAMPLES_PER_MS

SENTENCES = ["The parser reads one line at a time, and stops at the first error.", "Nothing is cached."]


def test_two_thousand_words_are_all_spoken_without_a_gap(player):
    reply = " ".join(SENTENCES * 120)
    assert len(reply.split()) > 2000
    scenario = Scenario.model_validate({"caller": ["Read me the whole file."], "agent": {"replies": [reply]}})
    outcome = player.play(scenario)
    ((stretch,),) = outcome.replies
    assert " ".join(stretch.phrases).count("Nothing is cached.") == 120
    assert outcome.turns[0].heard is None
    voice = outcome.voice[stretch.start_ms * SAMPLES_PER_MS : stretch.end_ms * SAMPLES_PER_MS]
    loud = np.flatnonzero(np.abs(voice.reshape(-1, FRAME_SAMPLES)).max(axis=1) > 0.005)
    assert np.diff(loud).max() * FRAME_MS < 400
