import asyncio
from collections.abc import AsyncIterator

from signaling.line import FRAME_MS

# A sender that falls further behind than this drops packets.
UNSENT_PACKETS = 50
# Further behind than this, the machine slept. A burst of catching up would help nobody.
_MAX_LAG_S = 0.5


async def frame_ticks() -> AsyncIterator[None]:
    """Ticks every 20 ms on a fixed grid, so that lateness does not add up."""
    loop = asyncio.get_running_loop()
    due = loop.time()
    while True:
        yield
        due += FRAME_MS / 1000
        if loop.time() - due > _MAX_LAG_S:
            due = loop.time()
        await asyncio.sleep(due - loop.time())
