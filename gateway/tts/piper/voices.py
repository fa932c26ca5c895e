"""The Piper voices in memory. One that is missing is fetched in the background."""

import asyncio
import logging
import sys

from gateway.tts.piper.files import downloaded_voices, voice_folder
from gateway.tts.piper.model import PiperModel

log = logging.getLogger(__name__)

# Beside the default. Each takes about 100 MiB.
_MOST_LOADED = 3
_RETRY_AFTER_S = 300
# Single-speaker voices that were trained on public-domain recordings.
_OFFERED = ("en_US-john-medium", "en_US-ljspeech-medium", "en_GB-cori-high")


class PiperVoices:
    def __init__(self, default: PiperModel, default_name: str) -> None:
        self.default, self._default_name = default, default_name
        # The least recently used first, each with the time at which it was first asked for.
        self._others: dict[str, tuple[float, asyncio.Task[PiperModel | None]]] = {}

    def names(self) -> list[str]:
        """Blocks. The default is first."""
        return list(dict.fromkeys([self._default_name, *downloaded_voices(), *_OFFERED]))

    async def get(self, name: str | None, patience_s: float) -> PiperModel | None:
        """None while it is not ready. Patience counts from the first request, so it is spent only once."""
        if name is None or name == self._default_name:
            return self.default
        now_s = asyncio.get_running_loop().time()
        asked_s, loading = self._others.pop(name, (now_s, None))
        if not loading or (loading.done() and not loading.result() and now_s > asked_s + _RETRY_AFTER_S):
            asked_s, loading = now_s, asyncio.create_task(_load(name))
        self._others[name] = asked_s, loading
        if len(self._others) > _MOST_LOADED:
            self._others.pop(next(iter(self._others)))[1].cancel()
        if not loading.done():
            await asyncio.wait([loading], timeout=max(0, asked_s + patience_s - now_s))
        return loading.result() if loading.done() and not loading.cancelled() else None

    async def close(self) -> None:
        loading = [task for _, task in self._others.values()]
        self._others.clear()
        for task in loading:
            task.cancel()
        await asyncio.gather(*loading, return_exceptions=True)


async def _load(name: str) -> PiperModel | None:
    try:
        if name not in await asyncio.to_thread(downloaded_voices):
            await _download(name)
        return await asyncio.to_thread(lambda: PiperModel(voice_folder(name)))
    except Exception as error:
        log.warning("The voice %s could not be loaded: %s", name, error)
        return None


async def _download(name: str) -> None:
    """In a process of its own: cutting the network holds the GIL, and a thread could not be stopped."""
    command = (sys.executable, "-P", "-m", "gateway.tts.piper.files", name)
    process = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.PIPE)
    try:
        _, complaints = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        raise RuntimeError(complaints.decode(errors="replace").strip().rpartition("\n")[2])
