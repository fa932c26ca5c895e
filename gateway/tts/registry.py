"""The TTS engines by name, and the chain that is built from them."""

import os
from collections.abc import Callable

from gateway.base.settings import Settings
from gateway.base.workers import Workers
from gateway.tts.engine import Engine
from gateway.tts.fallback import FallbackTts
from gateway.tts.piper.engine import PiperEngine
from gateway.tts.piper.files import voice_folder
from gateway.tts.piper.model import PiperModel
from gateway.tts.system import SystemEngine

TTS_THREADS = min(os.cpu_count() or 1, 4)


def _piper(settings: Settings) -> Engine:
    return PiperEngine(PiperModel(voice_folder(settings.voice_piper_voice)), settings.voice_piper_voice)


def _google(settings: Settings) -> Engine | None:
    if not settings.google_tts_service_account_json:
        return None
    # Its client is slow to import.
    from gateway.tts.google import GoogleEngine

    return GoogleEngine(settings.google_tts_service_account_json, settings.google_tts_voice)


# Each gives None if the settings do not set it up.
_ENGINES: dict[str, Callable[[Settings], Engine | None]] = {
    "piper": _piper,
    "google": _google,
    "system": lambda _: SystemEngine(),
}
# Only local engines: text goes to a provider only if the user chose that one.
_CHAIN = ("piper", "system")


def load_tts(settings: Settings, workers: Workers) -> FallbackTts:
    """Loads the engines that the settings set up. It blocks, and raises StartError."""
    return FallbackTts({name: load(settings) for name, load in _ENGINES.items()}, _CHAIN, workers)


def local_tts(model: PiperModel, name: str, workers: Workers) -> FallbackTts:
    """The chain around a model that is already loaded, with no other engine set up."""
    local = {"piper": PiperEngine(model, name), "system": SystemEngine()}
    return FallbackTts(dict.fromkeys(_ENGINES) | local, _CHAIN, workers)


def download_voice(settings: Settings) -> None:
    voice_folder(settings.voice_piper_voice)
