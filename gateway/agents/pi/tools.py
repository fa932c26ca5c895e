"""The gateway's side of the extension's tools, which run in a pi process whichever agent calls them."""

import asyncio
import itertools
import json
import logging
from collections.abc import Callable
from pathlib import Path

from gateway.agents.agent import AgentEvent, NoteSaved, Proposal, Request, WriteFailed
from gateway.agents.pi.rpc import PiRpc, Record, RpcError
from gateway.agents.pi.setup import PiSetup

log = logging.getLogger(__name__)


class ToolPermissions:
    """For one turn, answers the dialog that a tool opens before a change, and passes on how the change went.

    A dialog that is never answered allows nothing.
    """

    def __init__(self, rpc: PiRpc, request: Request, emit: Callable[[AgentEvent], None]) -> None:
        self._rpc, self._request, self._emit = rpc, request, emit
        self._answering: list[asyncio.Task[None]] = []
        self._one_at_a_time = asyncio.Lock()

    def handle(self, event: Record) -> None:
        match event:
            case {"type": "extension_ui_request", "method": "input"}:
                self._answering.append(asyncio.create_task(self._answer(event)))
            case {"statusKey": "orderwire:note-saved", "statusText": path}:
                self._emit(NoteSaved(path))
            case {"statusKey": "orderwire:note-failed", "statusText": cause}:
                self._emit(WriteFailed("note", cause))
            case {"statusKey": "orderwire:change-failed", "statusText": cause}:
                self._emit(WriteFailed("change", cause))

    def cancel(self) -> None:
        for task in self._answering:
            task.cancel()

    async def _answer(self, dialog: Record) -> None:
        await self._request.committed.wait()
        if dialog["title"] == "orderwire:save-path":
            value = self._request.save_path
        else:
            value = "approved" if await self._approved(dialog["placeholder"]) else "refused"
        self._rpc.send({"type": "extension_ui_response", "id": dialog["id"], "value": value})

    async def _approved(self, proposed: str) -> bool:
        if not self._request.approve:
            return False
        try:
            fields = json.loads(proposed)
            proposal = Proposal(**fields | {"path": Path(fields["path"]) if "path" in fields else None})
            async with self._one_at_a_time:
                return await self._request.approve(proposal) is True
        except Exception:
            log.exception("An approval hit a fault, and counts as refused")
            return False


class ToolHost:
    """A pi process that asks no model, and only runs the tools for another agent."""

    rpc: PiRpc

    def __init__(self, on_exit: Callable[[str], None]) -> None:
        # Those of the running turn. Between turns, nothing that a tool asks is allowed.
        self.permissions: ToolPermissions | None = None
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
            case _ if self.permissions:
                self.permissions.handle(event)
