"""The state folder: private to the user, and used by one gateway at a time."""

import contextlib
import secrets
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from gateway.base.errors import StartError
from gateway.base.settings import SHORTEST_TOKEN, Settings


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
