"""Each scenario in fixtures/audio, through the real pipeline."""

from pathlib import Path

import pytest

from gateway.replay.expectations import failures
from gateway.replay.scenario import load_scenario

SCENARIOS = sorted((Path(__file__).parents[2] / "fixtures/audio").glob("*.toml"))


@pytest.mark.parametrize("file", SCENARIOS, ids=lambda file: file.stem)
def test_scenario(player, file):
    scenario = load_scenario(file)
    assert list(failures(scenario.expect, player.play(scenario))) == []
