"""An order for one phrase: what the voices need to know of whoever waits for its sound."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np

from gateway.base.workers import Workers
from signaling.line import Pcm
from signaling.media.pcm import silence

T = TypeVar("T")

# With a quarter of a second for the next voice to begin, this keeps a silence well under 1.5 s.
PATIENCE_S = 1.0


class SynthesisRequest(Protocol):
    @property
    def words(self) -> tuple[str, bool]:
        """The text so far, and whether that is all of it."""

    @property
    def ahead_s(self) -> float:
        """How much sound the listener has in hand."""

    @property
    def patience_s(self) -> float:
        """How long a voice may give nothing, from now."""

    async def changed(self) -> None:
        """Waits until the words or `ahead_s` may be different."""

    async def work(self, job: Callable[[], T]) -> T:
        """Runs a job on a worker, as urgently as the listener needs."""

    def add(self, piece: Pcm, left_s: float) -> None:
        """More sound, with an estimate of how much is still to come."""

    def fall_back(self) -> float:
        """Another voice takes over. Drops the sound not yet heard, and gives the length of the rest."""

    def apologise(self, clip: Pcm) -> None:
        """No voice works. The clip says so."""


@dataclass
class WholeRequest:
    """A finished phrase, which nobody hears until all of it is rendered."""

    text: str
    workers: Workers
    slack_s: float = 0
    patience_s: float = PATIENCE_S
    ahead_s: float = 0
    degraded: bool = False
    apology: bool = False
    _pieces: list[Pcm] = field(default_factory=list)

    @property
    def words(self) -> tuple[str, bool]:
        return self.text, True

    @property
    def samples(self) -> Pcm:
        return np.concatenate([silence(0), *self._pieces])

    async def changed(self) -> None:
        raise AssertionError("A whole phrase never changes.")

    async def work(self, job: Callable[[], T]) -> T:
        return await self.workers.run(job, self.slack_s)

    def add(self, piece: Pcm, left_s: float) -> None:
        self._pieces.append(piece)

    def fall_back(self) -> float:
        self.degraded, self._pieces = True, []
        return 0

    def apologise(self, clip: Pcm) -> None:
        self.apology, self._pieces = True, [clip]
