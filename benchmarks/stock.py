"""faster-whisper as it comes, on whole files."""

import functools

from faster_whisper import WhisperModel

from gateway.stt.whisper.files import whisper_folder
from signaling.line import Pcm


def stock_transcript(audio: Pcm, model: str = "base.en") -> str:
    segments, _ = _loaded(model).transcribe(audio)
    return "".join(segment.text for segment in segments)


@functools.cache
def _loaded(model: str) -> WhisperModel:
    return WhisperModel(str(whisper_folder(model)), compute_type="int8", cpu_threads=2)
