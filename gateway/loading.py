"""From the settings to the models and the agent, for live and replayed calls alike."""

import os
from concurrent.futures import ThreadPoolExecutor

from gateway.agents.pi.agent import PiSetup
from gateway.agents.pi.install import pi_command
from gateway.audio.vad import Silero
from gateway.base.settings import Settings
from gateway.base.workers import Workers
from gateway.call.services import Engines
from gateway.stt.whisper.files import whisper_folder
from gateway.stt.whisper.model import Whisper, WhisperSetup
from gateway.tts.fallback import load_voices
from gateway.tts.piper.files import voice_folder

_CORES = os.cpu_count() or 1
_WHISPER_THREADS = min(_CORES, 4)
LISTENING_THREADS = min(2, max(1, _CORES // 4))
SPEAKING_THREADS = min(_CORES, 4)


def download(settings: Settings) -> None:
    """Fetches whatever is missing."""
    pi_setup(settings)
    whisper_folder(settings.whisper_model)
    voice_folder(settings.voice_piper_voice)


def pi_setup(settings: Settings) -> PiSetup:
    return PiSetup(pi_command(settings.pi_bin), settings.pi_provider, settings.pi_model)


def load_engines(settings: Settings, listening: Workers, speaking: Workers) -> Engines:
    setup = WhisperSetup(
        whisper_folder(settings.whisper_model),
        settings.whisper_device,
        settings.whisper_compute,
        settings.whisper_language,
        _WHISPER_THREADS,
        LISTENING_THREADS,
    )
    with ThreadPoolExecutor() as pool:
        google = settings.google_tts_service_account_json, settings.google_tts_voice
        voices = pool.submit(load_voices, settings.voice_piper_voice, speaking, *google)
        return Engines(Silero(), Whisper(setup), voices.result(), listening, speaking)
