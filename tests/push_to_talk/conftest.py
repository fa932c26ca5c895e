import itertools

import pytest

from tests.harness.scripted_model import ScriptedModel
from tests.push_to_talk.client import Client, launch
from tests.push_to_talk.google_server import Google, service_account

_numbers = itertools.count()


@pytest.fixture(scope="package")
def _shared(tmp_path_factory):
    with ScriptedModel() as model, Google() as google:
        settings = {"TEST_GOOGLE": google.address, "GOOGLE_TTS_SERVICE_ACCOUNT_JSON": service_account()}
        with launch(tmp_path_factory.mktemp("talk"), model, **settings) as gateway:
            gateway.model, gateway.google = model, google
            yield gateway


@pytest.fixture
def shared(_shared):
    """One gateway for many tests, with its `model` and its `google`."""
    _shared.model.answers("It is done.")
    _shared.google.fault = lambda _: None
    _shared.google.asked.clear()
    logged = len(_shared.log)
    yield _shared
    for switch in (*_shared.home.glob("*-held"), *_shared.home.glob("*-broken")):
        switch.unlink()
    assert "Traceback" not in _shared.log[logged:].replace("Whisper failed\nTraceback", "")


@pytest.fixture
def client(shared):
    """On one chat for many tests, so that its agent is warm."""
    return Client(shared, "billing")


@pytest.fixture
def newcomer(shared):
    """On a chat of its own."""
    return Client(shared, f"project{next(_numbers)}")
