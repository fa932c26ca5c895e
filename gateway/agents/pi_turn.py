"""Reads pi's events for one run (pi's docs/json.md). No I/O."""

from collections.abc import Iterator

from gateway.agents.agent import AgentEvent
from gateway.agents.failures import COMPACTING, RETRYING
from gateway.agents.pi_rpc import Record
from gateway.agents.reading import ReplyText, tool_used, well_formed


class PiTurn:
    def __init__(self) -> None:
        self.settled = False
        self.error: str | None = None
        # Tools and compactions under way. They may take any time without a word.
        self.jobs = 0
        self.reasoning = False
        self._text = ReplyText()

    def read(self, event: Record) -> Iterator[AgentEvent]:
        update = event.get("assistantMessageEvent", {})
        self.reasoning = update.get("type") in ("thinking_start", "thinking_delta")
        match event:
            case {"type": "message_update"} if update["type"] == "text_delta":
                yield from self._text.add(update["delta"])
            case {"type": "message_end", "message": {"role": "assistant", "stopReason": "error"} as message}:
                self.error = well_formed(message.get("errorMessage") or "No reason was given.")
                self._text.dropped()
            case {"type": "message_end", "message": {"role": "assistant"}}:
                self.error = None
                yield self._text.ended()
            case {"type": "tool_execution_start", "toolName": name}:
                self.jobs += 1
                yield tool_used(name, event.get("args"))
            case {"type": "compaction_start"}:
                self.jobs += 1
                yield COMPACTING
            case {"type": "tool_execution_end" | "compaction_end"}:
                self.jobs -= 1
            case {"type": "auto_retry_start", "attempt": 1}:
                yield RETRYING
            case {"type": "agent_settled"}:
                self.settled = True
