import os
import subprocess

import pytest

from gateway.replay.player import Player
from gateway.settings import Settings
from tests.harness.gateway import ORDERWIRE


@pytest.fixture(scope="session")
def player():
    return Player(Settings(whisper_second_model="off"))


@pytest.fixture
def replay(tmp_path):
    """Runs the real command in the test's folder."""

    def run(*arguments):
        environment = os.environ | {"XDG_CONFIG_HOME": str(tmp_path / "config")}
        command = [ORDERWIRE, "replay", *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )

    return run
