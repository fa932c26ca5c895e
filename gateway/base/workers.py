"""Threads for the models, shared by all calls, so that the event loop only moves frames."""

import asyncio
import itertools
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Workers(Protocol):
    async def run(self, job: Callable[[], T], slack_s: float = 0) -> T:
        """Runs a job whose result can wait `slack_s`. A job that is cancelled while queued never runs."""


class WorkerThreads:
    """A thread pool that runs the job with the earliest deadline first."""

    def __init__(self, name: str, count: int) -> None:
        self._jobs = queue.PriorityQueue[tuple[float, int, Callable[[], Any], Future[Any]]]()
        self._sequence = itertools.count()
        self._pool = ThreadPoolExecutor(count, name)

    async def run(self, job: Callable[[], T], slack_s: float = 0) -> T:
        result: Future[T] = Future()
        self._jobs.put((time.monotonic() + slack_s, next(self._sequence), job, result))
        self._pool.submit(self._run_most_urgent)
        return await asyncio.wrap_future(result)

    def close(self) -> None:
        self._pool.shutdown()

    def _run_most_urgent(self) -> None:
        _, _, job, result = self._jobs.get()
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(job())
            except Exception as error:
                result.set_exception(error)
