"""What the readers of both agents' events share. No I/O."""

import codecs
import os
import re
from collections.abc import Iterator

from gateway.agents.agent import AgentEvent, MessageEnded, Text, ToolUsed

_WHOLE_SENTENCES = re.compile(r".*[.!?\n]\s", re.DOTALL)
_MAX_SUBJECT_CHARS = 500


def well_formed(text: str) -> str:
    """JavaScript's strings can hold half an emoji, which UTF-8 and SQLite cannot."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def tool_used(name: str, arguments: object) -> ToolUsed:
    given = arguments if isinstance(arguments, dict) else {}
    subject = given.get("command") or given.get("pattern") or given.get("path") or ""
    return ToolUsed(well_formed(name), well_formed(str(subject)[:_MAX_SUBJECT_CHARS]))


class ReplyText:
    """A reply's text, with nothing said twice when a dropped stream starts its message again."""

    def __init__(self) -> None:
        self._message = ""
        # What the dropped stream had said.
        self._said = ""
        # An emoji can be split between two deltas.
        self._utf16 = codecs.getincrementaldecoder("utf-16-le")("replace")

    def add(self, delta: str) -> Iterator[AgentEvent]:
        delta = self._utf16.decode(delta.encode("utf-16-le", "surrogatepass"))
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

    def dropped(self) -> None:
        self._said, self._message = self._said or self._message, ""

    def ended(self) -> MessageEnded:
        self._said, self._message = "", ""
        return MessageEnded()
