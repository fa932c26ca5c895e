"""Finds the CTranslate2 folder that WHISPER_MODEL names, downloading and converting it once."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from functools import partial
from pathlib import Path

from gateway.base.cache import cached, download
from gateway.base.errors import StartError

# Each size's commit in openai/whisper-SIZE. None follows the main branch.
SIZES = {
    "tiny.en": "87c7102498dcde7456f24cfd30239ca606ed9063",
    "base.en": "911407f4214e0e1d82085af863093ec0b66f9cd6",
    "small.en": "e8727524f962ee844a7319d92be39ac1bd25655a",
    "tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "small": "973afd24965f72e36ca33b3055d56a652f456b4d",
} | dict.fromkeys(["medium.en", "medium", "large", "large-v2", "large-v3", "large-v3-turbo"])
_KEPT_FILES = ["tokenizer.json", "preprocessor_config.json"]


def whisper_folder(model: str, setting: str = "WHISPER_MODEL") -> Path:
    size = "large-v3-turbo" if model == "turbo" else model
    if size in SIZES:
        return cached(f"whisper-{size}", partial(_fetch_apart, size))
    folder = Path(model).expanduser()
    if not folder.is_dir() and model.count("/") == 1 and model[0].isalnum():
        folder = cached(f"whisper-{model.replace('/', '--')}", partial(_fetch_apart, model))
    if not (folder / "model.bin").is_file():
        raise StartError(
            f"{setting}: {model} is not a size ({', '.join(SIZES)}), "
            "a CTranslate2 folder, or the hub id of one."
        )
    return folder


def _fetch_apart(model: str, folder: Path) -> None:
    """In a process of its own: converting holds the GIL, and an exit would wait for the hub's threads."""
    environment = dict(os.environ)
    if threading.current_thread() is not threading.main_thread():
        environment["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    if sys.stderr.isatty():
        print(f"Downloading Whisper {model}.", file=sys.stderr)
    command = [sys.executable, "-P", "-m", __name__, model, str(folder)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, start_new_session=True) as child:
        assert child.stdout
        complaint = child.stdout.read().decode(errors="replace").strip()
        if status := child.wait():
            raise StartError(complaint or f"Preparing Whisper {model} ended with status {status}.")


def _fetch_until_input_ends(model: str, folder: Path) -> None:
    def give_up_at_the_end() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=give_up_at_the_end, daemon=True).start()
    try:
        if model in SIZES:
            _download_and_convert(model, folder)
        else:
            download(model, None, ["model.bin", "config.json", "vocabulary.*", *_KEPT_FILES], folder)
    except (StartError, OSError) as error:
        print(error if isinstance(error, StartError) else f"Could not prepare Whisper {model}: {error}")
        sys.exit(1)


def _download_and_convert(size: str, folder: Path) -> None:
    # Only set-up needs it.
    from gateway.stt.whisper.conversion import convert

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        source = Path(scratch)
        files = ["model.safetensors", "config.json", "generation_config.json", *_KEPT_FILES]
        download(f"openai/whisper-{size}", SIZES[size], files, source)
        convert(source, folder)
        for name in _KEPT_FILES:
            shutil.copy(source / name, folder)


if __name__ == "__main__":
    _fetch_until_input_ends(sys.argv[1], Path(sys.argv[2]))
