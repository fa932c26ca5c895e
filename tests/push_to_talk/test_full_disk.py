"""A disk that fills under running work, with the real gateway."""

import asyncio
import contextlib
import subprocess
import threading
from pathlib import Path

import pytest

from tests.harness.disks import with_a_small_disk
from tests.harness.scripted_model import Answer, ScriptedModel
from tests.harness.waiting import until
from tests.push_to_talk.client import Client, launch


@pytest.fixture
def small_disk(tmp_path, need):
    """Gives the command that enters its mount namespace, and a file on it as seen from outside."""
    (disk := tmp_path / "disk").mkdir()
    hold = [*with_a_small_disk(disk, "8m"), "sh", "-c", "echo mounted && exec cat"]
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        enter = (need("nsenter"), "-t", str(holder.pid), "-U", "-m", "--preserve-credentials")
        yield (*enter, f"--wd={tmp_path}"), Path(f"/proc/{holder.pid}/root{disk}/filler")


@pytest.mark.parametrize("room_before_the_kill", [True, False])
async def test_an_answer_is_kept_and_what_failed_never_runs(tmp_path, small_disk, room_before_the_kill):
    (enter, filler), go_on = small_disk, threading.Event()
    state = {"VOICE_STATE_DIR": str(tmp_path / "disk/state")}
    with ScriptedModel() as model:
        model.answers("Noted.", Answer("The answer is two.", resume=go_on), "All is well.")
        with launch(tmp_path, model, enter, **state) as gateway:
            client, asking = Client(gateway, "billing"), []
            await client.say("Remember this.", audio_response="false")
            for text in ("Running.", "Second.", "Third."):
                asking.append(client.begin(text, audio_response="false"))
                await until(lambda: len(client.turns()) > len(asking))
            await until(lambda: client.turns()[1]["reply"])
            with contextlib.suppress(OSError):
                filler.write_bytes(bytes(9 * 2**20))
            go_on.set()
            answered, *refused = await asyncio.gather(*asking)
            assert answered["reply"].startswith("The answer is two.")
            assert all("disk is full" in reply["spoken_notice"] for reply in refused)
            shown = client.turns()
            assert [turn["state"] for turn in shown[2:]] == ["failed", "failed"]
            if room_before_the_kill:
                filler.unlink()
                await until(lambda: not list(filler.parent.glob("state/*-unsaved/*")))
            gateway.process.kill()
        filler.unlink(missing_ok=True)

        with launch(tmp_path, model, enter, **state) as gateway:
            client = Client(gateway, "billing")
            assert client.turns() == shown or not room_before_the_kill
            assert client.turns()[1]["reply"].startswith("The answer is two.")
            assert client.states()[2:] == ["failed", "failed"]
            await client.say("And now?", audio_response="false")
    assert [prompt.question for prompt in model.prompts] == ["Remember this.", "Running.", "And now?"]
    assert model.prompts[-1].texts("user")[0] == "Remember this."
