import asyncio

from gateway.agents.agent import Request
from gateway.agents.pi.install import pi_command
from gateway.agents.pi.setup import PiSetup
from gateway.agents.pi.tools import ToolHost, ToolPermissions


class Editor:
    """Real pi's tools in edit mode, with a caller who approves everything."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder, self.proposals, self.events = folder, [], []
        # Called while the caller decides.
        self.meanwhile = lambda: None
        self._tools = ToolHost(lambda _: None)

    async def __aenter__(self):
        await self._tools.start(PiSetup(pi_command()), self.folder, editing=True)
        request = Request(1, "Change it.", asyncio.Event(), approve=self._approve)
        request.committed.set()
        self._tools.permissions = ToolPermissions(self._tools.rpc, request, self.events.append)
        return self

    async def __aexit__(self, *_):
        await self._tools.rpc.close()

    async def use(self, tool, **arguments):
        (result,) = (await self._tools.use(tool, arguments))["content"]
        return result["text"]

    async def edit(self, path, old, new):
        return await self.use("edit", path=path, edits=[{"oldText": old, "newText": new}])

    async def write(self, path, content):
        return await self.use("write", path=path, content=content)

    async def _approve(self, proposal):
        self.proposals.append(proposal)
        self.meanwhile()
        return True
