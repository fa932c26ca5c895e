"""What every kind of call looks like to the gateway."""

from collections.abc import AsyncIterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

# Mono samples at RATE, with full scale at 1.
Pcm = NDArray[np.float32]

RATE = 16_000
SAMPLES_PER_MS = RATE // 1000
FRAME_MS = 20
FRAME_SAMPLES = FRAME_MS * SAMPLES_PER_MS


class Line(Protocol):
    def frames(self) -> AsyncIterator[Pcm]:
        """The caller's audio, a frame every 20 ms, silence included. It ends with the call.

        This is the call's clock: answer each frame with one `send`.
        """

    def send(self, frame: Pcm) -> None: ...

    async def hang_up(self) -> None:
        """Ends the call and frees the line. Safe to repeat."""
