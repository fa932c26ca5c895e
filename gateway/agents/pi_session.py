"""The file of a chat's pi session (pi's docs/session-format.md)."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from gateway.agents.failures import not_forked

# Another chat's turn numbers mean nothing here. Left as they are, they would be rolled back as drafts.
_MARK, _SPENT_MARK = b'"customType":"orderwire-turn"', b'"customType":"orderwire-forked-turn"'


@dataclass(frozen=True)
class PiSession:
    project: Path
    folder: Path
    id: str
    fork_of: Path | None

    def file(self) -> Path | None:
        return next(self.folder.absolute().glob(f"*_{self.id}.jsonl"), None)

    def prepare(self) -> Path | None:
        """The file to open, or None for a session with nothing in it yet. It blocks. Raises SpokenError."""
        if self.fork_of and not self.file():
            try:
                self._copy(self.fork_of)
            except (OSError, ValueError) as error:
                raise not_forked(self.fork_of, error) from error
        return self.file()

    def _copy(self, original: Path) -> None:
        """pi's own `--fork` would add a line feed to an original that is in the middle of a write."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        now = datetime.now(UTC)
        partial = self.folder / f"{now:%Y-%m-%dT%H-%M-%S-%f}Z_{self.id}.partial"
        with original.open("rb") as lines:
            header = json.loads(lines.readline())
            if not isinstance(header, dict) or header.get("type") != "session":
                raise ValueError("it is not a pi session")
            header |= {"id": self.id, "cwd": str(self.project.resolve()), "parentSession": str(original)}
            try:
                with partial.open("xb") as copy:
                    copy.write(json.dumps(header).encode() + b"\n")
                    copy.writelines(line.replace(_MARK, _SPENT_MARK) for line in lines)
                partial.rename(partial.with_suffix(".jsonl"))
            finally:
                partial.unlink(missing_ok=True)
