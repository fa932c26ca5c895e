"""Reads pi's events for one run (pi's docs/json.md). No I/O."""

from collections.abc import Iterator

from gateway.agents.agent import AgentEvent
from gateway.agents.failures import COMPACTING, provider_failure
from gateway.agents.pi.rpc import Record
from gateway.agents.stream import TurnReader, well_formed


class PiTurn(TurnReader):
    def __init__(self) -> None:
        super().__init__()
        self.reasoning = False
        self._steering_waits = False

    def read(self, event: Record) -> Iterator[AgentEvent]:
        update = event.get("assistantMessageEvent", {})
        self.reasoning = update.get("type") in ("thinking_start", "thinking_delta")
        match event:
            case {"type": "message_update"} if update["type"] == "text_delta":
                yield from self._text.add(update["delta"])
            case {"type": "message_end", "message": {"role": "assistant"} as message}:
                yield from self._stopped(message)
            case {"type": "message_end", "message": {"role": "user"}}:
                yield from self._steered()
            case {"type": "queue_update", "steering": words}:
                self._steering_waits = bool(words)
            case {"type": "tool_execution_start", "toolCallId": key, "toolName": name}:
                yield from self._tool_started(key, name, event.get("args"))
            case {"type": "tool_execution_end", "toolCallId": key, "result": result}:
                self._tool_ended(key, result.get("content"))
            # A stop would discard the words that wait.
            case {"type": "turn_end", "toolResults": [_, *_]} if not self._steering_waits:
                yield from self._stop_a_runaway()
            case {"type": "compaction_start"}:
                self._compacting = True
                yield COMPACTING
            case {"type": "compaction_end"}:
                self._compacting = False
            case {"type": "auto_retry_start"}:
                yield from self._retry()
            case {"type": "agent_settled"}:
                self.settled = self.over = True
                yield from self._conclude()

    def _stopped(self, message: Record) -> Iterator[AgentEvent]:
        self.failure = None
        reason, providers_reason = message["stopReason"], message.get("rawStopReason", "")
        # pi does not know Anthropic's reason for an answer that reached the end of the context window.
        if reason == "length" or providers_reason == "model_context_window_exceeded":
            runs_a_tool = reason == "length" and any(
                part["type"] == "toolCall" for part in message["content"]
            )
            yield from self._message_cut(runs_a_tool)
        elif reason == "error":
            detail = well_formed(message.get("errorMessage") or "No reason was given.")
            self.failure = provider_failure(detail, providers_reason)
            yield from self._text.break_off()
        else:
            yield from self._message_ended()
