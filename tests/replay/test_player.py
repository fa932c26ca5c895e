import numpy as np
import pytest

from gateway.replay.expectations import failures
from gateway.replay.scenario import Expect, Scenario
from tests.harness.repos import git, make_repo
from tests.harness.scripted_model import Answer

THREE_SENTENCES = "The parser reads invoices. It was changed on Monday by the billing team. Nobody tested it."
SECOND_THOUGHT = [{"say": "Look at the parser."}, {"say": "The one in billing.", "pause_s": 1.2}]


def test_a_bad_line_gives_the_same_call_every_time(player):
    line = {
        "codec": "pcmu",
        "loss": 0.05,
        "jitter_ms": 40,
        "noise": {"play": "synthetic:road", "level_dbfs": -45},
    }
    scenario = Scenario(caller=["What changed in the last commit?"], line=line)
    first, second = player.play(scenario), player.play(scenario)
    assert len(first.turns) == 1
    assert first.timeline == second.timeline
    assert np.array_equal(first.microphone, second.microphone)
    assert np.array_equal(first.voice, second.voice)


def test_a_scripted_reply_with_no_words_is_not_silence(player):
    (turn,) = player.play(Scenario(caller=["Which file reads them?"], agent={"replies": [""]})).turns
    assert turn.reply == "The agent finished without an answer."


@pytest.fixture(scope="module")
def barge_in(player):
    caller = [
        "Which file reads them?",
        {"say": "What was that final part?", "after": "reply 1 starts", "delay_s": 2.6},
    ]
    return player.play(Scenario(caller=caller, agent={"replies": [THREE_SENTENCES, "Monday."]}))


def test_a_sound_falls_where_it_was_asked_to_and_the_voice_where_it_is_said_to(barge_in):
    (stretch, *_), _ = barge_in.replies
    assert barge_in.sounds[1].start_ms == stretch.start_ms + 2600
    since_ms = barge_in.sounds[0].start_ms
    first_loud_ms = since_ms + np.argmax(np.abs(barge_in.voice[since_ms * 16 :]) > 0.01) / 16
    assert 0 <= first_loud_ms - stretch.start_ms < 20


def test_expectations_that_hold(barge_in):
    turns = [
        {
            "words": "WHICH file feeds them",
            "word_errors": 1,
            "heard": "reads invoices",
            "not_heard": "nobody",
        },
        {
            "has": "final part",
            "lacks": "art",
            "heard_all": True,
            "context_has": "invoices",
            "context_lacks": "tested",
        },
    ]
    counts = {"interruptions": 1, "pauses": {"at_least": 1}, "replies": 2, "side_effects": 0, "talk_overs": 0}
    assert failures(Expect(turns=turns, longest_gap_s=1.5, longest_overlap_s=0.4, **counts), barge_in) == []


@pytest.mark.parametrize(
    ("expect", "says"),
    [
        ({"turns": [{}]}, 'expected no such turn, but got "What was that final part?"'),
        ({"turns": [{}, {}, "more"]}, 'turn 3: expected "more", but the call ended at'),
        ({"turns": ["which file feeds them", {}]}, "word errors: 1, allowed: 0"),
        ({"turns": [{"heard": "nobody"}, {}]}, 'what the caller heard to have "nobody"'),
        ({"turns": [{"heard_all": True}, {}]}, "heard to its end"),
        ({"turns": [{}, {"context_lacks": "invoices"}]}, 'context not to have "invoices"'),
        ({"interruptions": 0}, "interruptions: expected 0, but got 1 at"),
        ({"requests": {"at_most": 1}}, "expected at most 1"),
        ({"side_effects": {"at_least": 1}}, "expected at least 1, but got 0"),
        ({"longest_gap_s": 0.1}, "longest_gap_s: expected at most 0.1 s"),
        ({"longest_overlap_s": 0}, "longest_overlap_s: expected at most 0 s"),
    ],
)
def test_expectations_that_fail(barge_in, expect, says):
    assert says in failures(Expect(**expect), barge_in)[0]


def test_a_replaced_draft_gets_the_same_reply_and_has_no_side_effect(player):
    agent = {"replies": [{"say": "Noted.", "side_effect": True}, "Wrong."]}
    outcome = player.play(Scenario(caller=SECOND_THOUGHT, agent=agent))
    (turn,) = outcome.turns
    assert outcome.sounds[1].start_ms - outcome.sounds[0].end_ms == 1200
    assert turn.reply == "Noted."
    assert [effect.text for effect in outcome.side_effects] == [turn.transcript]
    assert outcome.requests[-1].context == []


def test_a_moment_that_never_comes_is_a_failure(player):
    outcome = player.play(Scenario(caller=[{"play": "synthetic:door", "after": "reply 1 ends"}]))
    (failure,) = failures(Expect(), outcome)
    assert 'caller[1] waits for "reply 1 ends", which never came' in failure


def test_the_real_agent_writes_only_to_a_copy_and_only_once_the_turn_is_committed(player, model, tmp_path):
    project = make_repo(tmp_path / "billing")
    write = Answer(tool="write_file", arguments={"path": "late.md", "content": "It is late."})
    model.script = lambda prompt: "Noted." if prompt.tool_result else write
    outcome = player.play(Scenario(caller=SECOND_THOUGHT, agent={"real": True, "project": project}))
    (turn,) = outcome.turns
    assert turn.reply == "Noted."
    assert "late.md" in model.prompts[-1].tool_result
    assert model.prompts[-1].texts("user") == [turn.transcript]
    assert [effect.text for effect in outcome.side_effects] == [turn.transcript]
    assert git(project, "status", "--porcelain", "--ignored") == ""


def test_a_request_that_is_transcribed_twice_is_asked_once_after_the_first_pass(player):
    # It is spelt much like "take a note", which brings on a second pass.
    outcome = player.play(Scenario(caller=["Take a look."], agent={"replies": ["It is fine."], "delay_s": 0}))
    at_ms = {type(what).__name__: at_ms for at_ms, what in outcome.timeline}
    assert (
        at_ms["InterimTranscript"]
        == at_ms["Ask"]
        < at_ms["FinalTranscript"]
        <= outcome.replies[0][0].start_ms
    )
    assert (len(outcome.requests), [turn.transcript for turn in outcome.turns]) == (1, ["Take a look."])
