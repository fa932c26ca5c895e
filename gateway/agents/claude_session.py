"""A chat's Claude Code session, which that program keeps among the user's own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway.agents.failures import not_forked
from gateway.agents.homes import claude_home
from gateway.agents.session_files import summarize

# An empty file in the chat's own folder, named after each session that the chat has had.
_TRACE = ".claude-session"


@dataclass(frozen=True)
class ClaudeSession:
    project: Path
    folder: Path
    id: str
    fork_of: Path | None

    def file(self) -> Path | None:
        return _file_of(self.id)

    def options(self) -> dict[str, Any]:
        """How the SDK is to open it. It blocks. Raises SpokenError."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / f"{self.id}{_TRACE}").touch()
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


def delete_sessions(folder: Path) -> None:
    """Those of the chat with this folder, but for any that the user has gone on with in a terminal."""
    for trace in folder.glob(f"*{_TRACE}"):
        if (file := _file_of(trace.stem)) and not summarize("claude", str(file), file.stat().st_size, False):
            file.unlink()


def _file_of(session_id: str) -> Path | None:
    return next(claude_home().glob(f"projects/*/{session_id}.jsonl"), None)
