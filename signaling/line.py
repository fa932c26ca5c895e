"""What every kind of call looks like to the gateway."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

# Mono samples at RATE, with full scale at 1.
Pcm = NDArray[np.float32]

RATE = 16_000
SAMPLES_PER_MS = RATE // 1000
FRAME_MS = 20
FRAME_SAMPLES = FRAME_MS * SAMPLES_PER_MS


@dataclass(frozen=True)
class Key:
    """The caller pressed one of 0 to 9, *, # and A to D."""

    symbol: str


@dataclass(frozen=True)
class Outage:
    """Nothing got through for this long, up to now. A sender that only suppresses silence causes none."""

    lasted_ms: int


Signal = Key | Outage


class Line(Protocol):
    def frames(self) -> AsyncIterator[Pcm]:
        """The caller's audio, a frame every 20 ms, silence included. It ends with the call.

        This is the call's clock: answer each frame with one `send`.
        """

    def send(self, frame: Pcm) -> None: ...

    def signals(self) -> list[Signal]:
        """Those since it was last asked. Ask each frame, and once after `frames` has ended or been closed."""

    async def hang_up(self) -> None:
        """Ends the call and frees the line. Safe to repeat."""
