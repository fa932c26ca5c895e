import subprocess
import sys

import pytest

from gateway.agents.registry import DEFAULT_KIND, KINDS, AgentRegistry
from gateway.language.errors import SpokenError
from tests.agents.asking import CHAT, ask, registry


async def test_an_unknown_kind_fails_the_turn_and_starts_no_other_agent(tmp_path):
    agent = registry(tmp_path).new("codex", tmp_path, CHAT, "one")
    for attempt in (agent.start(), ask(agent, 1, "Hello"), agent.models()):
        with pytest.raises(SpokenError, match="agent is not one that I know") as failure:
            await attempt
        assert "codex" in failure.value.detail
    assert (agent.terminal_command(), await agent.steer("Stop")) == ("", False)
    await agent.close()
    assert list(tmp_path.iterdir()) == []


def test_a_registry_of_one_factory_touches_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / CHAT).mkdir()
    agents = AgentRegistry.of(lambda spec: spec)
    spec = agents.new(DEFAULT_KIND, tmp_path, CHAT, "one")
    assert (spec.project, spec.folder.name, spec.session_id, spec.fork_of) == (tmp_path, CHAT, "one", None)
    agents.keep()
    agents.forget(CHAT)
    assert (tmp_path / CHAT).is_dir()


def test_each_kind_has_a_backend_of_its_name(tmp_path):
    assert registry(tmp_path).installed == KINDS


def test_listing_sessions_imports_nothing_that_runs_an_agent():
    slow = {"asyncio", "markdown_it", "pydantic", "rapidfuzz", "filelock", "claude_agent_sdk"}
    check = f"import sys, gateway.agents.sessions; print(*{slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).split() == []
