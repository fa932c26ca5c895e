"""A gateway with several projects, and what it takes of the machine."""

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from gateway.stt.whisper.recognizer import READY
from tests.harness.gateway import ORDERWIRE, Gateway
from tests.harness.repos import make_repo
from tests.harness.scripted_model import ScriptedModel

PROJECTS = ("billing", "orders", "search", "shipping")


@contextlib.contextmanager
def prepared(
    model: ScriptedModel, command: Sequence[str] = (ORDERWIRE,), **settings: str
) -> Iterator[Gateway]:
    """Not yet started."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        for name in PROJECTS:
            make_repo(home / "projects" / name)
        model.configure_pi(home / "pi")
        yield Gateway(home, command, PI_CODING_AGENT_DIR=str(home / "pi"), **settings)


@contextlib.contextmanager
def settled(gateway: Gateway) -> Iterator[None]:
    """Runs it. The second Whisper model loads after the start, and must not be measured as part of a call."""
    with gateway:
        while gateway.environment.get("WHISPER_SECOND_MODEL") != "off" and READY not in gateway.log:
            assert gateway.process.poll() is None and "no second Whisper" not in gateway.log, gateway.log
            time.sleep(0.1)
        yield


def server_at(url: str) -> psutil.Process:
    """The child of ours that listens there."""
    return next(
        child
        for child in psutil.Process().children()
        if any(c.status == "LISTEN" and c.laddr.port == urlsplit(url).port for c in child.net_connections())
    )


def megabytes(*processes: psutil.Process) -> float:
    return float(sum(process.memory_info().rss for process in processes) / 1e6)


def cpu_meter(*processes: psutil.Process) -> Callable[[], float]:
    """Gives their share of one core from now until it is called."""

    def used_s() -> float:
        return float(sum(sum(process.cpu_times()[:2]) for process in processes))

    began_at, before_s = time.monotonic(), used_s()
    return lambda: (used_s() - before_s) / (time.monotonic() - began_at)
