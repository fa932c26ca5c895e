"""The extension's tools, run for another agent by a pi that asks no model."""

import itertools
import json
from collections.abc import Callable
from pathlib import Path

from gateway.agents.dialogs import ToolPermissions
from gateway.agents.pi.rpc import PiRpc, Record, RpcError
from gateway.agents.pi.setup import PiSetup


class ToolHost:
    rpc: PiRpc

    def __init__(self, on_exit: Callable[[str], None]) -> None:
        # Those of the running turn. Between turns, nothing that a tool asks is allowed.
        self.dialogs: ToolPermissions | None = None
        self._on_exit = on_exit
        self._ids = itertools.count()
        self._answers: dict[str, Record] = {}

    async def start(self, setup: PiSetup, project: Path, editing: bool) -> None:
        self.rpc = await setup.spawn(project, editing, ["--no-session"], self._receive)

    async def offer(self) -> Record:
        """The `tools` with their schemas, and the project's `instructions`."""
        return await self._ask("offer")

    async def use(self, name: str, arguments: Record) -> Record:
        return await self._ask("use", name=name, arguments=arguments)

    async def stop(self) -> None:
        await self._ask("stop")

    async def _ask(self, what: str, **fields: object) -> Record:
        key = str(next(self._ids))
        self._answers[key] = {}
        try:
            # pi replies when the command has finished, so after its answer.
            await self.rpc.command("prompt", message=f"/orderwire-{what} {json.dumps({'id': key, **fields})}")
        finally:
            answer = self._answers.pop(key)
        if not answer:
            raise RpcError("pi did not load Orderwire's extension.")
        return answer

    def _receive(self, event: Record) -> None:
        match event:
            case {"type": "exit", "report": report}:
                self._on_exit(report)
            case {"type": "extension_ui_request", "method": "notify", "message": message}:
                answer = json.loads(message)
                self._answers.get(answer["id"], {}).update(answer)
            case _ if self.dialogs:
                self.dialogs.take(event)
