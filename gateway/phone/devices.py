"""The signed-in devices, each with a token of its own.

Each is a private file that holds its token's hash, and whose time of change is when it was last seen. So a
device can be signed out on a full disk too, and a damaged file costs only its own device.
"""

import asyncio
import contextlib
import hashlib
import hmac
import logging
import os
import secrets
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

log = logging.getLogger(__name__)

_SEEN_SAVED_EVERY_S = 60


class _Stored(BaseModel):
    name: str
    token_hash: str
    # Ties the device to the main token under which it signed in.
    seal: str


@dataclass(eq=False)
class Device:
    id: str
    name: str
    last_seen: float
    token_hash: str
    seal: str
    signed_out: bool = False


class DeviceFiles:
    """The devices on disk. A command uses this alone while no gateway runs."""

    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "devices"

    def read(self) -> list[Device]:
        devices = []
        for file in self._folder.glob("*.json"):
            try:
                stored = _Stored.model_validate_json(file.read_bytes())
                devices.append(Device(file.stem, last_seen=file.stat().st_mtime, **stored.model_dump()))
            except (OSError, ValueError):
                log.warning("%s could not be read, so that device must sign in again.", file)
        return devices

    def write(self, device: Device) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        handle, draft = tempfile.mkstemp(dir=self._folder)
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(_Stored.model_validate(device, from_attributes=True).model_dump_json().encode())
                file.flush()
                os.fsync(handle)
            Path(draft).replace(self._file(device))
        finally:
            Path(draft).unlink(missing_ok=True)

    def mark_seen(self, device: Device) -> None:
        with contextlib.suppress(OSError):
            os.utime(self._file(device))

    def delete(self, device: Device) -> None:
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
        device = Device(device_id, name, time.time(), _hash(token.encode()), self._seal(device_id))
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
        """Raises OSError, and the device then stays listed, since a restart would bring it back."""
        self._files.delete(device)
        del self._by_token_hash[device.token_hash]
        device.signed_out = True

    def _seal(self, device_id: str) -> str:
        return hmac.new(self._main_token, device_id.encode(), "sha256").hexdigest()


def _hash(token: bytes) -> str:
    """A token is 256 random bits, so its hash needs no salt and no slowing."""
    return hashlib.sha256(token).hexdigest()
