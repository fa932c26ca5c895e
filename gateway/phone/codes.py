"""Single-use codes that sign a device in, so that the token is never on a screen.

Each is a file that holds the id of the device that made it, if one did. So a command can make one while no
gateway runs, and of two devices that race for it only one can remove it. The file's name is a hash of the
code and the main token, so a code ends when that token is replaced.
"""

import contextlib
import hmac
import re
import secrets
import time
from pathlib import Path

LIFETIME_S = 10 * 60
# Crockford's base 32. Twelve of them are 60 bits: too many to guess, and few enough to type.
_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_AS_MEANT = str.maketrans("OIL", "011")
_FOLDER = "pairing"


class Codes:
    def __init__(self, state_dir: Path, main_token: str) -> None:
        self._folder, self._main_token = state_dir / _FOLDER, main_token.encode()

    def new(self, device_id: str = "") -> str:
        for folder in (self._folder.parent, self._folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._drop_expired()
        code = "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(3))
        self._file(code).touch(mode=0o600)
        self._file(code).write_text(device_id)
        return code

    def redeem(self, code: str) -> bool:
        self._drop_expired()
        try:
            self._file(code).unlink()
        except FileNotFoundError:
            return False
        return True

    def withdraw(self, device_id: str) -> None:
        withdraw_codes(self._folder.parent, device_id)

    def _file(self, code: str) -> Path:
        """Any kind of dash or space may part the groups, since a phone's keyboard changes them."""
        plain = re.sub(r"[^0-9A-Z]", "", code.upper()).translate(_AS_MEANT)
        return self._folder / hmac.new(self._main_token, plain.encode(), "sha256").hexdigest()

    def _drop_expired(self) -> None:
        for file in self._folder.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if time.time() - file.stat().st_mtime > LIFETIME_S:
                    file.unlink()


def withdraw_codes(state_dir: Path, device_id: str) -> None:
    """Ends the codes that a device has made. It takes no token, so that a command can do it too."""
    for file in (state_dir / _FOLDER).glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if file.read_text() == device_id:
                file.unlink()


def link(public_url: str, code: str) -> str:
    """In the fragment, the code reaches no proxy's log and no link preview."""
    return f"{public_url}/#pair={code}"
