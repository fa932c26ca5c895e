"""How long a caller hears nothing when Google fails in mid-reply. Google is a stand-in on loopback.

uv run python -m benchmarks.talk_fallback
"""

import asyncio
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.gap import REPLIES
from signaling.line import FRAME_MS
from tests.harness.caller import dial, recording
from tests.harness.gateway import Gateway
from tests.harness.repos import make_repo
from tests.harness.scripted_model import ScriptedModel
from tests.push_to_talk.client import launch
from tests.push_to_talk.google_server import Fault, Google, service_account

TARGET_MS = 1500
# The first sentence is short, so that little sound is in hand when the second fails.
_FIRST = "Yes."
_FAULTS = {
    "None": None,
    "An error": Fault("error"),
    "A stall": Fault("stall"),
    "A stall in mid-sentence": Fault("stall", 0.5),
    "A trickle": Fault("trickle"),
}


async def silences_ms(gateway: Gateway, google: Google, voice: str, fault: Fault | None) -> list[float]:
    """Within the reply, the longest first."""
    chat, settings = gateway.open_chat("billing"), {"tts_provider": "google", "voice": voice}
    gateway.http.patch(f"/api/chats/{chat}/settings", json=settings).raise_for_status()
    google.fault = lambda text: fault if text in REPLIES else None
    async with dial(gateway.url, chat) as caller:
        await caller.hear(0, quiet_s=0.7)
        await caller.hear(since := await caller.say(recording("which_branch")), quiet_s=3)
    assert gateway.turns(chat)[-1]["audio_degraded"] == bool(fault)
    return sorted(np.diff(caller.speech_between(since)) * 1000 - FRAME_MS, reverse=True)


def main() -> None:
    longest_ms = 0.0
    with ScriptedModel() as model, Google() as google, tempfile.TemporaryDirectory() as scratch:
        make_repo(Path(scratch, "projects/billing"))
        model.answers(" ".join([_FIRST, *REPLIES[:2]]))
        settings = {"TEST_GOOGLE": google.address, "GOOGLE_TTS_SERVICE_ACCOUNT_JSON": service_account()}
        with launch(Path(scratch), model, (), **settings) as gateway:
            print("| Google's fault | Longest silence | The next longest |\n| --- | --- | --- |")
            for number, (name, fault) in enumerate(_FAULTS.items()):
                # A voice that has failed would not be asked again.
                found = asyncio.run(silences_ms(gateway, google, f"en-US-Chirp3-HD-V{number}", fault))
                print(f"| {name} | {found[0]:.0f} ms | {found[1]:.0f} ms |", flush=True)
                longest_ms = max(longest_ms, found[0])
    sys.exit("A target was missed." if longest_ms > TARGET_MS else 0)


if __name__ == "__main__":
    main()
