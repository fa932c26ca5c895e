"""Audio time: an event loop that never waits, and workers that cost the same on any machine."""

import asyncio
import selectors
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar

T = TypeVar("T")

# About what a laptop takes. Neither is a whole number of frames, so no job ties with a frame.
STT_MS, TTS_MS = 175, 30
# A job that starts this near to a recorded one is taken to be that one.
_SAME_JOB_MS = 100


class _Jumper(selectors.SelectSelector):
    """Moves the clock on instead of waiting."""

    now_s = 0.0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout is None:
            raise RuntimeError("Every task of the replayed call is waiting for another.")
        self.now_s += timeout
        return []


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._jumper = _Jumper()
        super().__init__(self._jumper)

    def time(self) -> float:
        return self._jumper.now_s

    def run_in_executor(self, executor: Any, func: Callable[..., T], *args: Any) -> "asyncio.Future[T]":  # type: ignore[override]
        """What a live call gives to a thread takes no time here."""

        async def run() -> T:
            return func(*args)

        return self.create_task(run())


def run_on_audio_time(main: Coroutine[Any, Any, T]) -> T:
    """The clock starts at 0 and jumps from timer to timer. There is no I/O on this loop."""
    with asyncio.Runner(loop_factory=_Loop) as runner:
        return runner.run(main)


def now_ms() -> float:
    return asyncio.get_running_loop().time() * 1000


async def sleep_until(at_ms: float) -> None:
    await asyncio.sleep((at_ms - now_ms()) / 1000)


class InlineWorkers:
    def __init__(self, delay_ms: float, recorded: Iterable[tuple[float, float]] = ()) -> None:
        """`recorded` holds the start and end of a real call's jobs. Their counterparts end as they did."""
        self._delay_ms = delay_ms
        self._recorded = sorted(recorded)

    async def run(self, job: Callable[[], T], slack_s: float = 0) -> T:
        await sleep_until(self._end_ms(now_ms()))
        return job()

    def _end_ms(self, start_ms: float) -> float:
        while self._recorded and self._recorded[0][0] <= start_ms + _SAME_JOB_MS:
            began_ms, ended_ms = self._recorded.pop(0)
            if began_ms >= start_ms - _SAME_JOB_MS:
                return ended_ms
        return start_ms + self._delay_ms
