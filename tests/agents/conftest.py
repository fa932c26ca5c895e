import asyncio
import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from gateway.agents.pi.install import pi_command
from tests.agents.asking import CHAT, registry
from tests.harness.repos import make_repo


@pytest.fixture(params=["pi", "claude"])
def kind(request):
    return request.param


@pytest.fixture
def project(tmp_path):
    return make_repo(tmp_path.resolve() / "billing")


@pytest.fixture
def model(model, kind, tmp_path, monkeypatch):
    """The scripted model, set up for this kind of agent alone."""
    settings = Path(os.environ["PI_CODING_AGENT_DIR"], "settings.json")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"retry": {"baseDelayMs": 10}}))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    if kind == "claude":
        monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path / "pi"))
        monkeypatch.setenv("PI_OFFLINE", "1")
        for name, value in model.claude_environment(tmp_path / "claude").items():
            monkeypatch.setenv(name, value)
    return model


@pytest.fixture
async def new_agent(kind, model, project, tmp_path):
    made = []

    def new(fork_of=None, session_id=None, **setup):
        made.append(
            registry(tmp_path, **setup).new(kind, project, CHAT, session_id or str(uuid.uuid4()), fork_of)
        )
        return made[-1]

    yield new
    await asyncio.gather(*(agent.close() for agent in made))


@pytest.fixture
def agent(new_agent):
    return new_agent()


@pytest.fixture
def ran_in_own_network(request, need):
    """Runs the test again with only loopback, and mounts of its own. False when this is that run."""
    if "OWN_NETWORK" in os.environ:
        return False
    pi_command()
    unshare = [need("unshare"), "--net", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    again = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-n0",
        "--no-skips",
        "-p",
        "no:cacheprovider",
        request.node.nodeid,
    ]
    command = [*unshare, "sh", "-c", f'{need("ip")} link set lo up && exec "$@"', "sh", *again]
    subprocess.run(command, cwd=request.config.rootpath, env=os.environ | {"OWN_NETWORK": "1"}, check=True)
    return True
