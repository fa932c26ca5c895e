import re

import psutil
import pytest

from gateway.base.errors import StartError
from gateway.base.settings import load_settings
from gateway.cli.client import Client
from gateway.cli.doctor.checks import check_ports
from tests.harness.gateway import Gateway


@pytest.fixture
def settings(home, model, monkeypatch):
    for name, value in Gateway(home).environment.items():
        monkeypatch.setenv(name, value)
    return load_settings()


def test_a_command_starts_the_gateway_and_talks_to_it(settings, home, capsys):
    client = Client(settings)
    with pytest.raises(StartError, match="not running"):
        client.request("GET", "/api/projects")
    client.ensure_running()
    started = psutil.Process(int(re.search(r"process (\d+)", capsys.readouterr().err)[1]))
    try:
        client.ensure_running()
        assert not capsys.readouterr().err
        assert client.request("POST", "/api/chats", {"project_dir": "billing"})["name"] == "billing"
        with pytest.raises(StartError, match="no such chat"):
            client.request("GET", "/api/chats/nothing")
        with pytest.raises(StartError, match="another token"):
            Client(settings.model_copy(update={"voice_auth_token": "wrong"})).request("GET", "/api/chats")
        assert client.link("chat=1") == f"{client.url}/#chat=1"
        assert f"is running at {client.url}" in next(check_ports(settings)).text
        # An address that a crash left in another folder must not pass for that folder's gateway.
        (home / "url").write_text(client.url)
        assert not Client(settings.model_copy(update={"voice_state_dir": home})).running()
    finally:
        started.terminate()
        started.wait(30)


def test_a_gateway_that_fails_to_start_says_why(settings, monkeypatch):
    monkeypatch.setenv("VOICE_PATIENCE", "lots")
    with pytest.raises(StartError, match=r"did not start\. VOICE_PATIENCE"):
        Client(settings).ensure_running()
