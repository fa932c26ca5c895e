import pytest

from tests.floor.stage import Stage


@pytest.fixture
def call():
    return Stage()
