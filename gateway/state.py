"""The state folder: private to the user, and used by one gateway at a time."""

import contextlib
import secrets
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from gateway.errors import StartError


@contextlib.contextmanager
def claim(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / "lock", timeout=0)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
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
    try:
        yield
    finally:
        lock.release()


def stored_token(folder: Path) -> str:
    file = folder / "token"
    file.touch(mode=0o600)
    file.chmod(0o600)
    if not (token := file.read_text("utf-8-sig").strip()):
        token = secrets.token_urlsafe(32)
        file.write_text(f"{token}\n")
    return token
