"""Turn-taking over real WebRTC calls, beside Pipecat, with a model that answers at once.

uv run python -m benchmarks.live [ROW ...]
"""

import argparse
import asyncio
import contextlib
import itertools
import sys
import time
from collections.abc import AsyncIterator

import numpy as np

from benchmarks import cases
from benchmarks.gap import REPLIES, exchange
from benchmarks.systems import SYSTEMS
from gateway.replay.acoustics import Acoustics
from gateway.replay.scenario import Echo
from signaling.line import RATE
from tests.harness.caller import Caller, dial
from tests.harness.scripted_model import Answer, ScriptedModel

# Longer than any pause inside a reply.
_SILENT_S = 0.45
_SHORT = Answer("That is noted.", words_per_s=60)


class Rows:
    """Each row gives one table cell for one system."""

    def __init__(self, url: str, model: ScriptedModel) -> None:
        self._url, self._model = url, model

    @contextlib.asynccontextmanager
    async def _call(self, echo: Echo | None = None) -> AsyncIterator[Caller]:
        async with dial(self._url, room=Acoustics(echo).hear) as caller:
            await caller.hear_start(0)
            await asyncio.sleep(4)
            yield caller

    async def barge_in(self) -> str:
        """From the caller's first sound to silence at their ear."""
        self._model.answers(Answer(cases.LONG_REPLY, words_per_s=60))
        first, *clips = [clip for clip in cases.sentences() if len(clip.audio) < 2.5 * RATE][:21]
        delays_ms = []
        async with self._call() as caller:
            await caller.say(first.audio)
            for index, clip in enumerate(clips):
                await caller.hear_start(time.monotonic())
                await asyncio.sleep(2 + index % 4 * 0.15)
                # In mid-phrase, and timed from the clip's first sample, in case its hiss is what is noticed.
                await caller.hear_start(time.monotonic())
                began_at = await caller.say(clip.audio)
                heard = [began_at, *caller.speech_between(began_at), time.monotonic()]
                gaps = (at for at, later in itertools.pairwise(heard) if later - at > _SILENT_S)
                # The last loud frame goes on for 20 ms.
                delays_ms.append((next(gaps, heard[-1]) - began_at) * 1000 + 20)
        print(np.round(delays_ms), file=sys.stderr)
        return f"p50 {np.median(delays_ms):.0f} ms, longest {max(delays_ms):.0f} ms, of {len(delays_ms)}"

    async def echo(self) -> str:
        """Model requests for 9 questions over a speakerphone."""
        before, asking = len(self._model.prompts), iter(cases.questions()[::-1])
        self._model.answers(Answer(REPLIES[0], words_per_s=60))
        for echo in cases.echoes(5)[2:]:
            async with self._call(echo) as caller:
                for clip in itertools.islice(asking, 3):
                    await caller.say(clip.audio)
                    await asyncio.sleep(6.5)
        return str(len(self._model.prompts) - before)

    async def statements(self) -> str:
        """The gap after a statement."""
        async with self._call() as caller:
            gaps_ms = [
                (await exchange(caller, self._model, clip, _SHORT)).gap_ms for clip in cases.statements()[:10]
            ]
        return f"p50 {np.median(gaps_ms):.0f} ms, of {len(gaps_ms)}"

    async def pauses(self) -> str:
        """Turns with a real pause that were talked over."""
        async with self._call() as caller:
            over = [
                (await exchange(caller, self._model, clip, _SHORT)).talked_over
                for clip in cases.real_pauses()
            ]
        return f"{sum(over)} of {len(over)}"


def main() -> None:
    names = [name for name in vars(Rows) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=names, metavar="ROW", help=", ".join(names))
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    options = parser.parse_args()
    print("| |", " | ".join(options.systems), "|\n" + "| --- " * (len(options.systems) + 1) + "|")
    for name in options.rows:
        cells = []
        for system_name in options.systems:
            with ScriptedModel() as model, SYSTEMS[system_name](model) as system:
                cells.append(asyncio.run(getattr(Rows(system.url, model), name)()))
        print("|", getattr(Rows, name).__doc__, "|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
