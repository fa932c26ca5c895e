"""One pass of a Whisper model over a clip, without paying for the 30 s window that it was trained on."""

import hashlib
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from numpy.typing import NDArray

from gateway.audio.faster_whisper_internals import WhisperParts
from gateway.base.errors import StartError
from gateway.base.folders import cached
from signaling.line import RATE, Pcm

log = logging.getLogger(__name__)
Features = NDArray[np.float32]
Wanted = Callable[[], bool]

# Feature frames are 10 ms, and the encoder gives one position for two of them.
_WINDOW_FRAMES = 3000
_PADDING_FRAMES = 100
# The decoder knows that speech has ended by the silent positions after it, and rambles without them.
# They hardly depend on the clip, so those of one full window are kept and appended to each. A sentence
# needs only the last few hundred. A few words are misheard more, or said over and over, unless the window
# is filled. A pass that ends in a repetition is done again with it filled.
_SILENT_POSITIONS, _FEW_WORDS, _FEW_WORDS_SAMPLES = 300, 2, 2 * RATE
_ENDS_REPEATED = re.compile(r"\b(\w.*?)\W+\1\W*$", re.IGNORECASE)
# On longer clips the short window drops whole sentences, so they get faster-whisper's own full windows.
SHORT_CLIP_SAMPLES = 10 * RATE
# Twice the pace of a fast talker. A decoder that gets this far is stuck in a loop.
_TOKENS_PER_S, _SPARE_TOKENS = 12, 12
# Noise comes out as "you". Words are hallucinated if, for any of these pairs, the probability of no speech
# is over the first and their log probability is under the second.
_HALLUCINATED = ((0.6, -2.0), (0.72, -1.0), (0.8, 0))


@dataclass(frozen=True)
class WhisperSetup:
    folder: Path
    device: str = "auto"
    compute: str = "int8"
    language: str | None = None
    threads: int = 2
    # How many clips it can work on at once.
    replicas: int = 1


@dataclass(frozen=True)
class Hypothesis:
    text: str
    # The mean log probability of its tokens. 0 for a long clip, which is too slow for a second pass.
    avg_logprob: float = 0
    hallucinated: bool = False


class Whisper:
    def __init__(self, setup: WhisperSetup) -> None:
        self.setup = setup
        # A larger model for second passes. It may be loaded while calls are under way.
        self.second: Whisper | None = None
        try:
            try:
                self._load()
            except RuntimeError as error:
                # A GPU is found by its driver, but fails at the first use if cuBLAS is missing.
                if setup.device != "auto" or not ctranslate2.get_cuda_device_count():
                    raise
                log.warning("Whisper runs on the CPU, since the GPU failed: %s", _explained(error))
                runs_on_cpu = setup.compute in ctranslate2.get_supported_compute_types("cpu")
                self.setup = replace(setup, device="cpu", compute=setup.compute if runs_on_cpu else "int8")
                self._load()
        except (RuntimeError, ValueError) as error:
            raise StartError(f"Whisper could not start: {_explained(error)}") from error

    def _load(self) -> None:
        setup = self.setup
        self._stock = WhisperModel(
            str(setup.folder),
            setup.device,
            compute_type=setup.compute,
            cpu_threads=setup.threads,
            num_workers=setup.replicas,
        )
        self._parts = WhisperParts(self._stock)
        self._model = self._parts.ctranslate2
        self.is_english = setup.language == "en" or not self._model.is_multilingual
        if setup.language and setup.language not in self._stock.supported_languages:
            raise ValueError(f"this model does not know WHISPER_LANGUAGE {setup.language}")
        hiss = np.random.default_rng(0).normal(0, 0.01, RATE // 2).astype(np.float32)
        weights = (setup.folder / "model.bin").resolve()
        made_by = f"{weights} {weights.stat().st_mtime_ns} {self._model.device} {self._model.compute_type}"
        # Encoding a full window would be half of the time that loading takes.
        name = f"silence-{hashlib.sha256(made_by.encode()).hexdigest()[:16]}"
        folder = cached(name, lambda folder: np.save(folder / "tail.npy", self._encode(hiss, _WINDOW_FRAMES)))
        self._silent_tail = np.load(folder / "tail.npy")
        self.transcribe(hiss)

    def is_common(self, word: str) -> bool:
        """Whether it is an everyday word. Whisper has a token of its own for each of some 20,000."""
        return self._parts.is_one_token(word.partition("'")[0])

    def transcribe(self, audio: Pcm, prompt: str = "", wanted: Wanted = lambda: True) -> str:
        hypothesis = self.read(audio, prompt, wanted)
        return "" if hypothesis.hallucinated else hypothesis.text

    def read(
        self, audio: Pcm, prompt: str = "", wanted: Wanted = lambda: True, beams: int = 1, words: int = 0
    ) -> Hypothesis:
        """Decodes the clip, or gives up once it is not `wanted`. `words` is an earlier pass's word count."""
        if not wanted():
            return Hypothesis("")
        if len(audio) <= SHORT_CLIP_SAMPLES:
            encoded = self._encode(audio, _PADDING_FRAMES)
            filling = len(self._silent_tail) - len(encoded)
            least = filling if len(audio) < _FEW_WORDS_SAMPLES and words <= _FEW_WORDS else _SILENT_POSITIONS
            for silent, context in dict.fromkeys([(least, prompt), (filling, prompt), (filling, "")]):
                if not wanted():
                    return Hypothesis("")
                window = np.concatenate([encoded, self._silent_tail[-silent:]])
                hypothesis = self._decode(window, len(audio), context, beams)
                if hypothesis and (silent == filling or not _ENDS_REPEATED.search(hypothesis.text)):
                    return hypothesis
        # No fallback to sampling: it takes a repetitive dictation for a loop, and can lose all of it.
        segments, _ = self._stock.transcribe(
            audio, self.setup.language, beam_size=2, temperature=0, condition_on_previous_text=False
        )
        parts = list(segments)
        worst = min((part.avg_logprob for part in parts), default=0)
        text = "".join(part.text for part in parts).strip()
        return Hypothesis(text, worst if len(audio) <= SHORT_CLIP_SAMPLES else 0)

    def _decode(self, window: Features, samples: int, prompt: str, beams: int) -> Hypothesis | None:
        """None when the decoder got stuck."""
        features = ctranslate2.StorageView.from_array(window[None])
        max_tokens = _SPARE_TOKENS + _TOKENS_PER_S * samples // RATE
        language = self.setup.language or "en"
        if self._model.is_multilingual and not self.setup.language:
            language = self._model.detect_language(features)[0][0][0].strip("<|>")
        tokenizer = self._parts.tokenizer(language)
        context = [tokenizer.sot_prev, *tokenizer.encode(f" {prompt}")] if prompt else []
        # CTranslate2 stops at half of `max_length`, as Whisper's own decoder does.
        (result,) = self._model.generate(
            features,
            [[*context, *tokenizer.sot_sequence, tokenizer.no_timestamps]],
            beam_size=beams,
            max_length=2 * max_tokens + len(context),
            return_scores=True,
            return_no_speech_prob=True,
        )
        (tokens,), (avg_logprob,) = result.sequences_ids, result.scores
        if len(tokens) >= max_tokens:
            return None
        no_speech = result.no_speech_prob
        hallucinated = any(no_speech > over and avg_logprob < under for over, under in _HALLUCINATED)
        return Hypothesis(tokenizer.decode(tokens).strip(), avg_logprob, hallucinated)

    def _encode(self, clip: Pcm, padding_frames: int) -> Features:
        features = self._parts.log_mel(clip)
        frames = min(features.shape[1] + padding_frames, _WINDOW_FRAMES) // 2 * 2
        features = np.pad(features, ((0, 0), (0, frames - features.shape[1])))
        view = ctranslate2.StorageView.from_array(np.ascontiguousarray(features[None], np.float32))
        # A GPU may answer in half precision, which numpy's concatenation must not see.
        encoded = self._model.encode(view, to_cpu=True).to(ctranslate2.DataType.float32)
        return np.array(encoded)[0]  # type: ignore[no-any-return]


def _explained(error: Exception) -> str:
    advice = "Check the WHISPER_ settings"
    if "cublas" in str(error).lower():
        advice = "Install cuBLAS for CUDA 12, or set WHISPER_DEVICE=cpu"
    return f"{str(error).rstrip('.')}. {advice}."
