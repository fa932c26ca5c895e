"""Starts Orderwire or Pipecat with the same Whisper model, voice and scripted model."""

import contextlib
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway.base.folders import cached
from gateway.base.settings import Settings
from gateway.stt.whisper.files import whisper_folder
from gateway.stt.whisper.recognizer import READY
from gateway.tts.piper.files import download_voice
from tests.harness.gateway import Gateway
from tests.harness.repos import make_repo
from tests.harness.scripted_model import ScriptedModel

_PIPECAT = Path(__file__).with_name("pipecat")


@dataclass(frozen=True)
class System:
    url: str
    # The turns that it has stored, if it stores any.
    turns: Callable[[], list[dict[str, Any]]] = list


Starter = Callable[[ScriptedModel], contextlib.AbstractContextManager[System]]


@contextlib.contextmanager
def orderwire(model: ScriptedModel) -> Iterator[System]:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        make_repo(home / "projects/billing")
        model.configure_pi(home / "pi")
        with Gateway(home, PI_CODING_AGENT_DIR=str(home / "pi"), WHISPER_SECOND_MODEL="auto") as gateway:
            while READY not in gateway.log:
                assert "no second Whisper" not in gateway.log and gateway.process.poll() is None, gateway.log
                time.sleep(0.2)
            chat = gateway.open_chat("billing")
            yield System(gateway.url, lambda: gateway.turns(chat))


@contextlib.contextmanager
def pipecat(model: ScriptedModel, turns: str = "default") -> Iterator[System]:
    defaults = Settings()
    voices = cached("benchmark-voice", lambda folder: download_voice(defaults.voice_piper_voice, folder))
    python = _PIPECAT / ".venv/bin/python"
    subprocess.run(["uv", "venv", "-q", "--allow-existing", _PIPECAT / ".venv"], check=True)
    subprocess.run(
        ["uv", "pip", "install", "-q", "-p", python, "-r", _PIPECAT / "requirements.txt"], check=True
    )
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    models = [whisper_folder(defaults.whisper_model), next(voices.rglob("*.onnx"))]
    with subprocess.Popen([python, _PIPECAT / "bot.py", str(port), model.url, *models, turns]) as bot:
        try:
            while not _listens(port):
                assert bot.poll() is None, "Pipecat did not start."
                time.sleep(0.2)
            yield System(f"http://127.0.0.1:{port}")
        finally:
            bot.kill()


def quick_pipecat(model: ScriptedModel) -> contextlib.AbstractContextManager[System]:
    return pipecat(model, "quick")


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


SYSTEMS: dict[str, Starter] = {"Orderwire": orderwire, "Pipecat": pipecat}
