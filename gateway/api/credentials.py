"""What signs a device in: a single-use pairing code, and then a token of the device's own.

Commands use these files while no gateway runs, so this module imports no FastAPI.
"""

import asyncio
import contextlib
import hashlib
import hmac
import logging
import os
import re
import secrets
import time
from pathlib import Path

from pydantic import BaseModel, Field

from gateway.base.state import replace_file

log = logging.getLogger(__name__)

CODE_LIFETIME_S = 10 * 60
# Crockford's base 32. Twelve of them are 60 bits: too many to guess, and few enough to type.
_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_LOOKALIKES = str.maketrans("OIL", "011")
_CODES_FOLDER = "pairing"

_SEEN_SAVED_EVERY_S = 60


class PairingCodes:
    """Single-use codes that sign a device in, so that the token is never on a screen.

    Each is a file that holds the id of the device that made it, if one did. So a command can make one while
    no gateway runs, and of two devices that race for it only one can remove it. The file's name is a hash of
    the code and the main token, so a code ends when that token is replaced.
    """

    def __init__(self, state_dir: Path, main_token: str) -> None:
        self._folder, self._main_token = state_dir / _CODES_FOLDER, main_token.encode()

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

    def _file(self, code: str) -> Path:
        """Any kind of dash or space may separate the groups, since a phone's keyboard changes them."""
        plain = re.sub(r"[^0-9A-Z]", "", code.upper()).translate(_LOOKALIKES)
        return self._folder / hmac.new(self._main_token, plain.encode(), "sha256").hexdigest()

    def _drop_expired(self) -> None:
        for file in self._folder.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if time.time() - file.stat().st_mtime > CODE_LIFETIME_S:
                    file.unlink()


def pairing_link(public_url: str, code: str) -> str:
    """The code is in the fragment, where it reaches no proxy's log and no link preview."""
    return f"{public_url}/#pair={code}"


class Device(BaseModel):
    name: str
    token_hash: str
    # An HMAC of the device's id, which ties it to the main token under which it signed in.
    seal: str
    # These are not in the file's content. The first two are its name and its time of change.
    id: str = Field(default="", exclude=True)
    last_seen: float = Field(default=0, exclude=True)
    signed_out: bool = Field(default=False, exclude=True)


class DeviceFiles:
    """The signed-in devices on disk.

    Each is a private file that holds its token's hash, and whose time of change is when it was last seen. So
    a device can be signed out on a full disk too, and a damaged file costs only its own device.
    """

    def __init__(self, state_dir: Path) -> None:
        self._folder, self._codes_folder = state_dir / "devices", state_dir / _CODES_FOLDER

    def read(self) -> list[Device]:
        devices = []
        for file in self._folder.glob("*.json"):
            try:
                device = Device.model_validate_json(file.read_bytes())
                device.id, device.last_seen = file.stem, file.stat().st_mtime
                devices.append(device)
            except (OSError, ValueError):
                log.warning("%s could not be read, so that device must sign in again.", file)
        return devices

    def write(self, device: Device) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        replace_file(self._file(device), device.model_dump_json().encode())

    def mark_seen(self, device: Device) -> None:
        with contextlib.suppress(OSError):
            os.utime(self._file(device))

    def delete(self, device: Device) -> None:
        """Deletes the pairing codes that the device has made, then its own file."""
        for file in self._codes_folder.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if file.read_text() == device.id:
                    file.unlink()
        self._file(device).unlink(missing_ok=True)

    def _file(self, device: Device) -> Path:
        return self._folder / f"{device.id}.json"


class Devices:
    """A running gateway's devices. Any that signed in under another main token are signed out for good."""

    def __init__(self, state_dir: Path, main_token: str) -> None:
        self._files, self._main_token = DeviceFiles(state_dir), main_token.encode()
        self._by_token_hash: dict[str, Device] = {}
        for device in self._files.read():
            if device.seal == self._seal(device.id):
                self._by_token_hash[device.token_hash] = device
            else:
                log.warning("The main token has changed, so %s is signed out.", device.name)
                self._files.delete(device)

    def listed(self) -> list[Device]:
        return list(self._by_token_hash.values())

    async def add(self, name: str) -> str:
        """Signs a new device in, and gives its token. Raises OSError."""
        device_id = secrets.token_hex(4)
        # The page tells from this form that the token is a device's, and whose.
        token = f"device.{device_id}.{secrets.token_urlsafe(32)}"
        token_hash, seal = _hash(token.encode()), self._seal(device_id)
        device = Device(name=name, token_hash=token_hash, seal=seal, id=device_id, last_seen=time.time())
        await asyncio.to_thread(self._files.write, device)
        self._by_token_hash[device.token_hash] = device
        return token

    def identify(self, token: bytes) -> Device | None:
        """The device that has this token, which counts as seen now."""
        if device := self._by_token_hash.get(_hash(token)):
            before, device.last_seen = device.last_seen, time.time()
            if before // _SEEN_SAVED_EVERY_S != device.last_seen // _SEEN_SAVED_EVERY_S:
                self._files.mark_seen(device)
        return device

    def remove(self, device: Device) -> None:
        """Signs a device out. On an OSError it stays signed in, since a restart would bring it back."""
        self._files.delete(device)
        del self._by_token_hash[device.token_hash]
        device.signed_out = True

    def _seal(self, device_id: str) -> str:
        return hmac.new(self._main_token, device_id.encode(), "sha256").hexdigest()


def _hash(token: bytes) -> str:
    """A token is 256 random bits, so its hash needs no salt and no key stretching."""
    return hashlib.sha256(token).hexdigest()
