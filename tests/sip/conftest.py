import functools
import os

import pytest

from tests.sip.sipp import sipp


@pytest.fixture(autouse=True)
def _daemons_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


@pytest.fixture(autouse=True)
def _no_faults(caplog):
    """asyncio only logs what a callback raises."""
    yield
    assert [record.getMessage() for record in caplog.get_records("call") if record.levelname == "ERROR"] == []


@pytest.fixture(autouse=True)
def _brief_parting(monkeypatch):
    """Many of these tests' callers never answer a BYE."""
    monkeypatch.setattr("signaling.sip.agent.PARTING_S", 0.2)


@pytest.fixture
def run_sipp(need, tmp_path):
    need("sipp")
    return functools.partial(sipp, tmp_path)
