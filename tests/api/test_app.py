import asyncio
import signal

import httpx

from gateway.api.app import HttpServer, create_app
from gateway.api.network import bind, listen, local_url


async def test_uvicorn_leaves_the_signals_to_us_and_stops_when_asked():
    """Fails when uvicorn moves the undocumented parts that HttpServer relies on."""

    def handlers():
        return [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]

    server, before = HttpServer(create_app()), handlers()
    with bind("127.0.0.1", 0) as listener:
        listen(listener)
        serving = asyncio.create_task(server.serve([listener]))
        async with httpx.AsyncClient(trust_env=False, timeout=30) as client:
            assert (await client.get(f"{local_url(*listener.getsockname())}/healthz")).is_success
        while_serving = handlers()
        server.stop()
        await asyncio.wait_for(serving, 30)
    assert while_serving == before
