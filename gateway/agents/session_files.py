"""Reads what a list needs from the two ends of a session file, whatever its size or state."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from gateway.agents.agent import AgentKind

# Claude Code keeps the sessions of our chats among the user's own, under this name.
CALL_TITLE = "Orderwire call"

_HEAD_BYTES = (2**13, 2**15, 2**17, 2**21)
_TAIL_BYTES = 2**16
_REPLY_SEARCH_BYTES = (2**18, 2**24)
_MAX_TITLE_CHARS = 120


def _field(name: str) -> re.Pattern[bytes]:
    """Quotes inside a JSON string are escaped, so no text in a message can match."""
    return re.compile(rb'%b": ?"((?:[^"\\\n]{1,64}+|\\u....|\\[^u\n]){0,256}+)' % name.encode())


_DECODER = json.JSONDecoder(strict=False)
_CWD = _field('"cwd')
_ID = _field('"id')
_ENTRYPOINT = _field('"entrypoint')
_NAMES = {
    "pi": [(b'"session_info"', _field('"name'))],
    "claude": [(b'"customTitle"', _field('"customTitle')), (b'"aiTitle"', _field('"aiTitle'))],
}
_USER_LINE = re.compile(rb'"role": ?"user"[^\n]*')
_USER_TEXT = _field('"(?:content|text)')
# What the programs put in the user's mouth: command output, reminders and notices.
_NOT_TYPED = re.compile(r"<[a-z_-]+>|\[Request interrupted|Caveat: |This session is being continued")
_ANSWERED = re.compile(rb'"stop_?[rR]eason": ?"(?!tool)|\[Request interrupted|<local-command-stdout>')


@dataclass(frozen=True)
class Summary:
    id: str
    folder: Path
    title: str
    # Its last message is not the end of an answer.
    mid_turn: bool


def summarize(agent: AgentKind, path: Path, size: int, may_be_running: bool) -> Summary | None:
    """None for a file that is no session of the user's, is empty, or is too damaged to tell."""
    try:
        with path.open("rb", buffering=0) as file:
            head, question = _read_head(file)
            file.seek(max(0, size - _TAIL_BYTES))
            tail = head if len(head) >= size else file.read(_TAIL_BYTES)
    except OSError:
        return None
    ends = (tail,) if len(tail) >= size else (tail, head)
    name = next(filter(None, (_last(end, *kind) for kind in _NAMES[agent] for end in ends)), "")
    if name == CALL_TITLE:
        if _last(tail, b'"entrypoint"', _ENTRYPOINT) in ("sdk-py", ""):
            return None
        name = ""
    folder = _string(_CWD.search(head) or _CWD.search(tail))
    session_id = _string(_ID.search(head.partition(b"\n")[0])) if agent == "pi" else path.stem
    title = _printable(name or question)
    if not (
        title and folder.startswith("/") and folder.isprintable() and re.fullmatch(r"\w[\w.-]*", session_id)
    ):
        return None
    return Summary(session_id, Path(folder), title, may_be_running and _in_mid_turn(tail))


def _in_mid_turn(tail: bytes) -> bool:
    last_message = max(tail.rfind(b'"role":"%b"' % role) for role in (b"user", b"assistant", b"toolResult"))
    return not _ANSWERED.search(tail, max(0, last_message))


def _printable(text: str) -> str:
    """One line, with nothing that a terminal would obey."""
    line = " ".join(text[: 2 * _MAX_TITLE_CHARS].split())
    if not line.isprintable():
        line = " ".join("".join(char if char.isprintable() else " " for char in line).split())
    return line[:_MAX_TITLE_CHARS]


def last_reply_in(path: Path) -> str:
    """The agent's last words, or nothing."""
    for entry in _assistant_entries(path):
        match entry:
            case {"isSidechain": True} | {"isApiErrorMessage": True}:
                continue
            case {"message": {"role": "assistant", "content": list(blocks)}}:
                texts = (block.get("text") for block in blocks if isinstance(block, dict))
                if reply := "\n\n".join(text for text in texts if isinstance(text, str)).strip():
                    return reply.encode(errors="replace").decode()
    return ""


def _assistant_entries(path: Path) -> Iterator[Any]:
    """The last first. It starts again from the end when it has to look further back."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        for reach in _REPLY_SEARCH_BYTES:
            file.seek(max(0, file.seek(0, os.SEEK_END) - reach))
            for line in reversed(file.read(reach).split(b"\n")):
                if b'"assistant"' in line:
                    with contextlib.suppress(ValueError, RecursionError):
                        yield json.loads(line)


def _read_head(file: BinaryIO) -> tuple[bytes, str]:
    """As far as the first thing that the user typed, and those words."""
    head = b""
    for size in _HEAD_BYTES:
        head += file.read(size - len(head))
        for line in _USER_LINE.finditer(head):
            if b'"tool_result"' in line[0] or b'"isMeta":true' in line[0]:
                continue
            for text in _USER_TEXT.finditer(line[0]):
                cut_short = line.start() + text.end() > size - 8
                if (words := _string(text).strip()) and not _NOT_TYPED.match(words) and not cut_short:
                    return head, words
        if len(head) < size:
            break
    return head, ""


def _last(data: bytes, sign: bytes, field: re.Pattern[bytes]) -> str:
    """The field in the last line that has the sign."""
    start = data.rfind(sign)
    return _string(field.search(data[start:].partition(b"\n")[0])) if start >= 0 else ""


def _string(field: re.Match[bytes] | None) -> str:
    try:
        return str(_DECODER.decode(f'"{field[1].decode(errors="ignore")}"')) if field else ""
    except ValueError:
        return ""
