"""Single-use codes that sign a device in, so that the token is never on a screen.

Each is an empty file named by its hash. So a command can make one while no gateway runs, and of two
devices that race for it only one can remove it.
"""

import contextlib
import hashlib
import secrets
import time
from pathlib import Path

LIFETIME_S = 10 * 60
# Crockford's base 32. Twelve of them are 60 bits: too many to guess, and few enough to type.
_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_AS_MEANT = str.maketrans("OIL", "011", "- ")


class Codes:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "pairing"

    def new(self) -> str:
        for folder in (self._folder.parent, self._folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._drop_expired()
        code = "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(3))
        self._file(code).touch(mode=0o600)
        return code

    def redeem(self, code: str) -> bool:
        self._drop_expired()
        try:
            self._file(code).unlink()
        except FileNotFoundError:
            return False
        return True

    def _file(self, code: str) -> Path:
        plain = code.upper().translate(_AS_MEANT)
        return self._folder / hashlib.sha256(plain.encode(errors="replace")).hexdigest()

    def _drop_expired(self) -> None:
        for file in self._folder.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if time.time() - file.stat().st_mtime > LIFETIME_S:
                    file.unlink()


def link(public_url: str, code: str) -> str:
    """In the fragment, the code reaches no proxy's log and no link preview."""
    return f"{public_url}/#pair={code}"
