"""Push-to-talk done the usual way, with the same Whisper model, pi, voice and scripted model.

It runs in the benchmark's own process, so it pays nothing for HTTP or for compressing its audio.
"""

import io
import os
import subprocess
import wave
from functools import partial
from pathlib import Path

from faster_whisper import WhisperModel
from piper import PiperVoice

from gateway.agents.pi.install import pi_command
from gateway.base.folders import cached
from gateway.base.settings import Settings
from gateway.stt.whisper.files import whisper_folder
from gateway.tts.piper.files import download_voice


class Baseline:
    def __init__(self, project: Path, pi_dir: Path) -> None:
        self._whisper = WhisperModel(str(whisper_folder(Settings().whisper_model)), compute_type="int8")
        voices = cached("benchmark-voice", partial(download_voice, Settings().voice_piper_voice))
        self._voice = PiperVoice.load(next(voices.rglob("*.onnx")))
        self._project, self._environment = project, os.environ | {"PI_CODING_AGENT_DIR": str(pi_dir)}

    def talk(self, upload: bytes) -> tuple[str, bytes]:
        """The transcript, and the reply's audio."""
        segments, _ = self._whisper.transcribe(io.BytesIO(upload))
        transcript = "".join(segment.text for segment in segments).strip()
        reply = subprocess.check_output(
            [*pi_command(), "--print", "--offline", "--continue"],
            input=transcript,
            cwd=self._project,
            env=self._environment,
            text=True,
        )
        with wave.open(file := io.BytesIO(), "wb") as writer:
            self._voice.synthesize_wav(reply, writer)
        return transcript, file.getvalue()
