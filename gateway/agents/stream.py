"""What a turn's events mean, whichever agent they come from. No I/O."""

from collections.abc import Iterator

from gateway.agents.agent import AgentEvent, MessageEnded, Text, ToolUsed
from gateway.agents.failures import CUT_SHORT, NO_ANSWER, RETRYING, looped
from gateway.agents.reply_text import ReplyText
from gateway.agents.steps import GO_ON, Steps
from gateway.language.errors import SpokenError

_MAX_SUBJECT_CHARS = 500
# An agent lets the model try again for ever after a tool call that the token limit cut, at the full price.
_MAX_CUT_CALLS = 3


def well_formed(text: str) -> str:
    """JavaScript's strings can hold half an emoji, which UTF-8 and SQLite cannot."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def tool_used(name: str, arguments: object) -> ToolUsed:
    given = arguments if isinstance(arguments, dict) else {}
    subject = given.get("command") or given.get("pattern") or given.get("path") or ""
    return ToolUsed(well_formed(name), well_formed(str(subject)[:_MAX_SUBJECT_CHARS]))


class TurnReader:
    """Each agent's reader calls these as it comes upon them in its own events."""

    def __init__(self) -> None:
        # The agent has come to rest by itself.
        self.settled = False
        # The turn ends here, and the agent must be stopped unless it has settled.
        self.over = False
        self.failure: SpokenError | None = None
        self._text = ReplyText()
        self._steps = Steps()
        # The name and arguments of each tool under way, by the call's id.
        self._tools: dict[str, tuple[str, object]] = {}
        self._compacting = False
        self._cut_calls = 0
        self._retrying = False
        # What the reply needs at its end, if no more comes.
        self._ending: str | None = NO_ANSWER

    @property
    def busy(self) -> bool:
        """Tools and compactions may take any time without a word."""
        return bool(self._tools) or self._compacting

    def _message_ended(self) -> Iterator[AgentEvent]:
        self._ending = None if self._text.has_words else NO_ANSWER
        self._retrying, self._cut_calls = False, 0
        yield from self._text.end()

    def _message_cut(self, in_a_call: bool) -> Iterator[AgentEvent]:
        """By the token limit or the end of the context window, and perhaps in a call of a tool."""
        # After a call the model goes on, and the cut is no loss.
        self._ending = NO_ANSWER if in_a_call else CUT_SHORT
        self._cut_calls += in_a_call
        yield from self._text.break_off()

    def _retry(self) -> Iterator[AgentEvent]:
        if not self._retrying:
            self._retrying = True
            yield RETRYING

    def _tool_started(self, key: str, name: str, arguments: object) -> Iterator[AgentEvent]:
        self._tools[key] = (name, arguments)
        self._ending = NO_ANSWER
        yield from self._text.end()
        yield tool_used(name, arguments)

    def _tool_ended(self, key: str, result: object) -> None:
        if call := self._tools.pop(key, None):
            self._steps.add(*call, result)

    def _steered(self) -> Iterator[AgentEvent]:
        """The model turns to the caller's new words, for which earlier steps may be needed again."""
        if self._ending == CUT_SHORT:
            yield from self._conclude()
        self._steps = Steps()

    def _stop_a_runaway(self) -> Iterator[AgentEvent]:
        """Never while a tool runs, which could leave a change half made."""
        if self._tools or self.over:
            return
        if self._cut_calls >= _MAX_CUT_CALLS:
            self._ending = CUT_SHORT
        elif self._steps.looping:
            self.failure = looped()
        elif self._steps.too_many:
            self._ending = GO_ON
        else:
            return
        self.over = True
        yield from self._conclude()

    def _conclude(self) -> Iterator[AgentEvent]:
        """Ends the text. A failure has a sentence of its own, which the chat adds."""
        yield from self._text.end()
        if self._ending and not self.failure:
            yield Text(self._ending)
            yield MessageEnded()
        self._ending = NO_ANSWER
