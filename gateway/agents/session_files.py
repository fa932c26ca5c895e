"""Reads what a list needs from the two ends of a session file, whatever its size or state."""

import contextlib
import io
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from gateway.agents.agent import AgentKind

# The name of our chats' Claude Code sessions. A fork in a terminal inherits it.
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
_PLAIN_ID = re.compile(r"\w[\w.-]*")
_ENTRYPOINT = _field('"entrypoint')
_NAMES = {
    "pi": [(b'"session_info"', _field('"name'))],
    "claude": [(b'"customTitle"', _field('"customTitle')), (b'"aiTitle"', _field('"aiTitle'))],
}
_USER_LINE = re.compile(rb'"role": ?"user"[^\n]*')
_USER_TEXT = _field('"(?:content|text)')
# What the programs put in the user's mouth: command output, reminders and notices.
_NOT_TYPED = re.compile(r"<[a-z_-]+>|\[Request interrupted|Caveat: |This session is being continued")
# Apart, since a pattern that starts with plain text is sought many times faster than a choice of them.
_ANSWERED = [
    re.compile(sign)
    for sign in (rb'"stop_?[rR]eason": ?"(?!tool)', rb"\[Request interrupted", rb"<local-command-stdout>")
]


class Summary(NamedTuple):
    id: str
    folder: str
    title: str
    # Its last message is not the end of an answer.
    mid_turn: bool


def summarize(agent: AgentKind, path: str, size: int, may_be_running: bool) -> Summary | None:
    """None for a file that is no session of the user's, is empty, or is too damaged to tell."""
    try:
        with io.FileIO(path) as file:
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
    stem = path.rpartition("/")[2].removesuffix(".jsonl")
    session_id = _string(_ID.search(head, 0, head.find(b"\n"))) if agent == "pi" else stem
    title = _printable(name or question)
    if not (title and folder.startswith("/") and folder.isprintable() and _PLAIN_ID.fullmatch(session_id)):
        return None
    return Summary(session_id, folder, title, may_be_running and _in_mid_turn(tail))


def _in_mid_turn(tail: bytes) -> bool:
    last_message = 0
    for role in (b'"role":"assistant"', b'"role":"user"', b'"role":"toolResult"'):
        last_message = max(last_message, tail.rfind(role, last_message))
    return not any(sign.search(tail, last_message) for sign in _ANSWERED)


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
    text = field[1].decode(errors="ignore") if field else ""
    try:
        return str(_DECODER.decode(f'"{text}"')) if "\\" in text else text
    except ValueError:
        return ""
