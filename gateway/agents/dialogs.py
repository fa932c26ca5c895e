"""Answers what both agents' tools ask before they change anything, and passes on what they report after."""

import asyncio
import json
import logging
from collections.abc import Callable
from pathlib import Path

from gateway.agents.agent import AgentEvent, NoteSaved, Proposal, Request, WriteFailed
from gateway.agents.pi.rpc import PiRpc, Record

log = logging.getLogger(__name__)


class ToolPermissions:
    """For one turn. A dialog that is never answered allows nothing."""

    def __init__(self, rpc: PiRpc, request: Request, emit: Callable[[AgentEvent], None]) -> None:
        self._rpc, self._request, self._emit = rpc, request, emit
        self._open: set[asyncio.Task[None]] = set()
        self._one_at_a_time = asyncio.Lock()

    def take(self, event: Record) -> None:
        match event:
            case {"type": "extension_ui_request", "method": "input"}:
                task = asyncio.create_task(self._answer(event))
                self._open.add(task)
                task.add_done_callback(self._open.discard)
            case {"statusKey": "orderwire:note-saved", "statusText": path}:
                self._emit(NoteSaved(path))
            case {"statusKey": "orderwire:note-failed", "statusText": cause}:
                self._emit(WriteFailed("note", cause))
            case {"statusKey": "orderwire:change-failed", "statusText": cause}:
                self._emit(WriteFailed("change", cause))

    def cancel(self) -> None:
        for task in self._open:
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
