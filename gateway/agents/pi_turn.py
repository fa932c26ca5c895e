"""Reads pi's events for one turn (pi's docs/json.md). No I/O."""

import codecs
import os
import re
from collections.abc import Iterator

from gateway.agents.agent import AgentEvent, MessageEnded, Notice, Text, ToolUsed
from gateway.agents.pi_rpc import Record
from gateway.errors import SpokenError

_PROVIDER_FAILURES = [
    (r"\b40[13]\b|api.?key|unauthori[sz]ed", "The model provider did not accept the sign-in."),
    (r"\b402\b|quota|credit|billing", "The account with the model provider has run out of credit."),
    (r"\b429\b|rate.?limit", "The model provider says there are too many requests, so try again shortly."),
    (r"\b5\d\d\b|overloaded", "The model provider is having trouble, so try again shortly."),
    (r"connection|fetch failed|terminated|timed? ?out", "I could not reach the model provider."),
]
_WHOLE_SENTENCES = re.compile(r".*[.!?\n]\s", re.DOTALL)


def provider_failure(detail: str) -> SpokenError:
    known = (sentence for sign, sentence in _PROVIDER_FAILURES if re.search(sign, detail, re.IGNORECASE))
    return SpokenError(next(known, "The model could not answer that."), detail)


class PiTurn:
    def __init__(self) -> None:
        self.settled = False
        self.error: str | None = None
        # Tools and compactions under way. They may take any time without a word.
        self.jobs = 0
        self._message = ""
        # What a dropped stream had said. pi's retry starts the message again.
        self._said = ""
        self._utf16 = codecs.getincrementaldecoder("utf-16-le")("replace")

    def read(self, event: Record) -> Iterator[AgentEvent]:
        match event:
            case {"type": "message_update", "assistantMessageEvent": {"type": "text_delta", "delta": delta}}:
                yield from self._text(self._whole_characters(delta))
            case {"type": "message_end", "message": {"role": "assistant", "stopReason": "error"} as message}:
                self.error = self._whole_characters(message.get("errorMessage") or "No reason was given.")
                self._said, self._message = self._said or self._message, ""
            case {"type": "message_end", "message": {"role": "assistant"}}:
                self.error, self._said, self._message = None, "", ""
                yield MessageEnded()
            case {"type": "tool_execution_start", "toolName": name}:
                self.jobs += 1
                yield ToolUsed(name)
            case {"type": "compaction_start"}:
                self.jobs += 1
                yield Notice("I'm condensing our conversation, which takes a moment.")
            case {"type": "tool_execution_end" | "compaction_end"}:
                self.jobs -= 1
            case {"type": "auto_retry_start", "attempt": 1}:
                yield Notice("The model provider stumbled, so I'm trying again.")
            case {"type": "agent_settled"}:
                self.settled = True

    def _whole_characters(self, text: str) -> str:
        """JavaScript's strings can end in half an emoji, which UTF-8 and SQLite cannot hold."""
        return self._utf16.decode(text.encode("utf-16-le", "surrogatepass"))

    def _text(self, delta: str) -> Iterator[AgentEvent]:
        self._message += delta
        if not self._said:
            yield Text(delta)
        elif not self._said.startswith(self._message):
            said, self._said = self._said, ""
            shared = os.path.commonprefix([said, self._message])  # noqa: RUF071
            if shared != said:
                # The retry took another course: go on from the first sentence that differs.
                whole = _WHOLE_SENTENCES.match(shared)
                shared = whole[0] if whole else ""
                yield MessageEnded()
            yield Text(self._message.removeprefix(shared))
