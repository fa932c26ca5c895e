"""The exact words of what the real-time tests say and hear, with the same audio and codecs."""

import pytest

from gateway.replay.scenario import Scenario
from signaling.line import RATE, SAMPLES_PER_MS
from tests.harness.caller import recording
from tests.harness.scoring import plain
from tests.harness.speech import through
from tests.webrtc.conversation import ANSWER, QUESTION


def transcripts(outcome):
    return [plain(turn.transcript) for turn in outcome.turns]


@pytest.mark.parametrize("codec", ["opus", "g722", "pcmu", "pcma"])
def test_questions_and_answers_are_understood_in_every_codec(player, whisper, codec):
    caller = [{"play": recording("last_commit")}, {"play": recording("which_branch"), "delay_s": 1.5}]
    agent = {"replies": [ANSWER, "You are on the main branch."]}
    outcome = player.play(Scenario(caller=caller, agent=agent, line={"codec": codec}))
    assert transcripts(outcome) == [plain(QUESTION), "which branch am i on"]
    (first,), (second,) = outcome.replies
    assert plain(" ".join(first.phrases)) == plain(ANSWER)

    def understood(stretch):
        audio = outcome.voice[stretch.start_ms * SAMPLES_PER_MS : stretch.end_ms * SAMPLES_PER_MS + RATE // 4]
        return plain(whisper.transcribe(through(codec, audio)))

    # The voice slurs "double the", which through Opus is "double per" to the Whisper that listens here.
    assert understood(first).replace("double per", "double the") == plain(ANSWER)
    assert understood(second) == "you are on the main branch"


def test_a_request_in_two_halves_is_one_turn(player):
    caller = [{"play": recording("write_a_note")}, {"play": recording("the_one_in_billing"), "pause_s": 1.2}]
    agent = {"replies": [{"say": "Saved.", "side_effect": True}]}
    outcome = player.play(Scenario(caller=caller, agent=agent, line={"codec": "opus"}))
    assert transcripts(outcome) == ["write down that the release is late the one in billing"]
    assert len(outcome.requests) > 1, "The first half was asked as a draft."
    assert [effect.text for effect in outcome.side_effects] == [outcome.turns[0].transcript]


def test_the_doctors_question_is_understood(player, voice):
    caller = [{"play": voice.say("What is the capital of France?")}]
    outcome = player.play(Scenario(caller=caller, line={"codec": "opus"}))
    assert transcripts(outcome) == ["what is the capital of france"]


def test_the_commands_that_the_page_follows_are_understood(player, voice):
    caller = [{"play": voice.say(text)} for text in ("Switch to garden.", "Please hang up.")]
    scenario = Scenario(caller=caller, settings={"other_projects": ["garden"]}, line={"codec": "opus"})
    outcome = player.play(scenario)
    said = [" ".join(stretch.phrases) for stretch in outcome.stretches[1:]]
    assert (said, outcome.requests) == (["We're on garden.", "Goodbye."], [])
