"""The state folder: private to the user, and used by one gateway at a time."""

import contextlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from gateway.base.errors import StartError
from gateway.base.settings import SHORTEST_TOKEN, Settings


@contextlib.contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Makes the state folder if need be, and locks it against other gateways."""
    lock = FileLock(folder / "lock", timeout=0)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        held = lock.acquire()
        # The folder may be an older one that others can read. SQLite's side files copy this mode.
        with contextlib.suppress(FileExistsError):
            (folder / "orderwire.db").touch(mode=0o600, exist_ok=False)
        (folder / "sessions").mkdir(mode=0o700, exist_ok=True)
        (folder / "url").unlink(missing_ok=True)
    except Timeout:
        where = ""
        with contextlib.suppress(OSError):
            where = f", at {(folder / 'url').read_text()}"
        raise StartError(
            f"Another Orderwire is using {folder}{where}. Stop it, or set another VOICE_STATE_DIR."
        ) from None
    except OSError as error:
        raise StartError(f"VOICE_STATE_DIR: cannot use {folder}: {error.strerror}.") from error
    with held:
        yield


def is_claimed(folder: Path) -> bool:
    """Whether a gateway has the state folder, even one that does not answer yet."""
    if not folder.is_dir():
        return False
    try:
        with FileLock(folder / "lock", timeout=0):
            return False
    except Timeout:
        return True


def replace_file(file: Path, content: bytes, keep_mode: bool = False) -> None:
    """Writes the file whole or not at all. Unless it keeps its mode, only the user can ever read it."""
    handle, temporary = tempfile.mkstemp(dir=file.parent)
    try:
        with os.fdopen(handle, "wb") as new:
            new.write(content)
            new.flush()
            os.fsync(handle)
        if keep_mode and file.exists():
            shutil.copymode(file, temporary)
        Path(temporary).replace(file)
    finally:
        Path(temporary).unlink(missing_ok=True)


def main_token(settings: Settings) -> str:
    """VOICE_AUTH_TOKEN, or else the one in the state folder, which is made if need be."""
    if settings.voice_auth_token:
        return settings.voice_auth_token
    file = settings.voice_state_dir / "token"
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
        file.chmod(0o600)
        if not (token := file.read_text("utf-8-sig").strip()):
            token = secrets.token_urlsafe(32)
            file.write_text(f"{token}\n")
    except OSError as error:
        raise StartError(f"VOICE_STATE_DIR: cannot use {file}: {error.strerror}.") from error
    if len(token) < SHORTEST_TOKEN:
        raise StartError(
            f"The token in {file} has under {SHORTEST_TOKEN} characters. Delete the file to get a new one."
        )
    return token
