import os
import subprocess

import pytest

from gateway.base.settings import Settings
from gateway.replay.player import Player
from tests.harness.gateway import DEFAULT_MODELS, ORDERWIRE


@pytest.fixture(scope="session")
def player():
    """With the shipped settings, so with the second Whisper model."""
    return Player(Settings())


@pytest.fixture
def billing(home, monkeypatch):
    """The project. Its `sh check` needs no approval, and writes down the code that it was run on."""
    project = home / "projects/billing"
    (project / "check").write_text("cat retry.py >> tested\n")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
    (home / "orderwire").mkdir()
    (home / "orderwire/commands.toml").write_text(f'"{project}" = ["sh check"]')
    return project


@pytest.fixture
def replay(tmp_path):
    """Runs the real command in the test's folder."""

    def run(*arguments):
        environment = os.environ | DEFAULT_MODELS | {"XDG_CONFIG_HOME": str(tmp_path / "config")}
        command = [ORDERWIRE, "replay", *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
        )

    return run
