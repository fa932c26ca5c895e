"""Checks the addresses that the gateway listens on."""

from collections.abc import Iterator

from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.cli.client import Client
from gateway.cli.doctor.finding import Finding, Verdict
from gateway.cli.doctor.sip import check_sip
from gateway.http_server import bind
from gateway.phone.https import tls_context
from gateway.phone.reach import media_network


def check_ports(settings: Settings) -> Iterator[Finding]:
    client = Client(settings)
    yield _running(client) if client.running() else _http_port(settings)
    yield from _media(settings)
    yield from _certificate(settings)
    yield from check_sip(settings, client)


def _running(client: Client) -> Finding:
    try:
        version = client.request("GET", "/api/version")["version"]
    except StartError as error:
        return Finding(Verdict.FAIL, "Gateway", str(error))
    return Finding(Verdict.OK, "Gateway", f"Version {version} is running at {client.url}.")


def _http_port(settings: Settings) -> Finding:
    try:
        bind(settings.voice_host, settings.voice_port).close()
    except StartError as error:
        return Finding(Verdict.FAIL, "Gateway", f"{error} Stop what has the port, or set another.")
    free = f"It is not running, and port {settings.voice_port} is free."
    return Finding(Verdict.NOTE, "Gateway", f"{free} Run `orderwire`, or `orderwire service install`.")


def _media(settings: Settings) -> Iterator[Finding]:
    network = media_network(settings, settings.voice_host)
    for address in dict.fromkeys([settings.voice_host, *settings.voice_media_address]):
        try:
            network.bind(address)[0].close()
        except OSError as error:
            advice = "Check VOICE_MEDIA_ADDRESS and VOICE_MEDIA_PORTS, and that any VPN is up."
            yield Finding(Verdict.FAIL, "Audio ports", f"None on {address}: {error.strerror}. {advice}")
        else:
            yield Finding(Verdict.OK, "Audio ports", f"UDP is free on {address}.")


def _certificate(settings: Settings) -> Iterator[Finding]:
    if settings.voice_tls_cert:
        try:
            tls_context(settings.voice_tls_cert, settings.voice_tls_key)
        except StartError as error:
            yield Finding(Verdict.FAIL, "HTTPS", str(error))
        else:
            yield Finding(Verdict.OK, "HTTPS", f"{settings.voice_tls_cert} and its key load.")
