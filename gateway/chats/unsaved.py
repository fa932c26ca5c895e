"""What a restart must know of a turn while its row in the database is behind. It is kept in plain files."""

import contextlib
from pathlib import Path
from typing import BinaryIO


class Unsaved:
    """`ID.reply` has a running turn's text so far: an append costs far less than a row for each word.

    `ID.ended` says that the turn is over, so it must not run at a restart. It is empty, and so can be made
    on a full disk.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self._folder = folder
        # The turns that have a file here.
        self.turns = {int(file.stem) for file in folder.iterdir() if file.stem.isdecimal()}
        self._replies: dict[int, BinaryIO] = {}

    def append(self, turn: int, delta: str) -> None:
        """After one write has failed, no more is kept, since the text would have a hole."""
        data, reply = delta.encode(), self._replies.get(turn)
        if turn not in self.turns:
            self.turns.add(turn)
            with contextlib.suppress(OSError):
                reply = self._replies[turn] = self._file(turn, "reply").open("wb", buffering=0)
        with contextlib.suppress(OSError):
            if not reply or reply.write(data) == len(data):
                return
        self._stop_writing(turn)

    def mark_ended(self, turn: int) -> None:
        self.turns.add(turn)
        with contextlib.suppress(OSError):
            self._file(turn, "ended").touch()

    def reply(self, turn: int) -> str:
        file = self._file(turn, "reply")
        return file.read_bytes().decode(errors="ignore") if file.exists() else ""

    def has_ended(self, turn: int) -> bool:
        return self._file(turn, "ended").exists()

    def remove(self, turn: int) -> None:
        if turn in self.turns:
            self.turns.remove(turn)
            self._stop_writing(turn)
            with contextlib.suppress(OSError):
                for kind in ("reply", "ended"):
                    self._file(turn, kind).unlink(missing_ok=True)

    def close(self) -> None:
        for turn in list(self._replies):
            self._stop_writing(turn)

    def _stop_writing(self, turn: int) -> None:
        if reply := self._replies.pop(turn, None):
            reply.close()

    def _file(self, turn: int, kind: str) -> Path:
        return self._folder / f"{turn}.{kind}"
