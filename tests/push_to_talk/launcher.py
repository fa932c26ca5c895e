"""`orderwire`, with Google on loopback, and faults that a test turns on by making a file in its folder."""

import os
import time
from dataclasses import replace
from pathlib import Path

from gateway.agents.pi.agent import Pi
from gateway.cli import app
from gateway.push_to_talk import rendered_reply as reading
from gateway.push_to_talk import service as talk
from gateway.stt.whisper.model import Whisper
from gateway.tts.piper.model import PiperModel


def shorten_patience(patch=setattr):
    """In a project whose name starts with "hasty", a model stalls after seconds and not a minute."""
    make = Pi.__init__

    def init(self, setup, project, *rest, **more):
        hasty = project.name.startswith("hasty")
        make(self, replace(setup, slow_s=2, stall_s=3) if hasty else setup, project, *rest, **more)

    patch(Pi, "__init__", init)


def add_switches(owner, method, name):
    real = getattr(owner, method)

    def switched(*arguments, **more):
        while Path(f"{name}-held").exists():
            time.sleep(0.02)
        if Path(f"{name}-broken").exists():
            raise RuntimeError(f"{name} is broken")
        return real(*arguments, **more)

    setattr(owner, method, switched)


if __name__ == "__main__":
    if address := os.environ.get("TEST_GOOGLE"):
        from tests.push_to_talk.google_server import send_google_to

        send_google_to(address)
    # A loaded machine must not pass for a failing voice.
    reading.PATIENCE_S, reading._LATER_PATIENCE_S, talk._FIRST_SOUND_S = 4, 30, 30
    shorten_patience()
    add_switches(Whisper, "read", "whisper")
    add_switches(PiperModel, "sound", "piper")
    app()
