"""How other devices reach the running gateway. `orderwire phone` changes it without a restart."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from gateway.base.settings import PhoneSettings
from gateway.phone.https import Https, tls_context
from signaling.network import Network


class Reach:
    def __init__(
        self, settings: PhoneSettings, load: Callable[[], PhoneSettings], http: tuple[str, int]
    ) -> None:
        """`http` is where HTTP listens, and `load` reads the settings afresh."""
        self.settings, self.network = settings, media_network(settings, http[0])
        self._load, self._http_address = load, http[0]
        self._https = Https((loopback_for(http[0]), http[1]))

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with contextlib.closing(self._https):
            await self._apply(self.settings)
            yield

    async def reload(self) -> None:
        """Raises StartError, and then goes on as before."""
        settings = await asyncio.to_thread(self._load)
        try:
            await self._apply(settings)
        except Exception:
            await self._apply(self.settings)
            raise

    async def _apply(self, settings: PhoneSettings) -> None:
        if settings.voice_tls_cert:
            context = await asyncio.to_thread(tls_context, settings.voice_tls_cert, settings.voice_tls_key)
            await self._https.listen(context, settings.voice_media_address, settings.public_port)
        else:
            self._https.stop_listening()
        self.settings, self.network = settings, media_network(settings, self._http_address)


def media_network(settings: PhoneSettings, http_address: str) -> Network:
    ports = settings.voice_media_ports
    return Network(
        [http_address, *settings.voice_media_address],
        settings.voice_stun_url,
        public_address=settings.voice_media_public_address,
        ports=range(ports[0], ports[1] + 1) if ports else None,
    )


def loopback_for(host: str) -> str:
    """The address at which this machine reaches what listens on `host`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
