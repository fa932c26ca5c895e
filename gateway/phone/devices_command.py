"""`orderwire devices`: lists the signed-in devices, and signs one out."""

import sys
import time
from urllib.parse import quote

from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.cli.client import Client
from gateway.phone.codes import withdraw_codes
from gateway.phone.devices import DeviceFiles


def list_devices(settings: Settings) -> None:
    client = Client(settings)
    if client.folder_is_claimed():
        devices = client.request("GET", "/api/devices")["devices"]
    else:
        devices = [vars(device) for device in DeviceFiles(settings.voice_state_dir).read()]
    if not devices:
        print("No device is signed in.", file=sys.stderr)
    width = max((len(device["name"]) for device in devices), default=0)
    for device in sorted(devices, key=lambda device: -device["last_seen"]):
        seen = time.strftime("%Y-%m-%d %H:%M", time.localtime(device["last_seen"]))
        print(f"{device['id']}  {device['name']:{width}}  last seen {seen}")


def remove_device(settings: Settings, device_id: str) -> None:
    """A gateway that has the state folder must do it itself, since it holds the device's calls."""
    client, files = Client(settings), DeviceFiles(settings.voice_state_dir)
    device = next((each for each in files.read() if each.id == device_id), None)
    if not device:
        raise StartError(f"There is no device {device_id}. `orderwire devices` lists them.")
    if client.folder_is_claimed():
        client.request("DELETE", f"/api/devices/{quote(device.id)}")
    else:
        try:
            withdraw_codes(settings.voice_state_dir, device.id)
            files.delete(device)
        except OSError as error:
            raise StartError(f"The device could not be signed out: {error.strerror}.") from error
    print(f"{device.name} is signed out.")
