"""The real pi in a replayed call. It works on a copy of the project, and audio time waits for it."""

import asyncio
import contextlib
import queue
import shutil
import tempfile
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from gateway.agents.agent import Agent, AgentEvent, Request, Text
from gateway.agents.pi.agent import Pi
from gateway.agents.pi.setup import PiSetup
from gateway.base.errors import StartError
from gateway.language.errors import SpokenError
from gateway.replay.agents import Committed, StandIn
from gateway.replay.scenario import AgentSetup

T = TypeVar("T")

# Large, and of no use to an agent that runs nothing.
_INSTALLED = {"node_modules", ".venv", "__pycache__"}


@contextlib.contextmanager
def real_agent(pi: PiSetup, setup: AgentSetup) -> Iterator[Agent]:
    with tempfile.TemporaryDirectory(prefix="orderwire-") as scratch:
        project = _copy(setup.project.resolve(), Path(scratch).resolve())
        agent = HeldAgent(Pi(pi, project, Path(scratch, "sessions"), "replay"), setup)
        try:
            agent.require_model()
            yield agent
        finally:
            agent.stop()


def _copy(project: Path, scratch: Path) -> Path:
    def left_out(folder: str, names: list[str]) -> list[str]:
        paths = (Path(folder, name) for name in names)
        return [path.name for path in paths if path.name in _INSTALLED or path == scratch or _is_unsafe(path)]

    try:
        return shutil.copytree(project, scratch / "copy" / project.name, symlinks=True, ignore=left_out)
    except OSError as error:
        raise StartError(f"agent.project: {project} could not be copied: {error}.") from None


def _is_unsafe(path: Path) -> bool:
    """A .git that is no folder leads back to the real repository. Sockets and pipes cannot be copied."""
    if path.name == ".git":
        return path.is_symlink() or not path.is_dir()
    return not (path.is_symlink() or path.is_dir() or path.is_file())


@dataclass(frozen=True)
class _Question:
    """What the agent asks of the call: whether its turn is committed, or a change approved."""

    ask: Callable[[], Awaitable[bool]]
    answer: Future[bool]


class HeldAgent(StandIn):
    """Runs an agent on a real loop in another thread. Waiting for it blocks the call's loop, on purpose."""

    def __init__(self, agent: Agent, setup: AgentSetup) -> None:
        self._agent, self._setup = agent, setup
        self.can_roll_back = agent.can_roll_back
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def require_model(self) -> None:
        try:
            has_model = self._run(self._agent.start())
        except SpokenError as error:
            raise StartError(f"pi could not start: {' '.join(error.detail.split())}") from None
        if not has_model:
            raise StartError("agent.real needs a model. Run `orderwire pi` and enter /login.")

    def stop(self) -> None:
        self._run(self._agent.close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def start(self) -> bool:
        return self._run(self._agent.start())

    async def ask(self, request: Request, emit: Callable[[AgentEvent], None]) -> None:
        # None is the end.
        outputs: queue.SimpleQueue[AgentEvent | _Question | None] = queue.SimpleQueue()

        async def on_audio_time(ask: Callable[[], Awaitable[bool]]) -> bool:
            outputs.put(question := _Question(ask, Future()))
            return await asyncio.wrap_future(question.answer)

        async def begin() -> asyncio.Task[None]:
            approve = request.approve
            held = replace(
                request,
                committed=Committed(lambda: on_audio_time(request.committed.wait)),
                approve=(lambda proposal: on_audio_time(lambda: approve(proposal))) if approve else None,
            )
            task = asyncio.create_task(self._agent.ask(held, outputs.put))
            task.add_done_callback(lambda _: outputs.put(None))
            return task

        await asyncio.sleep(self._setup.delay_s)
        task = self._run(begin())
        try:
            while (item := outputs.get()) is not None:
                if isinstance(item, _Question):
                    answer = await item.ask()
                    if item.answer.set_running_or_notify_cancel():
                        item.answer.set_result(answer)
                    continue
                emit(item)
                if isinstance(item, Text):
                    await asyncio.sleep(item.delta.count(" ") / self._setup.words_per_s)
            task.result()
        finally:
            self._run(_end(task))

    async def steer(self, text: str) -> bool:
        return self._run(self._agent.steer(text))

    async def close(self) -> None:
        self._run(self._agent.close())

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


async def _end(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
