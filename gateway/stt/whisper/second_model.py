"""Chooses and loads the larger Whisper model that reads again what the first was unsure of."""

import contextlib
import logging
import os
import sys
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gateway.base.errors import StartError
from gateway.base.memory import give_back_free_memory
from gateway.stt.whisper.files import whisper_folder
from gateway.stt.whisper.model import Whisper

log = logging.getLogger(__name__)

READY = "The second Whisper model is ready."
# A third of a share. Any less, and a build on the same machine would keep callers waiting.
_NICENESS = 5
_LARGER = {"tiny.en": "small.en", "base.en": "small.en", "tiny": "small", "base": "small"}


def second_folder(model: str, second: str) -> Path | None:
    """From WHISPER_MODEL and WHISPER_SECOND_MODEL. It downloads what is missing."""
    name = {"auto": _LARGER.get(model), "off": None}.get(second, second)
    return whisper_folder(name, "WHISPER_SECOND_MODEL") if name else None


def load_second(whisper: Whisper, model: str, second: str) -> None:
    if folder := second_folder(model, second):
        whisper.second = Whisper(replace(whisper.setup, folder=folder))
        # Loading frees 300 MB of half-precision weights.
        give_back_free_memory()
        log.info(READY)


def load_second_later(whisper: Whisper, model: str, second: str) -> None:
    """Calls do without it until it is ready, or for good if it cannot be had."""

    def fetch() -> None:
        with _doing_without():
            if second_folder(model, second) and threading.main_thread().is_alive():
                # An exit may abandon a download, but would crash in the middle of CTranslate2.
                threading.Thread(target=load, daemon=False).start()

    def load() -> None:
        _give_way()
        with _doing_without():
            load_second(whisper, model, second)

    threading.Thread(target=fetch, daemon=True).start()


def _give_way() -> None:
    """The model's threads inherit this. At full priority, they make other calls' audio late on two cores."""
    # Elsewhere it would hold for the whole process.
    if sys.platform == "linux":
        os.nice(_NICENESS)


@contextlib.contextmanager
def _doing_without() -> Iterator[None]:
    try:
        yield
    except StartError as error:
        log.warning("There is no second Whisper model. %s", error)
