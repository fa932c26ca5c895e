"""Threads for the models, shared by all calls, so that the event loop only moves frames."""

import asyncio
import itertools
import math
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Workers(Protocol):
    async def run(self, job: Callable[[], T], slack_s: float = 0) -> T:
        """Runs a job whose result can wait `slack_s`. A job that is cancelled while queued never runs."""


class WorkerThreads:
    """A thread pool that runs the job with the earliest deadline first."""

    def __init__(self, name: str, count: int) -> None:
        self._jobs: queue.PriorityQueue[tuple[float, int, Callable[[], Any] | None, Future[Any]]]
        self._jobs = queue.PriorityQueue()
        self._sequence = itertools.count()
        self._threads = [threading.Thread(target=self._work, name=name, daemon=True) for _ in range(count)]
        for thread in self._threads:
            thread.start()

    async def run(self, job: Callable[[], T], slack_s: float = 0) -> T:
        result: Future[T] = Future()
        self._jobs.put((time.monotonic() + slack_s, next(self._sequence), job, result))
        return await asyncio.wrap_future(result)

    def close(self) -> None:
        for _ in self._threads:
            self._jobs.put((math.inf, next(self._sequence), None, Future()))
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        while True:
            _, _, job, result = self._jobs.get()
            if job is None:
                return
            if result.set_running_or_notify_cancel():
                try:
                    result.set_result(job())
                except Exception as error:
                    result.set_exception(error)
