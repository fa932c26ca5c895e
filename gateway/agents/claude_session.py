"""A chat's Claude Code session, which that program keeps among the user's own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway.agents.failures import not_forked
from gateway.agents.homes import claude_home


@dataclass(frozen=True)
class ClaudeSession:
    project: Path
    id: str
    fork_of: Path | None

    def file(self) -> Path | None:
        return next(claude_home().glob(f"projects/*/{self.id}.jsonl"), None)

    def options(self) -> dict[str, Any]:
        """How the SDK is to open it. It blocks. Raises SpokenError."""
        if file := self.file():
            with file.open("rb") as lines:
                if any(b'"type":"user"' in line for line in lines):
                    return {"resume": self.id}
            # With no message in it, Claude Code would neither resume it nor start anew under its id.
            file.unlink()
        if not self.fork_of:
            return {"session_id": self.id}
        if not self.fork_of.is_file():
            raise not_forked(self.fork_of, "it is gone")
        return {"resume": str(self.fork_of), "fork_session": True, "session_id": self.id}
