"""The voice that comes with the system: `say` on macOS, espeak-ng elsewhere."""

import io
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from gateway.audio.files import decode
from gateway.tts.pauses import PauseTrimmer
from gateway.tts.piper.model import SPEECH_RMS
from signaling.line import Pcm
from signaling.media.pcm import rms

_WORDS_PER_MINUTE = 175
_LIMIT_S = 5
# Both take commands inside [[ ]], and espeak-ng after a control character too.
_COMMAND_MARKS = re.compile(r"[\[\]\x00-\x1f]")


def system_say(text: str, rate: float) -> Pcm:
    """Blocks. The text goes in on standard input, where it cannot be taken for an option."""
    words, pace = _COMMAND_MARKS.sub(" ", text).encode(), str(round(_WORDS_PER_MINUTE * rate))
    if sys.platform == "darwin" or not shutil.which("espeak-ng"):
        # It cannot write to a pipe.
        with tempfile.NamedTemporaryFile(suffix=".aiff") as file:
            _run(["say", "-r", pace, "-o", file.name, "-f", "-"], words)
            sound = Path(file.name).read_bytes()
    else:
        sound = _run(["espeak-ng", "-v", "en-us", "-b", "1", "-s", pace, "--stdin", "--stdout"], words)
    samples = PauseTrimmer()(decode(io.BytesIO(sound)))
    return samples * np.float32(SPEECH_RMS / rms(samples)) if len(samples) else samples


def _run(command: list[str], words: bytes) -> bytes:
    return subprocess.run(command, input=words, capture_output=True, timeout=_LIMIT_S, check=True).stdout
