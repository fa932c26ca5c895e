"""The transcriptions that the floor has asked for, and how long the last one took."""

import asyncio
import logging
from collections.abc import Callable

from gateway.call.reader import Reader
from gateway.floor.events import Event, Span, TranscriptionFailed

log = logging.getLogger(__name__)


class Transcriber:
    def __init__(
        self,
        reader: Reader,
        tasks: asyncio.TaskGroup,
        tell: Callable[[Event], None],
        on_failure: Callable[[Exception], None],
    ) -> None:
        self._reader, self._tasks, self._tell, self._on_failure = reader, tasks, tell, on_failure
        self._under_way: dict[Span, asyncio.Task[None]] = {}
        # The last transcript's end of audio, and how long Whisper took over it.
        self._end_ms = self._whisper_ms = 0

    def start(self, span: Span, in_context: bool) -> None:
        self._under_way[span] = self._tasks.create_task(self._transcribe(span, in_context))

    def stop(self, span: Span) -> None:
        if task := self._under_way.pop(span, None):
            task.cancel()

    def stages_ms(self, speech_ended_ms: int, now_ms: int) -> dict[str, int]:
        """Where the time has gone between the caller's last word and now."""
        held_ms = max(0, now_ms - self._end_ms - self._whisper_ms)
        return {"pause": self._end_ms - speech_ended_ms, "whisper": self._whisper_ms, "held": held_ms}

    async def _transcribe(self, span: Span, in_context: bool) -> None:
        began_s, failure = asyncio.get_running_loop().time(), None

        def tell(result: Event) -> None:
            self._end_ms = span.end_ms
            self._whisper_ms = round((asyncio.get_running_loop().time() - began_s) * 1000)
            self._tell(result)

        try:
            result: Event = await self._reader.read(span, in_context, tell)
        except Exception as error:
            log.exception("Whisper failed")
            result, failure = TranscriptionFailed(span), error
        del self._under_way[span]
        tell(result)
        if failure:
            self._on_failure(failure)
