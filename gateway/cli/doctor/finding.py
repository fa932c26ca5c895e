from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    OK = "ok"
    # Calls work, but something is missing or could be better.
    NOTE = "note"
    FAIL = "FAIL"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    subject: str
    # What was seen and, unless all is well, what to do.
    text: str

    @property
    def ok(self) -> bool:
        return self.verdict is not Verdict.FAIL

    def __str__(self) -> str:
        """One line. A provider's or a registrar's words must not steer the terminal."""
        text = "".join(character if character.isprintable() else " " for character in self.text)
        return f"{self.verdict:<5} {self.subject:<13} {' '.join(text.split())}"
