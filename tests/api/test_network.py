import asyncio
import socket

import httpx
import pytest

from gateway.api import network
from gateway.api.app import HttpServer, create_app
from gateway.base.errors import StartError
from gateway.base.settings import PhoneSettings
from tests.page.certificate import make_certificate


def with_https(port, cert, key):
    return PhoneSettings(
        voice_public_url=f"https://127.0.0.1:{port}",
        voice_media_address=["127.0.0.1"],
        voice_tls_cert=cert,
        voice_tls_key=key,
    )


async def answers(url):
    async with httpx.AsyncClient(trust_env=False, verify=False, timeout=30) as client:
        return (await client.get(f"{url}/healthz")).is_success


async def test_a_reload_turns_https_on_and_off_and_one_that_fails_changes_nothing(tmp_path, monkeypatch):
    async def reload(settings):
        monkeypatch.setattr(network, "load_settings", lambda: settings)
        await access.reload()

    server, pem = HttpServer(create_app()), make_certificate(tmp_path)
    with (
        network.bind("127.0.0.1", 0) as http,
        network.bind("127.0.0.1", 0) as reserved,
        socket.create_server(("127.0.0.1", 0)) as taken,
    ):
        network.listen(http)
        serving = asyncio.create_task(server.serve([http]))
        access = network.RemoteAccess(PhoneSettings(), http.getsockname())
        working = with_https(reserved.getsockname()[1], *pem)
        reserved.close()
        async with access.running():
            await reload(working)
            assert await answers(working.voice_public_url)
            with pytest.raises(StartError, match="Cannot serve HTTPS"):
                await reload(with_https(taken.getsockname()[1], *pem))
            assert access.settings == working and await answers(working.voice_public_url)
            await reload(PhoneSettings())
            with pytest.raises(httpx.ConnectError):
                await answers(working.voice_public_url)
        server.stop()
        await serving
