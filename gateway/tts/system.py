"""The TTS engine that comes with the system: macOS's own, or espeak-ng elsewhere."""

import asyncio
import io
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from gateway.audio.files import decode
from gateway.tts.engine import SPEECH_RMS, Engine, PauseTrimmer, SynthesisRequest
from signaling.line import Pcm
from signaling.media.pcm import rms

_WORDS_PER_MINUTE = 175
_TIMEOUT_S = 5
# Both take commands inside [[ ]], and espeak-ng after a control character too.
_COMMAND_MARKS = re.compile(r"[\[\]\x00-\x1f]")


class SystemEngine(Engine):
    async def render(self, request: SynthesisRequest, voice: str) -> None:
        text = await request.whole_text()
        # Not on the workers, all of which a hung Piper may be holding.
        request.add(await asyncio.to_thread(system_say, text, request.choice.rate))


def system_say(text: str, rate: float) -> Pcm:
    """Renders the text, blocking. It goes in on standard input, where it cannot be taken for an option."""
    words, pace = _COMMAND_MARKS.sub(" ", text).encode(), str(round(_WORDS_PER_MINUTE * rate))
    if sys.platform == "darwin" or not shutil.which("espeak-ng"):
        # macOS's program cannot write to a pipe.
        with tempfile.NamedTemporaryFile(suffix=".aiff") as file:
            _run(["say", "-r", pace, "-o", file.name, "-f", "-"], words)
            sound = Path(file.name).read_bytes()
    else:
        sound = _run(["espeak-ng", "-v", "en-us", "-b", "1", "-s", pace, "--stdin", "--stdout"], words)
    samples = PauseTrimmer()(decode(io.BytesIO(sound)))
    return samples * np.float32(SPEECH_RMS / rms(samples)) if len(samples) else samples


def _run(command: list[str], words: bytes) -> bytes:
    return subprocess.run(command, input=words, capture_output=True, timeout=_TIMEOUT_S, check=True).stdout
