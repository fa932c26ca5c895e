"""`orderwire`, printing a line for each frame in which the voice ran dry.

At the ear, such a frame cannot be told from a pause between words.
"""

import weakref
from typing import Any

from gateway.audio.playout import Playout
from gateway.cli import app
from signaling.line import FRAME_SAMPLES, Pcm

UNDERRUN = "The voice ran dry."


def main() -> None:
    pull = Playout.pull
    speaking: weakref.WeakSet[Playout[Any]] = weakref.WeakSet()

    def counting_pull(self: Playout[Any]) -> Pcm:
        if self.paused or not self.queue:
            speaking.discard(self)
        elif (clip := self.queue[0]).played or self in speaking:
            speaking.add(self)
            if not clip.complete and len(clip.samples) - clip.played < FRAME_SAMPLES:
                print(UNDERRUN, flush=True)
        return pull(self)

    setattr(Playout, "pull", counting_pull)  # noqa: B010
    app()


if __name__ == "__main__":
    main()
