from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gateway.replay.outcome import Outcome


@dataclass(frozen=True)
class Result:
    """How one file fared."""

    file: Path
    about: str = ""
    # None where the file could not be played. `failures` then holds the reason.
    outcome: Outcome | None = None
    failures: list[str] = field(default_factory=list)
    took_s: float = 0

    @property
    def verdict(self) -> str:
        return "error" if not self.outcome else "failed" if self.failures else "passed"


def tally(results: Sequence[Result]) -> str:
    counts = Counter(result.verdict for result in results)
    return ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
