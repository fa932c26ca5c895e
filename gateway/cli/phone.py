"""`orderwire phone`: makes the gateway reachable from a phone, and signs one in."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tomllib
from collections.abc import Iterator, Mapping
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import segno
from pydantic import ValidationError

from gateway.api.credentials import CODE_LIFETIME_S, PairingCodes, pairing_link
from gateway.api.network import local_url, tls_context
from gateway.base.errors import StartError
from gateway.base.settings import PhoneSettings, Settings, config_file, load_settings, toml_value
from gateway.base.state import main_token, replace_file
from gateway.cli.client import Client

_OPTIONS = {"voice_public_url": "--url", "voice_media_address": "--media-address", "voice_tls_cert": "--cert"}

# The Mac app does not put its command on PATH.
_TAILSCALE_PROGRAMS = ("tailscale", "/Applications/Tailscale.app/Contents/MacOS/Tailscale")
_TAILSCALE_PORTS = range(8443, 8463)

_BOM = "\ufeff"


def phone(url: str | None, media: list[str], cert: Path | None, key: Path | None) -> None:
    settings = load_settings()
    if (cert or key) and not (url and cert):
        raise StartError("A certificate needs both --url and --cert.")
    client, wanted = Client(settings), _settings_to_change(settings, url, media, cert, key)
    for name, value in wanted.items():
        if os.environ.get(name, "").strip() not in ("", value):
            raise StartError(f"{name} is set in the environment, which would win. Unset it, and try again.")
    with config_changed(config_file(), wanted):
        settings = load_settings()
        in_effect = client.request("POST", "/api/phone/reload") if client.running() else None
    if wanted:
        print(f"Saved in {config_file()}:")
        print("".join(f"  {name} = {value}\n" for name, value in wanted.items() if value))
    assert settings.voice_public_url
    if url and not cert:
        print(f"Have your proxy pass {settings.voice_public_url} to {_http_url(settings)}.")
    if not in_effect:
        print("Orderwire is not running. Start it with `orderwire` before you scan.")
    elif in_effect["public_url"] != settings.voice_public_url:
        print("The running Orderwire has other settings. Restart it before you scan.")
    code = PairingCodes(settings.voice_state_dir, main_token(settings)).new()
    _show_code(settings.voice_public_url, code)


def _settings_to_change(
    settings: Settings, url: str | None, media: list[str], cert: Path | None, key: Path | None
) -> dict[str, str | None]:
    """Once a phone can reach the gateway, a plain `orderwire phone` changes nothing."""
    if not url and settings.voice_public_url:
        return {"VOICE_MEDIA_ADDRESS": _own_addresses(media)} if media else {}
    if not url:
        url, in_tailnet = _tailscale_serve(_http_url(settings))
        media_address = _own_addresses(media) if media else ",".join(in_tailnet)
    else:
        given = _checked(voice_public_url=url, voice_media_address=media)
        media_address = _own_addresses(given.voice_media_address or [_address_towards(given)])
        if not cert:
            # Refuses a port that a proxy cannot follow.
            _http_url(settings)
        elif given.public_port == settings.voice_port:
            raise StartError(f"--url: port {given.public_port} is VOICE_PORT. Take another, such as 8443.")
    if cert:
        tls_context(cert, key)
    return {
        "VOICE_PUBLIC_URL": _checked(voice_public_url=url).voice_public_url,
        "VOICE_MEDIA_ADDRESS": media_address,
        "VOICE_TLS_CERT": str(cert.absolute()) if cert else None,
        "VOICE_TLS_KEY": str(key.absolute()) if key else None,
    }


def _checked(**values: object) -> PhoneSettings:
    try:
        return PhoneSettings.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        option = _OPTIONS[str(fault["loc"][0])]
        advice = fault["msg"].removeprefix("Value error, ")
        raise StartError(f"{option}: {fault['input']} is not valid. {advice}.") from None


def _http_url(settings: Settings) -> str:
    if not settings.voice_port:
        raise StartError("VOICE_PORT is 0, so it changes at each start. A proxy needs a fixed one.")
    return local_url(settings.voice_host, settings.voice_port)


def _address_towards(given: PhoneSettings) -> str:
    """This machine's address on the route to the URL's host. Connecting a UDP socket sends nothing."""
    host = urlsplit(given.voice_public_url or "").hostname
    try:
        family, kind, _, _, peer = min(socket.getaddrinfo(host, given.public_port, type=socket.SOCK_DGRAM))
        with socket.socket(family, kind) as probe:
            probe.connect(peer)
            address = str(probe.getsockname()[0])
        if not ip_address(address).is_loopback:
            return address
    except (OSError, UnicodeError):
        pass
    raise StartError(f"Could not tell this machine's address from {host}. Give it with --media-address.")


def _own_addresses(addresses: list[str]) -> str:
    """The addresses as a setting's value, once each is seen to be this machine's."""
    addresses = _checked(voice_media_address=addresses).voice_media_address
    for address in addresses:
        try:
            with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
                probe.bind((address, 0))
        except OSError:
            raise StartError(
                f"--media-address: {address} is not an address of this machine. "
                "A router's address goes in VOICE_MEDIA_PUBLIC_ADDRESS."
            ) from None
    return ",".join(addresses)


def _show_code(public_url: str, code: str) -> None:
    link = pairing_link(public_url, code)
    print(f"Scan this with the phone's camera. It works once, within {CODE_LIFETIME_S // 60} minutes.\n")
    # The compact QR code is drawn in the text's colour, so a light terminal would show it inverted.
    on_terminal = sys.stdout.isatty()
    print("\033[97;40m" if on_terminal else "", end="")
    segno.make_qr(link, error="l").terminal(compact=True)
    print("\033[0m" if on_terminal else "")
    print(f"{link}\nIn the installed app, enter the code {code}")


def _tailscale_serve(target: str) -> tuple[str, list[str]]:
    """Puts `tailscale serve` in front of `target`, for the user's tailnet only.

    Returns the HTTPS address, and this machine's addresses in the tailnet.
    """
    program = next(filter(None, map(shutil.which, _TAILSCALE_PROGRAMS)), None)
    if not program:
        raise StartError(
            "A phone needs HTTPS. Install Tailscale here and on the phone and run this again, "
            "or give --url for your own proxy, with --cert and --key for your own certificate."
        )
    status = _tailscale_json(program, "status")
    if status.get("BackendState") != "Running":
        raise StartError("Tailscale is not connected. Run `tailscale up`, then this again.")
    name = status["Self"]["DNSName"].removesuffix(".")
    port = _tailscale_port(target, name, _tailscale_json(program, "serve", "status"))
    # Its output is not captured, since the first time it shows a link that turns HTTPS on for the tailnet.
    if subprocess.run([program, "serve", "--bg", f"--https={port}", target]).returncode:
        raise StartError("`tailscale serve` failed. Do what it says above, then run this again.")
    return f"https://{name}:{port}", status["Self"]["TailscaleIPs"]


def _tailscale_port(target: str, name: str, served: dict[str, Any]) -> int:
    """A port that already leads to us, or else a free one. Whatever else the user serves stays as it is."""
    public = served.get("AllowFunnel", {})
    ports = [port for port in (443, *_TAILSCALE_PORTS) if not public.get(f"{name}:{port}")]
    for port in ports:
        if served.get("Web", {}).get(f"{name}:{port}", {}).get("Handlers") == {"/": {"Proxy": target}}:
            return port
    for port in ports:
        if str(port) not in served.get("TCP", {}):
            return port
    raise StartError("Tailscale has no free port. `tailscale serve status` shows what uses them.")


def _tailscale_json(program: str, *command: str) -> dict[str, Any]:
    answer = subprocess.run([program, *command, "--json"], capture_output=True, text=True)
    try:
        return dict(json.loads(answer.stdout) or {})
    except ValueError:
        cause = " ".join((answer.stderr or answer.stdout).split())
        raise StartError(f"Tailscale did not answer ({cause}). Start it, then run this again.") from None


@contextlib.contextmanager
def config_changed(file: Path, settings: Mapping[str, str | None]) -> Iterator[None]:
    """Changes settings in the config file, and leaves every other byte as it is. None removes a setting.

    A StartError in the block restores the file. It must be valid TOML without tables, which loading the
    settings has checked.
    """
    old = file.read_bytes().decode() if file.exists() else ""
    if settings:
        _write_config(file, _with_settings(old, settings))
    try:
        yield
    except StartError:
        if settings:
            _write_config(file, old)
        raise


def _write_config(file: Path, text: str) -> None:
    # A symbolic link into the user's dotfiles stays a link.
    file = file.resolve()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        replace_file(file, text.encode(), keep_mode=True)
    except OSError as error:
        raise StartError(f"Could not write {file}: {error.strerror}.") from error


def _with_settings(text: str, settings: Mapping[str, str | None]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = {name: f"{name} = {toml_value(value)}" if value else "" for name, value in settings.items()}
    kept = [_BOM] if text.startswith(_BOM) else []
    for name, statement in _statements(text.removeprefix(_BOM), newline):
        if name and name in settings:
            statement = f"{lines.pop(name, '')}{_trailing_comment(statement)}".strip()
            statement += newline if statement else ""
        kept.append(statement)
    return "".join([*kept, *(line + newline for line in lines.values() if line)])


def _statements(text: str, newline: str) -> Iterator[tuple[str | None, str]]:
    """Each setting's name and whole text, however many lines it takes. A comment has no name."""
    statement = ""
    for line in (text if text.endswith("\n") or not text else text + newline).split("\n")[:-1]:
        statement += line + "\n"
        with contextlib.suppress(tomllib.TOMLDecodeError):
            yield next((name.upper() for name in tomllib.loads(statement)), None), statement
            statement = ""


def _trailing_comment(statement: str) -> str:
    """A comment starts at the first # before which the statement is complete TOML."""
    for at in (at for at, letter in enumerate(statement) if letter == "#"):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            tomllib.loads(statement[:at])
            return f"  {statement[at:]}"
    return ""
