"""Renders queued phrases on the workers, a little ahead of the playout."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

import numpy as np

from gateway.audio.playout import Playout
from gateway.call.models import Models
from gateway.call.reply import Spoken
from gateway.speech.voice import Take
from signaling.line import RATE, Pcm

log = logging.getLogger(__name__)

# Enough to ride out a busy machine. More would be wasted on replies that the caller cuts short.
_AHEAD_S = 4
# With less than this to play, sound comes before planning the phrase's later words.
_TIME_TO_PLAN_S = 0.2


class Speaker:
    def __init__(self, models: Models, playout: Playout[Spoken], on_sound: Callable[[Spoken], None]) -> None:
        self._models, self._playout, self._on_sound = models, playout, on_sound
        self._changed = asyncio.Event()

    def wake(self) -> None:
        """The queue, a phrase in it, or the playout's position has changed."""
        self._changed.set()

    async def run(self) -> None:
        while True:
            self._changed.clear()
            phrase = next((phrase for phrase in self._playout.queue if not phrase.complete), None)
            if not phrase:
                await self._changed.wait()
                continue
            try:
                await self._render(phrase)
            except Exception as error:
                log.error("The voice failed on a phrase: %s", type(error).__name__)
                phrase.samples = np.concatenate([phrase.samples, self._models.voice.apology])
                phrase.planned_s = len(phrase.samples) / RATE
            phrase.complete = True

    async def _render(self, phrase: Spoken) -> None:
        take, planned = Take(self._models.voice), ("", False)
        while phrase in self._playout.queue:
            self._changed.clear()
            ahead_s, latest = self._playout.ahead_s, (phrase.text, phrase.whole)
            if planned == latest and phrase.whole and not take.can_render:
                return
            replan = planned != latest and (not take.can_render or ahead_s > _TIME_TO_PLAN_S)
            if ahead_s > _AHEAD_S or not (replan or take.can_render):
                await self._changed.wait()
                continue
            planned = latest if replan else planned
            piece = await self._models.speaking.run(partial(_step, take, latest if replan else None), ahead_s)
            phrase.samples, phrase.planned_s = np.concatenate([phrase.samples, piece]), take.planned_s
            self._on_sound(phrase)


def _step(take: Take, words: tuple[str, bool] | None) -> Pcm:
    if words:
        take.plan(*words)
    return take.render()
