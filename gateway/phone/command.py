"""`orderwire phone`: makes the gateway reachable from a phone, and signs one in."""

import os
import socket
import sys
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import segno
from pydantic import ValidationError

from gateway.base.errors import StartError
from gateway.base.settings import PhoneSettings, Settings, load_settings
from gateway.base.settings import config_file as user_config
from gateway.base.state import main_token
from gateway.cli.client import Client
from gateway.phone import codes, config_file, tailscale
from gateway.phone.https import tls_context
from gateway.phone.reach import loopback_for

_OPTIONS = {"voice_public_url": "--url", "voice_media_address": "--media-address", "voice_tls_cert": "--cert"}


def phone(url: str | None, media: list[str], cert: Path | None, key: Path | None) -> None:
    settings = load_settings()
    if (cert or key) and not (url and cert):
        raise StartError("A certificate needs both --url and --cert.")
    client, wanted = Client(settings), _wanted(settings, url, media, cert, key)
    for name, value in wanted.items():
        if os.environ.get(name, "").strip() not in ("", value):
            raise StartError(f"{name} is set in the environment, which would win. Unset it, and try again.")
    with config_file.changed(user_config(), wanted):
        settings = load_settings()
        in_effect = client.request("POST", "/api/phone/reload") if client.running() else None
    if wanted:
        print(f"Saved in {user_config()}:")
        print("".join(f"  {name} = {value}\n" for name, value in wanted.items() if value))
    assert settings.voice_public_url
    if url and not cert:
        print(f"Have your proxy pass {settings.voice_public_url} to {_http_url(settings)}.")
    if not in_effect:
        print("Orderwire is not running. Start it with `orderwire` before you scan.")
    elif in_effect["public_url"] != settings.voice_public_url:
        print("The running Orderwire has other settings. Restart it before you scan.")
    _show_code(settings.voice_public_url, codes.Codes(settings.voice_state_dir, main_token(settings)).new())


def _wanted(
    settings: Settings, url: str | None, media: list[str], cert: Path | None, key: Path | None
) -> dict[str, str | None]:
    """The settings to change. Once a phone can reach it, a plain `orderwire phone` changes none."""
    if not url and settings.voice_public_url:
        addresses = _checked(voice_media_address=media).voice_media_address
        return {"VOICE_MEDIA_ADDRESS": _own(addresses)} if media else {}
    if not url:
        url, in_tailnet = tailscale.serve(_http_url(settings))
        addresses = _checked(voice_media_address=media).voice_media_address
        media_address = _own(addresses) if media else ",".join(in_tailnet)
    else:
        given = _checked(voice_public_url=url, voice_media_address=media)
        media_address = _own(given.voice_media_address or [_address_towards(given)])
        if not cert:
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
    host = loopback_for(settings.voice_host)
    return f"http://{f'[{host}]' if ':' in host else host}:{settings.voice_port}"


def _address_towards(given: PhoneSettings) -> str:
    """Ours on the route to the URL's host. Connecting a UDP socket sends nothing."""
    host = urlsplit(given.voice_public_url or "").hostname
    try:
        family, kind, _, _, far = min(socket.getaddrinfo(host, given.public_port, type=socket.SOCK_DGRAM))
        with socket.socket(family, kind) as probe:
            probe.connect(far)
            address = str(probe.getsockname()[0])
        if not ip_address(address).is_loopback:
            return address
    except (OSError, UnicodeError):
        pass
    raise StartError(f"Could not tell this machine's address from {host}. Give it with --media-address.")


def _own(addresses: list[str]) -> str:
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
    link = codes.link(public_url, code)
    print(f"Scan this with the phone's camera. It works once, within {codes.LIFETIME_S // 60} minutes.\n")
    # The small form is drawn in the text's colour, so it would be a negative on a light terminal.
    on_terminal = sys.stdout.isatty()
    print("\033[97;40m" if on_terminal else "", end="")
    segno.make_qr(link, error="l").terminal(compact=True)
    print("\033[0m" if on_terminal else "")
    print(f"{link}\nIn the installed app, enter the code {code}")
