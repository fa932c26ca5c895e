"""How long a silence must last before this caller's turn counts as over."""

from gateway.floor.timing import Timing
from gateway.language.en.syntax import Kind


class Patience:
    def __init__(self, timing: Timing, factor: float) -> None:
        self._timing, self._factor = timing, factor
        self._learnt_ms = 0

    def wait_ms(self, kind: Kind) -> int:
        """Until a reply may start."""
        usual_ms = {
            Kind.REQUEST: self._timing.request_wait_ms,
            Kind.STATEMENT: self._timing.statement_wait_ms,
            Kind.UNFINISHED: self._timing.unfinished_wait_ms,
        }[kind]
        return round(usual_ms * self._factor) + self._learnt_ms

    def window_ms(self, kind: Kind) -> int:
        """Until later speech is a new turn."""
        return max(self.wait_ms(kind), round(self._timing.reopen_ms * max(1, self._factor)))

    def turn_reopened(self) -> None:
        self._learnt_ms = min(self._learnt_ms + self._timing.reopened_step_ms, self._timing.most_learnt_ms)

    def turn_held(self) -> None:
        self._learnt_ms = max(self._learnt_ms - self._timing.held_step_ms, 0)
