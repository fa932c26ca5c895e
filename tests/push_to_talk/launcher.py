"""`orderwire`, with Google on loopback, and faults that a test turns on by making a file in its folder."""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from gateway.agents.pi.agent import Pi
from gateway.cli import app
from gateway.push_to_talk import rendered_reply, service
from gateway.stt.whisper.model import Whisper
from gateway.tts.piper.model import PiperModel

COMMAND = sys.executable, "-P", __file__
# While this file is there, Whisper transcribes its samples in place of the caller's. A spoken command needs
# its exact words, which the gaps that a busy machine puts into live audio can cost.
CLEAN_SPEECH = "clean-speech.npy"


def shorten_model_timeouts(patch=setattr):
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


def use_clean_speech(owner, method):
    real = getattr(owner, method)

    def replaced(self, audio, *arguments, **more):
        return real(self, np.load(CLEAN_SPEECH) if Path(CLEAN_SPEECH).exists() else audio, *arguments, **more)

    setattr(owner, method, replaced)


if __name__ == "__main__":
    if address := os.environ.get("TEST_GOOGLE"):
        from tests.push_to_talk.google_server import send_google_to

        send_google_to(address)
    # A loaded machine must not pass for a failing voice.
    rendered_reply.PATIENCE_S, rendered_reply._LATER_PATIENCE_S, service._FIRST_SOUND_S = 4, 30, 30
    shorten_model_timeouts()
    use_clean_speech(Whisper, "read")
    add_switches(Whisper, "read", "whisper")
    add_switches(PiperModel, "sound", "piper")
    app()
