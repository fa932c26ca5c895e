"""`orderwire setup`, and the downloads that other commands need first."""

from gateway.agents.pi.setup import pi_setup
from gateway.base.settings import Settings
from gateway.stt.registry import download_recognizer
from gateway.stt.whisper.files import second_folder
from gateway.tts.registry import download_voice


def setup(settings: Settings) -> None:
    download(settings)
    second_folder(settings.whisper_model, settings.whisper_second_model)
    print("Everything is downloaded. Run `orderwire` to take calls.")


def download(settings: Settings) -> None:
    """Fetches whatever a start would have to wait for."""
    pi_setup(settings)
    download_recognizer(settings)
    download_voice(settings)
