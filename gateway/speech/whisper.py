"""Speech to text, without paying for the 30 s window that Whisper was trained on."""

import logging
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from numpy.typing import NDArray

from gateway.errors import StartError
from signaling.line import FRAME_SAMPLES, RATE, Pcm

log = logging.getLogger(__name__)

# Feature frames are 10 ms, and the encoder gives one position for two of them.
_WINDOW_FRAMES = 3000
_PADDING_FRAMES = 120
# The decoder knows that speech has ended by the silent positions after it, and rambles without them.
# They hardly depend on the clip, so the last ones of one full window are kept and appended to each.
_SILENT_POSITIONS = 300
_LONGEST_CLIP_SAMPLES = 24 * RATE
# Twice the pace of a fast talker.
_TOKENS_PER_S, _SPARE_TOKENS = 12, 12
# Whisper's own sign of a decoder stuck in a loop.
_LOOP_COMPRESSION = 2.4

Encoded = NDArray[np.float32]


@dataclass(frozen=True)
class WhisperSetup:
    folder: Path
    device: str = "auto"
    compute: str = "int8"
    language: str | None = None
    threads: int = 2
    # How many clips it can work on at once.
    replicas: int = 1


class Whisper:
    def __init__(self, setup: WhisperSetup) -> None:
        self._setup = setup
        try:
            try:
                self._load(setup.device)
            except RuntimeError as error:
                # A GPU is found by its driver, but fails at the first use if cuBLAS is missing.
                if setup.device != "auto" or not ctranslate2.get_cuda_device_count():
                    raise
                log.warning("Whisper runs on the CPU, since the GPU failed: %s", error)
                self._load("cpu")
        except (RuntimeError, ValueError) as error:
            raise StartError(f"Whisper could not start: {error}. Check the WHISPER_ settings.") from error

    def _load(self, device: str) -> None:
        setup = self._setup
        self._stock = WhisperModel(
            str(setup.folder),
            device,
            compute_type=setup.compute,
            cpu_threads=setup.threads,
            num_workers=setup.replicas,
        )
        self._model = self._stock.model
        if setup.language and setup.language not in self._stock.supported_languages:
            raise ValueError(f"this model does not know WHISPER_LANGUAGE {setup.language}")
        hiss = np.random.default_rng(0).normal(0, 0.01, RATE // 2).astype(np.float32)
        self._silent_tail = self._encode(hiss, _WINDOW_FRAMES)[-_SILENT_POSITIONS:].copy()
        self.transcribe(hiss)

    def transcribe(self, audio: Pcm) -> str:
        return " ".join(self.decode(self.encode(clip)) for clip in clips(audio)).strip()

    def encode(self, clip: Pcm) -> Encoded:
        return self._encode(clip, _PADDING_FRAMES)

    def decode(self, encoded: Encoded) -> str:
        features = ctranslate2.StorageView.from_array(np.concatenate([encoded, self._silent_tail])[None])
        language = self._setup.language or "en"
        if self._model.is_multilingual and not self._setup.language:
            language = self._model.detect_language(features)[0][0][0].strip("<|>")
        tokenizer = Tokenizer(self._stock.hf_tokenizer, self._model.is_multilingual, "transcribe", language)
        prompt = [*tokenizer.sot_sequence, tokenizer.no_timestamps]
        tokens = _SPARE_TOKENS + _TOKENS_PER_S * (2 * len(encoded) - _PADDING_FRAMES) // 100
        text = ""
        for search in ({"beam_size": 1}, {"beam_size": 3, "repetition_penalty": 1.2}):
            # CTranslate2 stops at half of `max_length`, as Whisper's own decoder does.
            (result,) = self._model.generate(features, [prompt], max_length=min(2 * tokens, 448), **search)
            text = tokenizer.decode(result.sequences_ids[0]).strip()
            squeezed = len(text.encode()) / len(zlib.compress(text.encode()))
            if len(result.sequences_ids[0]) < tokens and squeezed < _LOOP_COMPRESSION:
                break
        return text

    def _encode(self, clip: Pcm, padding_frames: int) -> Encoded:
        features = self._stock.feature_extractor(clip)
        frames = min(features.shape[1] + padding_frames, _WINDOW_FRAMES) // 2 * 2
        features = np.pad(features, ((0, 0), (0, frames - features.shape[1])))
        view = ctranslate2.StorageView.from_array(np.ascontiguousarray(features[None], np.float32))
        # A GPU may answer in half precision, which numpy's concatenation must not see.
        encoded = self._model.encode(view, to_cpu=True).to(ctranslate2.DataType.float32)
        return np.array(encoded)[0]  # type: ignore[no-any-return]


def clips(audio: Pcm) -> Iterator[Pcm]:
    """Cuts audio that is too long for one window at its quietest moments."""
    while len(audio) > _LONGEST_CLIP_SAMPLES:
        half = _LONGEST_CLIP_SAMPLES // 2
        energy = np.square(audio[half : 2 * half]).reshape(-1, FRAME_SAMPLES).sum(axis=1)
        cut = half + FRAME_SAMPLES * int(np.argmin(np.convolve(energy, np.ones(8), "valid")) + 4)
        yield audio[:cut]
        audio = audio[cut:]
    yield audio
