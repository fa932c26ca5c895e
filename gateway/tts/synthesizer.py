"""Renders the phrases that a call has queued, a little ahead of its playout."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

from gateway.audio.playout import Playout
from gateway.base.workers import Workers
from gateway.tts.engine import MAX_BUFFERED_S, PATIENCE_S, Speech, SynthesisRequest, VoiceChoice
from gateway.tts.fallback import FallbackTts
from signaling.line import FRAME_MS
from signaling.media.pcm import silence

S = TypeVar("S", bound=Speech)

# So that a long reply with no voice does not become a long row of apologies.
_APOLOGISE_EVERY_S = 10


class Synthesizer(Generic[S]):
    def __init__(
        self,
        tts: FallbackTts,
        workers: Workers,
        playout: Playout[S],
        choice: Callable[[], VoiceChoice],
        on_rendered: Callable[[S], None],
    ) -> None:
        """`on_rendered` is called after each piece of sound, and after a phrase is marked as degraded."""
        self._tts, self._workers, self._playout = tts, workers, playout
        self._choice, self._on_rendered = choice, on_rendered
        self._changed = asyncio.Event()
        self._rendering: tuple[S, asyncio.Task[None]] | None = None
        self._next_apology_s = 0.0

    def wake(self) -> None:
        """Call it when the queue has changed, and for each frame. It wakes a task only if that has work."""
        if not self._rendering:
            if self._next_phrase():
                self._changed.set()
            return
        speech, task = self._rendering
        if speech not in self._playout.queue:
            task.cancel()
        # One more frame may be played before the task runs.
        elif self._playout.ahead_s <= MAX_BUFFERED_S + FRAME_MS / 1000:
            self._changed.set()

    async def run(self) -> None:
        while True:
            if not (speech := self._next_phrase()):
                self._changed.clear()
                await self._changed.wait()
                continue
            # A task of its own, so that a dropped phrase stops waiting for its engine at once.
            async with asyncio.TaskGroup() as tasks:
                self._rendering = speech, tasks.create_task(self._render(speech))
            self._rendering = None

    def _next_phrase(self) -> S | None:
        return next((speech for speech in self._playout.queue if not speech.complete), None)

    async def _render(self, speech: S) -> None:
        # A phrase that was dropped before it was whole comes back with the sound of its opening.
        speech.samples, speech.played = silence(0), 0
        request = SynthesisRequest(
            speech,
            self._workers,
            self._choice(),
            min_patience_s=PATIENCE_S,
            buffered_s=lambda: self._playout.ahead_s,
            on_rendered=lambda: self._on_rendered(speech),
            changed=self._changed,
        )
        rendered = await self._tts.render(request)
        if not rendered and (now_s := asyncio.get_running_loop().time()) >= self._next_apology_s:
            self._next_apology_s = now_s + _APOLOGISE_EVERY_S
            request.add(self._tts.apology)
        speech.complete = True
