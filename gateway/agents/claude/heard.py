"""Tells Claude Code what the caller heard. Its context cannot be rewritten, so it is sent a note."""

import json

from gateway.agents.agent import Request

_REMEMBERED_TURNS = 16
_QUOTED_CHARS = 80


class Heard:
    def __init__(self) -> None:
        self._questions: dict[int, str] = {}
        self._told: dict[int, str | None] = {}

    def notes(self, request: Request) -> list[str]:
        """What it has not been told yet. Call it once for each turn."""
        notes = []
        for turn, heard in sorted(request.heard.items()):
            if self._told.get(turn) == heard or not (turn in self._questions or turn == request.after_turn):
                continue
            reply = f"your reply to {self._questions[turn]}" if turn in self._questions else "your last reply"
            part = f"only this much of {reply}: {_quoted(heard)}" if heard else f"none of {reply}"
            part = f"all of {reply} after all" if heard is None else part
            notes.append(f"<system-reminder>The caller heard {part}</system-reminder>")
        self._told = dict(request.heard)
        self._questions[request.turn] = _quoted(request.text[:_QUOTED_CHARS])
        self._questions = dict(list(self._questions.items())[-_REMEMBERED_TURNS:])
        return notes


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
