import asyncio
import itertools
import os
import shutil

import pytest
from hypothesis.internal.conjecture import providers

from gateway.agents.agent import Request
from gateway.agents.pi.agent import Pi
from gateway.agents.pi.install import pi_command
from gateway.agents.pi.setup import PiSetup
from gateway.stt.whisper.files import whisper_folder
from gateway.stt.whisper.model import Whisper, WhisperSetup
from tests.harness.gateway import Gateway
from tests.harness.repos import make_repo
from tests.harness.scripted_model import Answer, ScriptedModel
from tests.harness.speech import gateway_voice

# The developer's own settings and provider keys must not reach a test.
for name in list(os.environ):
    if name.startswith(
        ("VOICE_", "WHISPER_", "PI_", "AWS_", "GOOGLE_", "DEVELOPER_DIR", "CLAUDE", "ANTHROPIC_")
    ) or name.endswith(("_API_KEY", "_AUTH_TOKEN", "_OAUTH_TOKEN")):
        del os.environ[name]
# Loading it would cost every gateway that a test starts seconds. Replay uses it, as does a `Gateway` that is
# given DEFAULT_MODELS.
os.environ["WHISPER_SECOND_MODEL"] = "off"
# Whisper's threads would spin while they wait for each other, on cores that the other workers' calls need.
os.environ["OMP_WAIT_POLICY"] = "passive"


@pytest.fixture(scope="session", autouse=True)
def _no_logins_or_sessions(tmp_path_factory):
    os.environ["CLAUDE_CONFIG_DIR"] = str(tmp_path_factory.mktemp("claude"))
    os.environ["PI_CODING_AGENT_DIR"] = str(tmp_path_factory.mktemp("pi"))


@pytest.fixture(autouse=True, scope="session")
def _same_examples_whatever_is_imported():
    """Hypothesis also draws from the constants of every module of ours that is loaded, despite `derandomize`.

    It has no setting for that. The patch fails if the private function moves.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(providers, "_get_local_constants", providers.Constants)
        providers.CONSTANTS_CACHE.cache.clear()
        yield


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
        committed = asyncio.Event()
        committed.set()
        await agents[project].ask(
            Request(next(turns), "Use it.", committed, save_path=_save_path), lambda _: None
        )
        return model.prompts[-1].tool_result

    yield use
    await asyncio.gather(*(agent.close() for agent in agents.values()))


@pytest.fixture(scope="session")
def whisper():
    return Whisper(WhisperSetup(whisper_folder("base.en")))


@pytest.fixture(scope="session")
def voice():
    return gateway_voice()


@pytest.fixture
def home(tmp_path):
    """A gateway's home, with one project: billing."""
    make_repo(tmp_path / "projects/billing")
    return tmp_path


@pytest.fixture
def gateway(home, model):
    with Gateway(home) as running:
        yield running


@pytest.fixture
def need():
    """Finds a system program, or skips the test."""

    def find(*names):
        return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]} on PATH")

    return find


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--no-skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


# Each of these shares its gateway and browsers, so it stays on one worker.
_KEPT_TOGETHER = ("page", "push_to_talk")
# The slow ones start first, so that no worker is left with one at the end.
_SLOWEST_FIRST = ("page", "push_to_talk", "sip", "replay", "webrtc", "agents")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        folder = item.path.parent.name
        group = folder if folder in _KEPT_TOGETHER else f"{folder}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))
    rank = {folder: number for number, folder in enumerate(_SLOWEST_FIRST)}
    items.sort(key=lambda item: rank.get(item.path.parent.name, len(rank)))
