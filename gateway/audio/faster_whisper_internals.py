"""The only place that touches private parts of faster-whisper. Each use has a test."""

from pathlib import Path
from typing import Any

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.utils import get_assets_path

from signaling.line import Pcm

SILERO_FILE = Path(get_assets_path(), "silero_vad_v6.onnx")
SileroState = dict[str, Any]
FRESH_SILERO_STATE: SileroState = dict.fromkeys("hc", np.zeros((1, 1, 128), np.float32))


def run_silero(session: Any, window: Pcm, state: SileroState) -> tuple[float, SileroState]:
    """The probability of speech in the window, and the state to pass with the next one."""
    probability, h, c = session.run(None, {"input": window[None], **state})
    return probability.item(), {"h": h, "c": c}


class WhisperParts:
    """What a `WhisperModel` is made of. Its own methods encode only full 30 s windows."""

    def __init__(self, whisper: WhisperModel) -> None:
        self.ctranslate2, self.log_mel = whisper.model, whisper.feature_extractor
        self._tokens = whisper.hf_tokenizer

    def tokenizer(self, language: str) -> Any:
        return Tokenizer(self._tokens, self.ctranslate2.is_multilingual, "transcribe", language)

    def is_one_token(self, word: str) -> bool:
        # The prefix stands for the space before a word.
        return self._tokens.token_to_id(f"Ġ{word}") is not None
