"""What only Claude Code does. test_contract.py has the rest."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from gateway.language.errors import SpokenError
from tests.agents.asking import ask, registry, stray_attempts
from tests.harness.scripted_model import Answer


@pytest.fixture
def kind():
    return "claude"


async def test_a_login_alone_is_enough_and_only_the_model_is_contacted(
    ran_in_own_network, agent, model, monkeypatch, tmp_path
):
    if ran_in_own_network:
        return
    agents = registry(tmp_path)
    model.answers(Answer(tool="git_log"), "It doubles the delay.")
    assert await ask(agent, 1, "What changed?") == "It doubles the delay."
    await agent.close()
    assert stray_attempts() == 0

    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert await agents.default_kind() is None
    login = {
        "accessToken": "made-up",
        "expiresAt": 2**43,
        "scopes": ["user:inference"],
        "subscriptionType": "pro",
    }
    Path(os.environ["CLAUDE_CONFIG_DIR"], ".credentials.json").write_text(
        json.dumps({"claudeAiOauth": login})
    )
    assert await agents.default_kind() == "claude"
    assert await ask(agent, 2, "What changed?") == "It doubles the delay."
    await agent.close()
    assert stray_attempts() == 0

    with pytest.raises(OSError, match="unreachable"):
        socket.create_connection(("192.0.2.1", 443))
    assert stray_attempts() > 0


async def test_the_model_and_the_effort_hold_for_one_request(agent, model):
    await ask(agent, 1, "Hello", model="anthropic/claude-sonnet-4-6", thinking="high")
    await ask(agent, 2, "Again")
    chosen, default = (prompt.body for prompt in model.prompts)
    assert (chosen["model"], chosen["output_config"]["effort"]) == ("claude-sonnet-4-6", "high")
    assert default["model"] != chosen["model"]
    assert model.prompts[-1].texts("user") == ["Hello", "Again"]


async def test_without_the_extra_it_says_how_to_get_it(agent, monkeypatch, tmp_path):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert registry(tmp_path).installed == ("pi", "claude")
    monkeypatch.setitem(sys.modules, "claude_agent_sdk", None)
    assert registry(tmp_path).installed == ("pi",)
    assert await registry(tmp_path).default_kind() is None
    with pytest.raises(SpokenError, match="not installed") as failure:
        await agent.start()
    assert "--extra claude" in failure.value.detail


def test_the_sdk_is_not_imported_until_it_is_used():
    check = (
        "import pathlib, sys; from tests.agents.asking import registry; here = pathlib.Path();"
        "registry(here).new('claude', here, 'chat', 'one').terminal_command();"
        "sys.exit('claude_agent_sdk' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
