import asyncio
import stat
import subprocess

import numpy as np

from gateway.base.settings import Settings
from gateway.replay.expectations import failures
from gateway.replay.recorded_call import RecordedCall
from gateway.replay.recording import Recording
from gateway.replay.scenario import CallSettings, Scenario, load_scenario
from gateway.replay.sounds import samples_of
from signaling.line import FRAME_SAMPLES, RATE
from signaling.media.pcm import rms, silence
from tests.harness.caller import dial, recording
from tests.harness.gateway import ORDERWIRE, Gateway
from tests.harness.marks import second_try
from tests.harness.scoring import plain
from tests.harness.scripted_model import Answer
from tests.replay.calling import after


@second_try
def test_a_recorded_call_survives_a_crash_and_replays_as_it_was(home, model, whisper, player):
    model.answers(
        Answer("It doubled the retry delay, and then it added a long test.", delay_s=0.7, words_per_s=40)
    )

    async def call(gateway):
        async with dial(gateway.url) as caller:
            greeting = await caller.hear_through(whisper, 0, "recorded")
            await caller.hear_start(await caller.say(recording("last_commit")))
            await asyncio.sleep(1.5)
            model.answers("You are on main.")
            await caller.hear_through(whisper, await caller.say(recording("which_branch")) + 1, "main")
            gateway.process.kill()
        return greeting

    with Gateway(home, (ORDERWIRE, "serve", "--record", "calls")) as gateway:
        assert "being recorded" in asyncio.run(call(gateway))

    (folder,) = (home / "calls").iterdir()
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, folder.parent)} == {0o700}
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}

    scenario = load_scenario(folder / "scenario.toml")
    assert [plain(turn.words) for turn in scenario.expect.turns] == [
        "what changed in the last commit",
        "which branch am i on",
    ]
    outcome = player.play(scenario)
    assert failures(scenario.expect, outcome) == []
    replayed, real = outcome.voice, samples_of(folder / "gateway.wav")
    length = min(len(replayed), len(real))
    assert rms(replayed[:length] - real[:length]) < rms(real) / 100


def test_a_recorded_call_with_steering_and_a_note_passes_its_own_replay(player, tmp_path, monkeypatch):
    class Recorded(RecordedCall):
        busy, settled = True, False

        def __init__(self, line, chat, models, office, _):
            super().__init__(line, chat, models, office, Settings().voice_piper_voice, tmp_path)

    caller = [
        {"say": "Run the tests.", "at_s": 4},
        after(3, "Change of plan, skip the slow ones."),
        after(3.5, "Take a note. The release is late. End note."),
        {"play": silence(RATE), "pause_s": 1, "hang_up": True},
    ]
    with monkeypatch.context() as patch:
        patch.setattr("gateway.replay.player.WatchedCall", Recorded)
        player.play(Scenario(caller=caller, agent={"replies": [{"say": "They pass.", "delay_s": 60}]}))
    scenario = load_scenario(next(tmp_path.glob("*/scenario.toml")))
    expected = ["run the tests", "skip the slow ones", "the release is late"]
    assert [plain(turn.words) for turn in scenario.expect.turns] == expected
    assert failures(scenario.expect, player.play(scenario)) == []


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
