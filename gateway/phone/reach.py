"""How other devices reach the running gateway. `orderwire phone` changes it without a restart."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from gateway.phone.https import Https, tls_context
from gateway.phone.settings import PhoneSettings


class Reach:
    def __init__(
        self, settings: PhoneSettings, load: Callable[[], PhoneSettings], http: tuple[str, int]
    ) -> None:
        """`http` is where HTTP listens, and `load` reads the settings afresh."""
        self.settings, self.network = settings, settings.network(http[0])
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
        self.settings, self.network = settings, settings.network(self._http_address)


def loopback_for(host: str) -> str:
    """The address at which this machine reaches what listens on `host`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
