import asyncio

import pytest

from gateway.agents.pi.install import pi_command
from gateway.agents.pi.setup import PiSetup
from gateway.agents.pi.tools import ToolHost
from tests.tools.project import SECRET, Project


@pytest.fixture
async def use_hosted_tool():
    """As `use_tool`, but the way that Claude Code reaches pi's tools. With no model's turn, it is quicker."""
    hosts = {}

    async def use(project, tool, /, **arguments):
        if project not in hosts:
            hosts[project] = ToolHost(lambda _: None)
            await hosts[project].start(PiSetup(pi_command()), project, editing=False)
        (result,) = (await hosts[project].use(tool, arguments))["content"]
        return result["text"]

    yield use
    await asyncio.gather(*(tools.rpc.close() for tools in hosts.values()))


@pytest.fixture
def folder(tmp_path, use_tool):
    """A project that is no repo, with a secret beside it in `../outside`."""
    project = Project(tmp_path.resolve() / "project", use_tool)
    project.at("../outside").write({"private.txt": f"{SECRET}\n"})
    return project


@pytest.fixture
def repo(folder):
    folder.git("init", "--initial-branch=main")
    return folder
