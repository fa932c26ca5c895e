import asyncio
import itertools
import os

import pytest

from gateway.agents.agent import Request
from gateway.agents.pi import Pi, PiSetup
from gateway.agents.pi_install import pi_command
from tests.harness.scripted_model import Answer, ScriptedModel

# The developer's own settings and provider keys must not reach a test.
for name in list(os.environ):
    if name.startswith(("VOICE_", "WHISPER_", "PI_", "AWS_", "GOOGLE_", "DEVELOPER_DIR")) or name.endswith(
        ("_API_KEY", "_AUTH_TOKEN", "_OAUTH_TOKEN")
    ):
        del os.environ[name]


@pytest.fixture
def model(tmp_path_factory, monkeypatch):
    """The scripted model, set up as pi's only one."""
    with ScriptedModel() as scripted:
        agent_dir = tmp_path_factory.mktemp("pi")
        scripted.configure_pi(agent_dir)
        monkeypatch.setenv("PI_CODING_AGENT_DIR", str(agent_dir))
        yield scripted


@pytest.fixture
async def use_tool(model, tmp_path_factory):
    """Has the model call a tool through real pi, and gives the result that the model got back."""
    agents = {}
    turns = itertools.count(1)

    async def use(project, tool, /, _save_path="docs/notes", **arguments):
        if project not in agents:
            agents[project] = Pi(PiSetup(pi_command()), project, tmp_path_factory.mktemp("sessions"), "tools")
        model.answers(Answer(tool=tool, arguments=arguments), "Done.")
        firm = asyncio.Event()
        firm.set()
        await agents[project].ask(Request(next(turns), "Use it.", firm, save_path=_save_path), lambda _: None)
        return model.prompts[-1].tool_result

    yield use
    await asyncio.gather(*(agent.close() for agent in agents.values()))
