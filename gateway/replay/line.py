"""A Line with a scenario at its far end."""

from collections.abc import AsyncIterator, Callable

import numpy as np

from gateway.replay.acoustics import Acoustics
from gateway.replay.clock import now_ms, sleep_until
from gateway.replay.network import Network
from gateway.replay.scenario import LineSetup
from signaling.line import FRAME_MS, FRAME_SAMPLES, Pcm, Signal
from signaling.media.pcm import silence


class SimulatedLine:
    def __init__(self, setup: LineSetup, speak: Callable[[int], Pcm | None]) -> None:
        """`speak` gives the caller's frame that starts at a time, or None to hang up."""
        self._speak = speak
        self._acoustics = Acoustics(setup.echo, setup.noise)
        self._up, self._down = Network(setup, 0), Network(setup, 1)
        self.now_ms = 0
        self.received: list[Pcm] = []
        # A frame answers the one that has just ended, so it sounds during the next.
        self.sent = [silence(FRAME_SAMPLES)]
        self._open = True

    async def frames(self) -> AsyncIterator[Pcm]:
        began_ms = now_ms()
        while self._open and (speech := self._speak(self.now_ms)) is not None:
            microphone = speech + self._acoustics.hear(self._down.carry(self.sent[-1]))
            self.received.append(self._up.carry(np.clip(microphone, -1, 1)))
            self.now_ms += FRAME_MS
            await sleep_until(began_ms + self.now_ms)
            yield self.received[-1]
        self._open = False

    def send(self, frame: Pcm) -> None:
        self.sent.append(frame)

    def signals(self) -> list[Signal]:
        return []

    async def hang_up(self) -> None:
        self._open = False
