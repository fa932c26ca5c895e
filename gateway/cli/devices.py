"""`orderwire devices`: lists the signed-in devices, and signs one out."""

import sys
import time
from urllib.parse import quote

from gateway.api.credentials import DeviceFiles
from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.base.state import is_claimed
from gateway.cli.client import Client


def list_devices(settings: Settings) -> None:
    if is_claimed(settings.voice_state_dir):
        devices = Client(settings).request("GET", "/api/devices")["devices"]
    else:
        devices = [vars(device) for device in DeviceFiles(settings.voice_state_dir).read()]
    if not devices:
        print("No device is signed in.", file=sys.stderr)
    width = max((len(device["name"]) for device in devices), default=0)
    for device in sorted(devices, key=lambda device: -device["last_seen"]):
        seen = time.strftime("%Y-%m-%d %H:%M", time.localtime(device["last_seen"]))
        print(f"{device['id']}  {device['name']:{width}}  last seen {seen}")


def remove_device(settings: Settings, device_id: str) -> None:
    """Signs a device out. A running gateway is asked to do it, since it holds the device's calls."""
    files = DeviceFiles(settings.voice_state_dir)
    device = next((each for each in files.read() if each.id == device_id), None)
    if not device:
        raise StartError(f"There is no device {device_id}. `orderwire devices` lists them.")
    if is_claimed(settings.voice_state_dir):
        Client(settings).request("DELETE", f"/api/devices/{quote(device.id)}")
    else:
        try:
            files.delete(device)
        except OSError as error:
            raise StartError(f"The device could not be signed out: {error.strerror}.") from error
    print(f"{device.name} is signed out.")
