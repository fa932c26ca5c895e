"""Reads Claude Code's messages for one turn. No I/O."""

import time
import uuid
from collections.abc import Iterator

import claude_agent_sdk as sdk

from gateway.agents.agent import AgentEvent
from gateway.agents.claude.process import SERVER
from gateway.agents.failures import COMPACTING, CUT_SHORT, provider_failure
from gateway.agents.pi.rpc import Record
from gateway.agents.stream import TurnReader, well_formed

# Claude Code reports an error as a message of this model's.
_NO_MODEL = "<synthetic>"
_CUTS = ("max_tokens", "model_context_window_exceeded")


class ClaudeTurn(TurnReader):
    def __init__(self, resets_at: int | None) -> None:
        super().__init__()
        self.reasoning = False
        # What we have sent and it has not yet taken up. Steering that comes late gets a result of its own.
        self.queued: set[str] = set()
        # When the usage limit that has been reached resets. Claude Code tells only of a change.
        self.resets_at = resets_at
        self._streaming = False
        self._streamed_id = ""
        self._calls_a_tool = False

    def new_message(self) -> str:
        self.queued.add(key := str(uuid.uuid4()))
        return key

    def read(self, message: sdk.Message) -> Iterator[AgentEvent]:
        match message:
            case sdk.StreamEvent(event=event):
                yield from self._stream(event)
            case sdk.AssistantMessage() if message.model != _NO_MODEL:
                yield from self._blocks(message)
            case sdk.UserMessage(uuid=key) if key in self.queued:
                self.queued -= {key}
                yield from self._steered()
            case sdk.UserMessage(content=content):
                results = [part for part in content if isinstance(part, sdk.ToolResultBlock)]
                for result in results:
                    self._tool_ended(result.tool_use_id, result.content)
                # Claude Code itself asks for the rest of a message that broke off after a whole block.
                if not results:
                    self._text.expect_the_rest()
            case sdk.RateLimitEvent(rate_limit_info=limit):
                self.resets_at = limit.resets_at if limit.status == "rejected" else None
            # A refused sign-in is tried again too, but that is no stumble.
            case sdk.SystemMessage(subtype="api_retry") if message.data.get("error_status") not in (401, 403):
                yield from self._retry()
            case sdk.SystemMessage(subtype="status", data=status):
                was_compacting, self._compacting = self._compacting, status.get("status") == "compacting"
                if self._compacting and not was_compacting:
                    yield COMPACTING
            case sdk.ResultMessage():
                yield from self._result(message)
        # A stop would discard the words that wait.
        if self._calls_a_tool and not (self._streaming or self.queued):
            yield from self._stop_a_runaway()

    def _stream(self, event: Record) -> Iterator[AgentEvent]:
        match event:
            case {"type": "message_start", "message": {"id": key}}:
                self._streaming, self._streamed_id, self._calls_a_tool = True, key, False
            case {"type": "content_block_start", "content_block": {"type": kind}}:
                self.reasoning = kind in ("thinking", "redacted_thinking")
            case {"type": "content_block_delta", "delta": {"type": "text_delta", "text": delta}}:
                yield from self._text.add(delta)
            case {"type": "message_delta", "delta": {"stop_reason": reason}}:
                self._streaming = self.reasoning = False
                yield from self._stopped(reason)
            # A dropped stream gets this too, but no `message_delta`.
            case {"type": "message_stop"} if self._streaming:
                self._streaming = self.reasoning = False
                yield from self._text.break_off()
                yield from self._retry()

    def _blocks(self, message: sdk.AssistantMessage) -> Iterator[AgentEvent]:
        for block in message.content:
            if isinstance(block, sdk.ToolUseBlock):
                self._calls_a_tool = True
                name = block.name.removeprefix(f"mcp__{SERVER}__")
                yield from self._tool_started(block.id, name, block.input)
            # When a stream reports an error, Claude Code asks again without one.
            elif isinstance(block, sdk.TextBlock) and message.message_id != self._streamed_id:
                self._calls_a_tool = False
                yield from self._text.add(block.text)
                yield from self._stopped(message.stop_reason)

    def _stopped(self, reason: str | None) -> Iterator[AgentEvent]:
        if reason in _CUTS:
            yield from self._message_cut(self._calls_a_tool)
        elif reason == "refusal":
            yield from self._text.break_off()
        else:
            yield from self._message_ended()

    def _result(self, result: sdk.ResultMessage) -> Iterator[AgentEvent]:
        self.queued -= set(result.user_message_uuids or [])
        self.settled = self.over = not self.queued
        self.failure = None
        # It counts an answer as an error when it has asked for the rest in vain.
        if result.is_error and (self._ending != CUT_SHORT or result.api_error_status):
            causes = [result.api_error_status, result.result, *(result.errors or [])]
            detail = well_formed(" ".join(str(cause) for cause in causes if cause)) or result.subtype
            wait_s = self.resets_at - time.time() if self.resets_at else None
            self.failure = provider_failure(detail, result.stop_reason or "", wait_s)
        if self.over:
            yield from self._conclude()
