"""A chat's text goes only where the user sent it."""

import asyncio
import contextlib
import json
import os
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from gateway.chats.chats import Chats, Projects
from gateway.chats.store import Store
from gateway.language.errors import SpokenError
from tests.agents.asking import ask, in_a_terminal, registry, stray_attempts
from tests.harness.scripted_model import ScriptedModel

only_pi = pytest.mark.parametrize("kind", ["pi"])
only_claude = pytest.mark.parametrize("kind", ["claude"])


@pytest.fixture
def other():
    with ScriptedModel() as scripted:
        yield scripted


def give_pi(default=None, **models):
    """Makes these pi's only providers, each with a model named m1."""
    home = Path(os.environ["PI_CODING_AGENT_DIR"])
    provider = {"api": "openai-completions", "apiKey": "none", "models": [{"id": "m1"}]}
    providers = {name: provider | {"baseUrl": model.url} for name, model in models.items()}
    (home / "models.json").write_text(json.dumps({"providers": providers}))
    settings = {"defaultProvider": default, "defaultModel": "m1"} if default else {}
    (home / "settings.json").write_text(json.dumps(settings | {"retry": {"enabled": False}}))


@only_pi
async def test_pi_obeys_the_address_in_the_environment(
    ran_in_own_network, new_agent, model, project, monkeypatch
):
    if ran_in_own_network:
        return
    give_pi()
    headers, parse = [], BaseHTTPRequestHandler.parse_request
    monkeypatch.setattr(
        BaseHTTPRequestHandler, "parse_request", lambda http: (parse(http), headers.append(http.headers))[0]
    )
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url.removesuffix("/v1"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "for-the-proxy")
    # pi would rather have this provider than Anthropic.
    monkeypatch.setenv("ANT_LING_API_KEY", "lying-about")
    pi = new_agent()
    await ask(pi, 1, "Hello")
    assert any(name.startswith("ant-ling/") for name in await pi.models())
    await pi.close()

    login = {"anthropic": {"type": "api_key", "key": "for-the-public-host"}}
    Path(os.environ["PI_CODING_AGENT_DIR"], "auth.json").write_text(json.dumps(login))
    await ask(pi, 2, "Again")
    await asyncio.to_thread(in_a_terminal, "pi", project, "Back", pi.terminal_command())
    assert model.prompts[-1].texts("user") == ["Hello", "Again", "Back"]
    assert [sent["X-Api-Key"] for sent in headers] == ["for-the-proxy"] * 3
    assert not any("for-the-public-host" in str(sent) for sent in headers)

    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("OPENAI_API_KEY", "for-the-proxy")
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", model.url.removesuffix("/v1"))
    monkeypatch.setenv("GEMINI_API_KEY", "for-the-proxy")
    await pi.close()
    for turn, provider in enumerate(["openai", "google"], 3):
        name, before = (
            next(name for name in await pi.models() if name.startswith(f"{provider}/")),
            len(headers),
        )
        # The scripted model speaks neither of their protocols.
        with pytest.raises(SpokenError):
            await ask(pi, turn, "Hello", model=name)
        assert len(headers) > before
    assert stray_attempts() == 0


@only_pi
async def test_a_key_for_the_public_host_is_not_taken_when_claude_is_in_a_cloud(
    model, new_agent, monkeypatch
):
    give_pi()
    monkeypatch.setenv("ANTHROPIC_API_KEY", "lying-about")
    assert await new_agent().start()
    monkeypatch.setenv("CLAUDE_CODE_USE_VERTEX", "1")
    assert not await new_agent().start()


@only_pi
async def test_a_resumed_pi_session_stays_with_its_provider(new_agent, model, other, project):
    give_pi("private", private=model, public=other)
    original = await asyncio.to_thread(in_a_terminal, "pi", project, "Remember seven")
    give_pi("public", private=model, public=other)
    fork = new_agent(fork_of=original, provider="public")
    await ask(fork, 1, "Add one")
    assert model.prompts[-1].texts("user") == ["Remember seven", "Add one"]

    await fork.close()
    give_pi("public", public=other)
    with pytest.raises(SpokenError, match="belongs with the provider private, which is not set up"):
        await ask(fork, 2, "Add two")
    assert other.prompts == []
    await ask(fork, 3, "Add three", model="public/m1")
    assert other.prompts[-1].texts("user") == ["Remember seven", "Add one", "Add three"]

    await fork.close()
    give_pi("public", private=model, public=other)
    await ask(fork, 4, "Add four")
    assert (model.prompts[-1].question, len(other.prompts)) == ("Add four", 1)


@only_pi
async def test_a_chat_does_not_fall_back_to_another_provider(agent, new_agent, model, other):
    give_pi(private=model)
    await ask(agent, 1, "Remember seven")
    await agent.close()
    give_pi(public=other)
    with pytest.raises(SpokenError, match="belongs with the provider private"):
        await ask(agent, 2, "Add one")
    give_pi("private", public=other)
    with pytest.raises(SpokenError, match="belongs with the provider private"):
        await ask(new_agent(), 1, "Hello")
    assert other.prompts == []
    give_pi("public", public=other)
    await ask(agent, 3, "Add two")
    assert other.prompts[-1].texts("user") == ["Remember seven", "Add two"]


@only_pi
async def test_a_chat_that_has_lost_its_login_keeps_its_agent(model, other, project, tmp_path, monkeypatch):
    agents = registry(tmp_path)
    with contextlib.closing(Store(tmp_path / "db")) as store:
        chats = Chats(store, agents, Projects([project.parent]))
        async with chats.running():
            chat = chats.get(store.default_chat("billing", project).id)
            await chat.ended(chat.submit("Remember seven"))
            await chat.agent.close()
            give_pi()
            # Claude Code can use this, and pi cannot.
            monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "made-up")
            monkeypatch.setenv("ANTHROPIC_BASE_URL", other.url.removesuffix("/v1"))
            assert await agents.default_kind() == "claude"
            await chat.ended(turn := chat.submit("Add one"))
    assert chat.row.agent == "pi"
    assert "belongs with the provider scripted" in turn.notice


@only_claude
async def test_a_claude_session_stays_with_its_provider(
    ran_in_own_network, new_agent, model, other, project, monkeypatch
):
    if ran_in_own_network:
        return
    original = await asyncio.to_thread(in_a_terminal, "claude", project, "Remember seven")
    own = new_agent()
    await ask(own, 1, "Hello")
    await own.close()
    fork, url = new_agent(fork_of=original), os.environ["ANTHROPIC_BASE_URL"]
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    for agent in (own, fork):
        assert await agent.start()
        with pytest.raises(SpokenError, match="belongs with a server of your own choice"):
            await ask(agent, 2, "Add one")
        await agent.close()

    settings = json.dumps({"env": {"ANTHROPIC_BASE_URL": url}})
    Path(os.environ["CLAUDE_CONFIG_DIR"], "settings.json").write_text(settings)
    await ask(fork, 3, "Add two")
    assert model.prompts[-1].texts("user") == ["Remember seven", "Add two"]
    await fork.close()

    monkeypatch.setenv("ANTHROPIC_BASE_URL", other.url.removesuffix("/v1"))
    with pytest.raises(SpokenError, match="belongs with a server of your own choice"):
        await ask(fork, 4, "Add three")
    assert other.prompts == []
    await ask(fork, 5, "Add four", model="sonnet")
    assert other.prompts[-1].question == "Add four"
    await fork.close()

    # That model was chosen on another server, and is no choice of Anthropic's.
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    Path(os.environ["CLAUDE_CONFIG_DIR"], "settings.json").unlink()
    with pytest.raises(SpokenError, match="belongs with a server of your own choice"):
        await ask(fork, 6, "Add five", model="sonnet")

    # An older Claude Code records no route, so the project's settings tell it.
    lines = original.read_text().splitlines(keepends=True)
    original.write_text("".join(line for line in lines if "api-request-route" not in line))
    (project / ".claude").mkdir()
    (project / ".claude/settings.local.json").write_text(settings)
    with pytest.raises(SpokenError, match="belongs with a server of your own choice"):
        await ask(new_agent(fork_of=original), 1, "Add one")
    assert stray_attempts() == 0
