import asyncio

import pytest

from gateway.agents.claude.tool_host import ToolHost
from gateway.agents.pi.agent import PiSetup
from gateway.agents.pi.install import pi_command
from tests.tools.project import SECRET, Project


@pytest.fixture
async def use_lent_tool():
    """As `use_tool`, but the way that Claude Code reaches pi's tools. With no model's turn, it is quicker."""
    lent = {}

    async def use(project, tool, /, **arguments):
        if project not in lent:
            lent[project] = ToolHost(lambda _: None)
            await lent[project].start(PiSetup(pi_command()), project, editing=False)
        (result,) = (await lent[project].use(tool, arguments))["content"]
        return result["text"]

    yield use
    await asyncio.gather(*(tools.rpc.close() for tools in lent.values()))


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
