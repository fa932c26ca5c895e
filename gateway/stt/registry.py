"""Names the STT engine. The rest of the gateway knows it only as a `Recognizer`."""

import os

from gateway.base.settings import Settings
from gateway.stt.recognizer import Recognizer
from gateway.stt.whisper.files import whisper_folder
from gateway.stt.whisper.recognizer import load_whisper

# How many workers transcribe at once, for all calls together.
STT_THREADS = min(2, max(1, (os.cpu_count() or 1) // 4))


def download_recognizer(settings: Settings) -> None:
    """Fetches what `load_recognizer` would otherwise wait for."""
    whisper_folder(settings.whisper_model)


def load_recognizer(settings: Settings) -> Recognizer:
    return load_whisper(settings, STT_THREADS)
