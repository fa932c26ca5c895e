"""Reads Claude Code's messages for one turn. No I/O."""

import uuid
from collections.abc import Iterator

import claude_agent_sdk as sdk

from gateway.agents.agent import AgentEvent
from gateway.agents.claude_process import SERVER
from gateway.agents.failures import COMPACTING, RETRYING
from gateway.agents.pi_rpc import Record
from gateway.agents.reading import ReplyText, tool_used, well_formed


class ClaudeTurn:
    def __init__(self) -> None:
        self.settled = False
        self.error: str | None = None
        self.reasoning = False
        # What we have sent and it has not yet taken up. Steering that comes late gets a result of its own.
        self.queued: set[str] = set()
        self._tools: set[str] = set()
        self._compacting = False
        self._text = ReplyText()

    @property
    def busy(self) -> bool:
        return bool(self._tools) or self._compacting

    def new_message(self) -> str:
        self.queued.add(key := str(uuid.uuid4()))
        return key

    def read(self, message: sdk.Message) -> Iterator[AgentEvent]:
        match message:
            case sdk.StreamEvent(event=event):
                yield from self._stream(event)
            case sdk.AssistantMessage(content=blocks):
                for block in blocks:
                    if isinstance(block, sdk.ToolUseBlock):
                        self._tools.add(block.id)
                        yield self._text.ended()
                        yield tool_used(block.name.removeprefix(f"mcp__{SERVER}__"), block.input)
            case sdk.UserMessage(content=content, uuid=key):
                self.queued -= {key}
                self._tools -= {part.tool_use_id for part in content if isinstance(part, sdk.ToolResultBlock)}
            case sdk.SystemMessage(subtype="api_retry", data=retry):
                self._text.dropped()
                # A refused sign-in is tried again too, but that is no stumble.
                if retry.get("attempt") == 1 and retry.get("error_status") not in (401, 403):
                    yield RETRYING
            case sdk.SystemMessage(subtype="status", data=status):
                was_compacting, self._compacting = self._compacting, status.get("status") == "compacting"
                if self._compacting and not was_compacting:
                    yield COMPACTING
            case sdk.ResultMessage():
                self.queued -= set(message.user_message_uuids or [])
                self.settled = not self.queued
                causes = [message.api_error_status, message.result, *(message.errors or [])]
                detail = well_formed(" ".join(str(cause) for cause in causes if cause))
                self.error = detail or message.subtype if message.is_error else None

    def _stream(self, event: Record) -> Iterator[AgentEvent]:
        match event:
            case {"type": "content_block_start", "content_block": {"type": kind}}:
                self.reasoning = kind in ("thinking", "redacted_thinking")
            case {"type": "content_block_delta", "delta": {"type": "text_delta", "text": delta}}:
                yield from self._text.add(delta)
            # A dropped stream gets a `message_stop` too, but not this.
            case {"type": "message_delta"}:
                self.reasoning = False
                yield self._text.ended()
