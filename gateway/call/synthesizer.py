"""Has the voices render the queued phrases, a little ahead of the playout."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from gateway.audio.playout import Playout
from gateway.call.reply import Segment
from gateway.call.services import Engines
from gateway.tts.choice import VoiceChoice
from gateway.tts.request import PATIENCE_S
from signaling.line import RATE, Pcm

T = TypeVar("T")

# What the next voice needs, to take over without a gap.
_HANDOVER_S = 0.5
# So that a long reply with no voice does not become a long row of apologies.
_APOLOGISE_EVERY_S = 10


class Synthesizer:
    """It is the voices' `Order` for the phrase under way."""

    def __init__(
        self,
        models: Engines,
        playout: Playout[Segment],
        on_sound: Callable[[Segment], None],
        choice: Callable[[], VoiceChoice],
        on_fallback: Callable[[Segment], None],
    ) -> None:
        self._models, self._playout, self._choice = models, playout, choice
        self._on_sound, self._on_fallback = on_sound, on_fallback
        self._changed = asyncio.Event()
        self._phrase = Segment()
        self._rendering: asyncio.Task[None] | None = None
        self._next_apology_s = 0.0

    def wake(self) -> None:
        """The queue, a phrase in it, or the playout's position has changed."""
        self._changed.set()
        if self._rendering and self._phrase not in self._playout.queue:
            self._rendering.cancel()

    async def run(self) -> None:
        while True:
            phrase = next((phrase for phrase in self._playout.queue if not phrase.complete), None)
            if not phrase:
                await self.changed()
                continue
            self._phrase = phrase
            # A task of its own, so that a dropped phrase stops waiting for its voice at once.
            async with asyncio.TaskGroup() as tasks:
                self._rendering = tasks.create_task(self._render())
            self._rendering = None

    async def _render(self) -> None:
        await self._models.voices.render(self, self._choice())
        self._phrase.complete = True

    @property
    def words(self) -> tuple[str, bool]:
        return self._phrase.text, self._phrase.whole

    @property
    def ahead_s(self) -> float:
        return self._playout.ahead_s

    @property
    def patience_s(self) -> float:
        return max(PATIENCE_S, self.ahead_s - _HANDOVER_S)

    async def changed(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    async def work(self, job: Callable[[], T]) -> T:
        return await self._models.speaking.run(job, self.ahead_s)

    def add(self, piece: Pcm, left_s: float) -> None:
        phrase = self._phrase
        phrase.samples = np.concatenate([phrase.samples, piece])
        phrase.planned_s = len(phrase.samples) / RATE + left_s
        self._on_sound(phrase)

    def fall_back(self) -> float:
        phrase = self._phrase
        phrase.samples = phrase.samples[: phrase.played]
        self._on_fallback(phrase)
        return phrase.played / RATE

    def apologise(self, clip: Pcm) -> None:
        if (now_s := asyncio.get_running_loop().time()) >= self._next_apology_s:
            self._next_apology_s = now_s + _APOLOGISE_EVERY_S
            self.add(clip, 0)
