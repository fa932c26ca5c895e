import asyncio
import stat
import subprocess

import numpy as np
import pytest

from gateway.base.settings import Settings
from gateway.replay.expectations import failures
from gateway.replay.recording import Recording, recorded_call
from gateway.replay.scenario import CallSettings, Scenario, load_scenario
from gateway.replay.sounds import samples_of
from signaling.line import FRAME_SAMPLES, RATE, SAMPLES_PER_MS
from signaling.media.pcm import rms, silence
from tests.harness.caller import dial, recording
from tests.harness.gateway import DEFAULT_MODELS, ORDERWIRE, Gateway
from tests.harness.repos import make_repo
from tests.harness.scoring import plain, resembles
from tests.harness.scripted_model import Answer, ScriptedModel
from tests.harness.speech import says, until_said
from tests.replay.calling import after

NOTICE = "This call is being recorded."
FIRST_REPLY = "It doubled the retry delay, and then it added a long test."


@pytest.fixture(scope="module")
def crashed_call(tmp_path_factory):
    """A real call with a barge-in, whose gateway was killed. Gives its folder and the stored transcripts."""
    home = tmp_path_factory.mktemp("home")
    make_repo(home / "projects/billing")

    async def call(gateway):
        async with dial(gateway.url) as caller:
            await caller.hears(NOTICE)
            await caller.say(recording("last_commit"))
            await until_said(FIRST_REPLY, caller.received)
            model.answers("You are on the main branch.")
            await caller.hears("You are on the main branch.", await caller.say(recording("which_branch")))
            turns = gateway.turns(gateway.open_chat("billing"))
            gateway.process.kill()
        return [turn["transcript"] for turn in turns]

    with ScriptedModel() as model:
        model.configure_pi(home / "pi")
        model.answers(Answer(f"{FIRST_REPLY} Nothing else has changed.", delay_s=0.7, words_per_s=40))
        command = ORDERWIRE, "serve", "--record", "calls"
        with Gateway(home, command, PI_CODING_AGENT_DIR=str(home / "pi"), **DEFAULT_MODELS) as gateway:
            # The replay has it from the start.
            gateway.wait_for_the_second_model()
            transcripts = asyncio.run(call(gateway))
    (folder,) = (home / "calls").iterdir()
    return folder, transcripts


def test_only_its_owner_can_read_a_recording(crashed_call):
    folder, _ = crashed_call
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, folder.parent)} == {0o700}
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}


def test_a_recording_survives_a_crash(crashed_call):
    folder, transcripts = crashed_call
    assert len(transcripts) == 2
    assert [turn.words for turn in load_scenario(folder / "scenario.toml").expect.turns] == transcripts
    assert says(samples_of(folder / "gateway.wav"), "You are on the main branch.")


def sounds_as_recorded(outcome, scenario, end=None):
    real = samples_of(scenario.caller[0].play.with_name("gateway.wav"))[:end]
    length = min(len(outcome.voice), len(real))
    return rms(outcome.voice[:length] - real[:length]) < rms(real) / 100


def test_a_real_call_replays_with_the_same_turns(crashed_call, player):
    """Load cannot change this: the recording holds the gaps in the audio, and how long each job took."""
    folder, transcripts = crashed_call
    assert all(map(resembles, ["What changed in the last commit?", "Which branch am I on?"], transcripts))
    scenario = load_scenario(folder / "scenario.toml")
    outcome = player.play(scenario)
    assert failures(scenario.expect, outcome) == []
    assert outcome.replies[-1][-1].phrases == ["You are on the main branch."]
    # Only up to the first reply. On a busy machine the agent's words come in bursts, which the journal does
    # not keep, and TTS then starts on more words than it does in the replay.
    assert sounds_as_recorded(outcome, scenario, outcome.requests[0].at_ms * SAMPLES_PER_MS)


@pytest.fixture
def record(player, tmp_path, monkeypatch):
    """Records a call on audio time, by default with work that outlasts it. Gives its scenario."""

    def recorded(line, chat, engines, services, _):
        return recorded_call(line, chat, engines, services, Settings().voice_piper_voice, tmp_path)

    def record(*caller, **agent):
        hangs_up = {"play": silence(RATE), "pause_s": 3, "hang_up": True}
        agent = agent or {"replies": [{"say": "They pass.", "delay_s": 60}]}
        with monkeypatch.context() as patch:
            patch.setattr("gateway.replay.player.Call", recorded)
            # The recorder is this call's observer, so the caller cannot tell when the gateway is quiet.
            patch.setattr("gateway.replay.player.OutcomeObserver.busy", True)
            player.play(Scenario(caller=[*caller, hangs_up], agent=agent))
        return load_scenario(next(tmp_path.glob("*/scenario.toml")))

    return record


def test_a_recorded_barge_in_replays_with_the_same_words_and_sound(player, record):
    scenario = record(
        {"play": recording("last_commit"), "at_s": 5},
        {"play": recording("which_branch"), "pause_s": 3.5},
        replies=[f"{FIRST_REPLY} Nothing else has changed.", "You are on the main branch as before."],
        words_per_s=40,
    )
    expected = ["what changed in the last commit", "which branch am i on"]
    assert [plain(turn.words) for turn in scenario.expect.turns] == expected
    outcome = player.play(scenario)
    assert failures(scenario.expect, outcome) == []
    assert len(outcome.interruptions_ms) == 1
    assert sounds_as_recorded(outcome, scenario)


def test_a_recorded_call_with_steering_and_a_note_passes_its_own_replay(player, record):
    scenario = record(
        {"say": "Run the tests.", "at_s": 4},
        after(3, "Change of plan, skip the slow ones."),
        after(3.5, "Take a note. The release is late. End note."),
    )
    expected = ["run the tests", "skip the slow ones", "the release is late"]
    assert [plain(turn.words) for turn in scenario.expect.turns] == expected
    assert failures(scenario.expect, player.play(scenario)) == []


def test_a_recorded_request_with_a_call_back_is_replayed_once(player, record):
    """Its stored transcript lacks the last words, and must not be taken for a typed turn as well."""
    scenario = record({"say": "Run the tests and call me when it's done.", "at_s": 4})
    outcome = player.play(scenario)
    assert [plain(turn.transcript) for turn in outcome.all_turns] == ["run the tests"]
    assert failures(scenario.expect, outcome) == []


def test_any_words_can_be_written_down(tmp_path):
    words = 'Say "hi" \\ to\n\x7f\x00 Zoë 🎉'
    kept = Recording(tmp_path, CallSettings(chat=words, patience=1.5, name="Jarvis"))
    kept.received(frame := np.arange(FRAME_SAMPLES, dtype=np.float32) / 512)
    kept.expect([words])
    scenario = load_scenario(next(tmp_path.glob("*/scenario.toml")))
    kept.close()
    assert (scenario.expect.turns[0].words, scenario.settings.chat) == (words, words)
    assert np.array_equal(samples_of(scenario.caller[0].play), frame)


def test_a_write_that_fails_ends_only_the_recording(tmp_path, caplog):
    never_began = Recording(tmp_path / "gone", CallSettings())
    cut_short = Recording(tmp_path, CallSettings())
    next(tmp_path.iterdir()).rename(tmp_path / "moved")
    for kept in (never_began, cut_short):
        kept.expect(["Hello"])
        kept.received(silence(FRAME_SAMPLES))
        kept.close()
    assert caplog.text.count("The recording stopped") == 2


def test_a_folder_that_cannot_be_written_is_refused_at_the_start(tmp_path):
    (tmp_path / "file").touch()
    command = [ORDERWIRE, "serve", "--record", str(tmp_path / "file")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.stderr.startswith("orderwire: --record: cannot write to")
