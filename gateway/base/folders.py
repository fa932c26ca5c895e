"""Where things lie: the page and pi's extension, and the cache of downloads and what is made from them."""

import contextlib
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from gateway.base.errors import StartError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside this package. A checkout has them beside it.
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent

WEB = _ROOT / "web"
PI_EXTENSION = _ROOT / "pi_extension"


def cached(name: str, build: Callable[[Path], object]) -> Path:
    """The cache's folder of this name, which `build` fills once. An interrupted build is done again."""
    folder = user_cache_path("orderwire") / name
    if folder.is_dir():
        return folder
    try:
        with _locked(folder):
            if not folder.is_dir():
                partial = folder.with_name(f"{name}.partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                build(partial)
                partial.rename(folder)
    except OSError as error:
        raise StartError(f"Could not prepare {folder}: {error}") from error
    return folder


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder.with_name(f"{folder.name}.lock"))
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        if sys.stderr.isatty():
            print(f"Waiting for another Orderwire, which is preparing {folder.name}.", file=sys.stderr)
        held = lock.acquire()
    with held:
        yield


def download(repo: str, revision: str | None, files: list[str], folder: Path) -> None:
    """Downloads from Hugging Face, with progress bars on a terminal. `files` are glob patterns."""
    # It takes a quarter of a second to import, and most starts download nothing.
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(repo, revision=revision, allow_patterns=files, local_dir=folder)
    # The hub's client raises its HTTP library's errors as well as its own.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise StartError(
            f"Could not download {repo} from huggingface.co ({cause}). "
            "Check the name and the network, then run `orderwire setup`."
        ) from error
