"""Failures speak: each of an agent's troubles over HTTP and on a call, then the gateway's own."""

import contextlib
import os
from pathlib import Path

import psutil
import pytest

from gateway.base.settings import Settings
from gateway.chats.turn import State
from gateway.replay.player import Player
from gateway.replay.scenario import Scenario
from signaling.line import RATE
from tests.harness.caller import dial, recording
from tests.harness.disks import with_a_small_disk
from tests.harness.scoring import plain
from tests.harness.scripted_model import ScriptedModel
from tests.harness.speech import greeting
from tests.push_to_talk.client import Client, hurry_pi, launch, upload
from tests.push_to_talk.google_server import CHARACTER_S
from tests.push_to_talk.launcher import shorten_model_timeouts
from tests.push_to_talk.troubles import TROUBLES, check, follow

FOLDER_GONE = "The project's folder is gone."
NOT_TRANSCRIBED = "I could not transcribe that, so please say it again."
DISK_FULL = "The disk is full, so I could not save that."
THINGS = "parser billing network garden window kitchen doctor river mountain camera pencil music table summer"


@pytest.mark.parametrize("name", TROUBLES)
async def test_a_trouble_over_http(shared, name):
    client, trouble = Client(shared, "hasty"), TROUBLES[name]
    follow(shared.model, [None, trouble])
    await client.say(f"Remember {name}.", audio_response="false")
    # Google's stand-in shows exactly what was said.
    reply = await client.say(f"Try {name}.", tts_provider="google", chunked_audio="true")
    heard_s = len(client.hear(reply)) / RATE
    # An earlier test may have left a voice that is still being probed.
    said = [text for text in shared.google.texts if text != "Hi."]
    assert heard_s == pytest.approx(len("".join(said)) * CHARACTER_S, abs=0.2)
    turn = client.turns()[-1]
    check(trouble, said, turn["failed"], turn["detail"])
    assert reply["failed"] == trouble.failed
    assert " ".join(said).endswith(reply["spoken_notice"] if trouble.failed else ".")
    assert (await client.say("And now?", audio_response="false"))["reply"] == "All is well."
    remembered = "They asked about" if name == "compaction" else f"Remember {name}."
    assert remembered in " ".join(shared.model.prompts[-1].texts("user"))


def test_every_trouble_on_one_call(model, tmp_path, monkeypatch):
    """The real call and the real agent, on audio time."""
    (tmp_path / "hasty").mkdir()
    shorten_model_timeouts(monkeypatch.setattr)
    hurry_pi(os.environ["PI_CODING_AGENT_DIR"])
    # Compaction is last, since it takes the earlier questions out of the context.
    troubles = sorted(TROUBLES.values(), key=lambda trouble: trouble is TROUBLES["compaction"])
    follow(model, troubles)
    caller = [f"What is in the {thing} module?" for thing in THINGS.split()]
    scenario = {"caller": caller, "agent": {"real": True, "project": tmp_path / "hasty"}}
    outcome = Player(Settings()).play(Scenario.model_validate(scenario))
    assert not outcome.fault
    ends_ms = [sound.start_ms for sound in outcome.sounds[1:]] + [outcome.length_ms]
    for trouble, turn, sound, end_ms in zip(
        [*troubles, None], outcome.turns, outcome.sounds, ends_ms, strict=True
    ):
        stretches = [each for each in outcome.stretches if sound.start_ms < each.start_ms < end_ms]
        if not trouble:
            assert stretches[-1].phrases == ["All is well."]
            continue
        said = [phrase for each in stretches if each.turn == turn.id for phrase in each.phrases]
        check(trouble, said, turn.state is State.FAILED, turn.detail)
        assert trouble.told in " ".join(phrase for each in stretches for phrase in each.phrases)
    # Up to the compaction, no failure cost the context.
    assert max(len(prompt.texts("user")) for prompt in model.prompts) == len(troubles)


async def test_two_thousand_words_over_http_are_all_there_in_order(shared, client):
    sentences = [f"This is the sentence that has the number {number}." for number in range(225)]
    shared.model.answers(" ".join(sentences))
    reply = await client.say("Read it all.", tts_provider="google", chunked_audio="true", speaking_rate="2")
    assert len(reply["reply"].split()) > 2000
    heard_s = len(client.hear(reply)) / RATE
    assert shared.google.texts == sentences
    assert heard_s == pytest.approx(len("".join(sentences)) * CHARACTER_S / 2, rel=0.01)


async def ask_and_hear(caller, sentence):
    await caller.hears(sentence, await caller.say(recording("which_branch")))


async def test_failed_transcription_and_a_lost_folder_are_spoken_on_both_entrances(shared, newcomer, whisper):
    await newcomer.say("Remember this.", audio_response="false")
    async with dial(shared.url, newcomer.chat) as caller:
        await caller.hears(greeting(newcomer.folder.name))
        (broken := shared.home / "whisper-broken").touch()
        await ask_and_hear(caller, "I could not make that out, so please say it again.")
        broken.unlink()
        newcomer.folder.rename(away := shared.home / "away")
        await ask_and_hear(caller, FOLDER_GONE)
    reply = await newcomer.say("Is it there?")
    assert plain(whisper.transcribe(newcomer.hear(reply))) == plain(FOLDER_GONE)
    away.rename(newcomer.folder)
    broken.touch()
    reply = await newcomer.say(upload("which_branch"))
    assert plain(whisper.transcribe(newcomer.hear(reply))) == plain(NOT_TRANSCRIBED)
    broken.unlink()
    assert not (await newcomer.say(upload("which_branch")))["failed"]
    assert shared.model.prompts[-1].texts("user")[0] == "Remember this."
    failures = [turn["detail"] for turn in newcomer.turns() if turn["failed"]]
    causes = ["whisper is broken", "not a folder", "not a folder", "whisper is broken"]
    assert all(cause in detail for cause, detail in zip(causes, failures, strict=True))


async def test_a_full_disk_is_spoken_on_both_entrances(tmp_path, whisper):
    (disk := tmp_path / "disk").mkdir()
    mount = with_a_small_disk(disk, "8m")
    places = {"VOICE_STATE_DIR": str(disk / "state"), "TMPDIR": str(disk)}
    with ScriptedModel() as model, launch(tmp_path, model, mount, **places) as gateway:
        assert not any("grpc" in part.path for part in psutil.Process(gateway.process.pid).memory_maps())
        client, filler = Client(gateway, "billing"), Path(f"/proc/{gateway.process.pid}/root{disk}/filler")
        await client.say("Remember this.", audio_response="false")
        with contextlib.suppress(OSError):
            filler.write_bytes(bytes(9 * 2**20))
        # The last is too large for the form's parser to keep in memory.
        for said in ("Typed.", upload("which_branch"), bytes(2**21)):
            reply = await client.say(said)
            assert reply["failed"]
            assert reply["spoken_notice"] == DISK_FULL
        assert plain(whisper.transcribe(client.hear(reply))) == plain(DISK_FULL)
        async with dial(gateway.url, client.chat) as caller:
            await caller.hears(greeting())
            await ask_and_hear(caller, DISK_FULL)
        filler.unlink()
        assert not (await client.say("And now?"))["failed"]
        assert model.prompts[-1].texts("user") == ["Remember this.", "And now?"]
        assert not list(filler.parent.glob("state/uploads/*"))
        assert "Traceback" not in gateway.log
