"""Chooses and loads the larger Whisper model that reads again what the first was unsure of."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace

from gateway.errors import StartError
from gateway.speech.whisper import Whisper
from gateway.speech.whisper_files import whisper_folder

log = logging.getLogger(__name__)

READY = "The second Whisper model is ready."
_LARGER = {"tiny.en": "small.en", "base.en": "small.en", "tiny": "small", "base": "small"}


def second_model(model: str, setting: str) -> str | None:
    """From WHISPER_MODEL and WHISPER_SECOND_MODEL."""
    return {"auto": _LARGER.get(model), "off": None}.get(setting, setting)


def load_second(whisper: Whisper, model: str) -> None:
    folder = whisper_folder(model, "WHISPER_SECOND_MODEL")
    whisper.second = Whisper(replace(whisper.setup, folder=folder))
    log.info(READY)


def load_second_later(whisper: Whisper, model: str) -> None:
    """Calls do without it until it is ready, or for good if it cannot be had."""

    def attempt(step: Callable[[], object]) -> bool:
        try:
            step()
        except StartError as error:
            log.warning("There is no second pass. %s", error)
            return False
        return True

    def fetch() -> None:
        if (
            attempt(lambda: whisper_folder(model, "WHISPER_SECOND_MODEL"))
            and threading.main_thread().is_alive()
        ):
            # An exit may leave a download behind, but would crash in the middle of CTranslate2.
            threading.Thread(target=attempt, args=[lambda: load_second(whisper, model)], daemon=False).start()

    threading.Thread(target=fetch, daemon=True).start()
