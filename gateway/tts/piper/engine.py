"""Piper as a TTS engine: it keeps voices in memory, and renders a phrase in short jobs on the workers."""

import asyncio
import logging
import re
import sys
import time
from collections.abc import Callable
from functools import partial

from gateway.base.settings import PIPER_NAME
from gateway.base.workers import Workers
from gateway.tts.engine import MAX_BUFFERED_S, Engine, SynthesisRequest
from gateway.tts.piper.files import downloaded_voices, voice_folder
from gateway.tts.piper.model import PiperModel, PiperStream
from signaling.line import Pcm

log = logging.getLogger(__name__)

# Voices in memory beside the default one. Each takes about 100 MiB.
_MOST_LOADED = 3
_RELOAD_AFTER_S = 300
# Single-speaker voices that were trained on public-domain recordings.
_OFFERED = ("en_US-john-medium", "en_US-ljspeech-medium", "en_GB-cori-high")
# With less than this left to play, sound comes before planning the phrase's later words.
_TIME_TO_PLAN_S = 0.2
# Far more than a piece of speech takes, so that a busy machine does not pass for a hang.
_HUNG_AFTER_S = 3
_CHECK_EVERY_S = 0.1


class PiperEngine(Engine):
    # An error costs no wait and may be one phrase's alone, and the watchdog keeps callers from a hang.
    uses_circuit_breaker = False

    def __init__(self, default: PiperModel, default_name: str) -> None:
        self._default, self._default_name = default, default_name
        # The least recently used first, each with the time at which it was first asked for.
        self._others: dict[str, tuple[float, asyncio.Task[PiperModel | None]]] = {}
        self._watchdog = _Watchdog()

    def resolve(self, name: str | None) -> str:
        return name if name and re.fullmatch(PIPER_NAME, name) else self._default_name

    async def render(self, request: SynthesisRequest, voice: str) -> None:
        """Renders piece by piece as the text grows. The default voice stands in for one not yet loaded."""
        if not (model := await self._model(voice, request.patience_s)):
            request.fall_back()
        stream, planned = PiperStream(model or self._default, request.choice.rate), ("", False)
        while True:
            latest, buffered_s = (request.text, request.speech.whole), request.buffered_s()
            if planned == latest and request.speech.whole and not stream.can_render:
                return
            replan = planned != latest and (not stream.has_a_piece or buffered_s > _TIME_TO_PLAN_S)
            if buffered_s > MAX_BUFFERED_S or not (replan or stream.can_render):
                await request.wait_for_change()
                continue
            planned = latest if replan else planned
            job = partial(_next_piece, stream, latest if replan else None)
            piece = await self._watchdog.run(request.workers, job, request.slack_s + buffered_s)
            request.add(piece, stream.left_s)

    async def names(self) -> list[str]:
        downloaded = await asyncio.to_thread(downloaded_voices)
        return list(dict.fromkeys([self._default_name, *downloaded, *_OFFERED]))

    async def prepare(self, voice: str, timeout_s: float) -> None:
        await self._model(voice, timeout_s)

    async def close(self) -> None:
        loading = [task for _, task in self._others.values()]
        self._others.clear()
        for task in loading:
            task.cancel()
        await asyncio.gather(*loading, return_exceptions=True)

    async def _model(self, name: str, patience_s: float) -> PiperModel | None:
        """The voice, or None until it is loaded. The wait counts from the first request, not from each."""
        if name == self._default_name:
            return self._default
        now_s = asyncio.get_running_loop().time()
        asked_s, loading = self._others.pop(name, (now_s, None))
        if not loading or (loading.done() and not loading.result() and now_s > asked_s + _RELOAD_AFTER_S):
            asked_s, loading = now_s, asyncio.create_task(_load(name))
        self._others[name] = asked_s, loading
        if len(self._others) > _MOST_LOADED:
            self._others.pop(next(iter(self._others)))[1].cancel()
        if not loading.done():
            await asyncio.wait([loading], timeout=max(0, asked_s + patience_s - now_s))
        return loading.result() if loading.done() and not loading.cancelled() else None


class _Watchdog:
    """Notices a job that never returns. A thread cannot be stopped, so all that can be done is not to wait.

    Only time on a worker counts. While one job hangs, all fail at once, so the hang claims no more workers.
    """

    def __init__(self) -> None:
        self._began_s: dict[object, float] = {}

    @property
    def _hung(self) -> bool:
        return any(time.monotonic() - began_s > _HUNG_AFTER_S for began_s in self._began_s.copy().values())

    async def run(self, workers: Workers, job: Callable[[], Pcm], slack_s: float) -> Pcm:
        """Runs the job on a worker. Raises TimeoutError if it or any other job hangs."""
        if self._hung:
            raise TimeoutError
        loop = asyncio.get_running_loop()
        next_check: asyncio.TimerHandle

        def timed() -> Pcm:
            self._began_s[timed] = time.monotonic()
            try:
                return job()
            finally:
                del self._began_s[timed]

        def check() -> None:
            nonlocal next_check
            if self._hung:
                deadline.reschedule(loop.time())
            else:
                next_check = loop.call_later(_CHECK_EVERY_S, check)

        async with asyncio.timeout(None) as deadline:
            next_check = loop.call_later(_CHECK_EVERY_S, check)
            try:
                return await workers.run(timed, slack_s)
            finally:
                next_check.cancel()


def _next_piece(stream: PiperStream, replanned: tuple[str, bool] | None) -> Pcm:
    if replanned:
        stream.plan(*replanned)
    return stream.render()


async def _load(name: str) -> PiperModel | None:
    try:
        if name not in await asyncio.to_thread(downloaded_voices):
            await _download(name)
        return await asyncio.to_thread(lambda: PiperModel(voice_folder(name)))
    except Exception as error:
        log.warning("The voice %s could not be loaded: %s", name, error)
        return None


async def _download(name: str) -> None:
    """Downloads in a subprocess: splitting the network holds the GIL, and a thread cannot be stopped."""
    command = (sys.executable, "-P", "-m", "gateway.tts.piper.files", name)
    process = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.PIPE)
    try:
        _, errors = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        raise RuntimeError(errors.decode(errors="replace").strip().rpartition("\n")[2])
