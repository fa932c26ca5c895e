"""Reads and writes agents' session files: JSON lines, in which each entry names the one before it.

Each kind of agent describes its own in a `SessionFormat`. Everything here blocks.
"""

import contextlib
import errno
import io
import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from gateway.language.en import agents as sentences
from gateway.language.errors import SpokenError

Entry = dict[str, Any]

_HEAD_BYTES = (2**13, 2**15, 2**17, 2**21)
_TAIL_BYTES = 2**16
_REPLY_SEARCH_BYTES = (2**18, 2**24)
_MAX_TITLE_CHARS = 120
_THINKING = ("thinking", "redacted_thinking")


def string_field(name: str) -> re.Pattern[bytes]:
    """Finds a field in raw JSON. Quotes inside a string are escaped, so no text in a message can match."""
    return re.compile(rb'"%b": ?"((?:[^"\\\n]{1,64}+|\\u....|\\[^u\n]){0,256}+)' % name.encode())


_STRING_DECODER = json.JSONDecoder(strict=False)
_CWD = string_field("cwd")
_PLAIN_ID = re.compile(r"\w[\w.-]*")
_ROLES = (b'"role":"assistant"', b'"role":"user"', b'"role":"toolResult"')
_USER_LINE = re.compile(rb'"role": ?"user"[^\n]*')
_USER_TEXT = string_field("(?:content|text)")


@dataclass(frozen=True)
class SessionFormat:
    """Where one kind of agent keeps its terminal sessions, and what sets its files apart."""

    # It holds the agent's settings and logins, and `subfolder`, which has a folder for each project.
    home: Callable[[], Path]
    subfolder: str
    # Where a session's name may be, the best first: a mark in the line, and the field.
    names: dict[bytes, re.Pattern[bytes]]
    # From the file's stem, the name, and the file's head and tail: the session's id and the name to show.
    # None if it is no session of the user's.
    identify: Callable[[str, str, bytes, bytes], tuple[str, str] | None]
    # The fields in which an entry has its own id, and its parent's.
    id_field: str
    parent_field: str
    # One of these follows the last message's role when the turn is over. They are separate patterns, since
    # one that starts with plain text is found many times faster than a choice.
    turn_ends: tuple[re.Pattern[bytes], ...]
    # The start of a text, and marks in a line, that show that the program wrote a user's message.
    untyped_text: re.Pattern[str]
    untyped_marks: tuple[bytes, ...] = ()
    # Flags on an entry that is a subagent's, and on one that only reports an error.
    subagent_flag: str = ""
    error_flag: str = ""
    # Files whose names start like this are no sessions.
    ignored_prefixes: tuple[str, ...] = ()
    other_folders: Callable[[], list[str]] = list

    def summarize(self, path: str, size: int, may_be_running: bool) -> tuple[str, str, str, bool] | None:
        """The session's id, folder and title, and whether it is in mid-turn. Only the file's ends are read.

        None for a file that is no session of the user's, is empty, or is too damaged to tell.
        """
        try:
            with io.FileIO(path) as file:
                head, question = self._read_head(file)
                file.seek(max(0, size - _TAIL_BYTES))
                tail = head if len(head) >= size else file.read(_TAIL_BYTES)
        except OSError:
            return None
        ends = (tail,) if len(tail) >= size else (tail, head)
        name = next(filter(None, (last_value(end, *at) for at in self.names.items() for end in ends)), "")
        if not (identity := self.identify(path.rpartition("/")[2].removesuffix(".jsonl"), name, head, tail)):
            return None
        session_id, name = identity
        folder, title = string_in(_CWD.search(head) or _CWD.search(tail)), _printable(name or question)
        if title and folder.startswith("/") and folder.isprintable() and _PLAIN_ID.fullmatch(session_id):
            return session_id, folder, title, may_be_running and self._in_mid_turn(tail)
        return None

    def last_reply(self, path: Path) -> str:
        """The agent's last words, or nothing."""
        for entry in _assistant_entries(path):
            match entry:
                case {"message": {"role": "assistant", "content": list(blocks)}}:
                    texts = (block.get("text") for block in blocks if isinstance(block, dict))
                    reply = "\n\n".join(text for text in texts if isinstance(text, str)).strip()
                    if reply and not (entry.get(self.subagent_flag) or entry.get(self.error_flag)):
                        return reply.encode(errors="replace").decode()
        return ""

    def read(self, file: Path) -> tuple[list[Entry], bool]:
        """The entries as one unbroken chain, and whether the file was torn. Raises OSError.

        A write that failed leaves part of a line, and the next entry is appended to that part. The agents
        skip such a line, and with it all that came before, since the entry after it has lost its parent.
        """
        entries, torn = [], False
        with file.open(encoding="utf-8", errors="replace", newline="\n") as lines:
            for line in lines:
                try:
                    entry = json.loads(line)
                except ValueError:
                    entry, torn = self._entry_at_end(line.rstrip()), True
                torn |= not line.endswith("\n")
                if isinstance(entry, dict):
                    entries.append(entry)
        known, previous = {None, *(entry.get(self.id_field) for entry in entries)}, None
        for entry in entries:
            if self.parent_field in entry and not entry.get(self.subagent_flag):
                if entry[self.parent_field] not in known:
                    entry[self.parent_field], torn = previous, True
                previous = entry.get(self.id_field)
        return entries, torn

    def read_original(self, file: Path, usable: Callable[[list[Entry]], bool], otherwise: str) -> list[Entry]:
        """The entries of a session to fork. Raises SpokenError, with `otherwise` if they are not `usable`."""
        try:
            entries, _ = self.read(file)
        except OSError as error:
            raise SpokenError(sentences.ORIGINAL_UNREADABLE, f"{file}: {error}") from error
        if not usable(entries):
            raise SpokenError(sentences.ORIGINAL_UNREADABLE, f"{file}: {otherwise}")
        return entries

    def _read_head(self, file: BinaryIO) -> tuple[bytes, str]:
        """The file as far as the first thing that the user typed, and those words."""
        head = b""
        for size in _HEAD_BYTES:
            head += file.read(size - len(head))
            for line in _USER_LINE.finditer(head):
                if any(mark in line[0] for mark in self.untyped_marks):
                    continue
                for text in _USER_TEXT.finditer(line[0]):
                    words, cut_short = string_in(text).strip(), line.start() + text.end() > size - 8
                    if words and not self.untyped_text.match(words) and not cut_short:
                        return head, words
            if len(head) < size:
                break
        return head, ""

    def _in_mid_turn(self, tail: bytes) -> bool:
        last_message = 0
        for role in _ROLES:
            last_message = max(last_message, tail.rfind(role, last_message))
        return not any(end.search(tail, last_message) for end in self.turn_ends)

    def _entry_at_end(self, line: str) -> Entry | None:
        for start in re.finditer(r'\{"', line):
            with contextlib.suppress(ValueError):
                entry, end = json.JSONDecoder().raw_decode(line, start.start())
                if end == len(line) and self.parent_field in entry:
                    return dict(entry)
        return None


def write(file: Path, entries: list[Entry], mask: bool = False) -> None:
    """Replaces the file, whole or not at all. Raises OSError, or SpokenError for a full disk."""
    # Listing sessions is quicker without these imports.
    from gateway.agents.pi.install import mask_history
    from gateway.base.state import replace_file

    # Thinking is signed together with all that came before it, so a changed history cannot keep it.
    for message in messages(entries, "assistant"):
        if isinstance(blocks := message.get("content"), list):
            message["content"] = [block for block in blocks if block.get("type") not in _THINKING]
    lines = "".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries).encode()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        replace_file(file, mask_history(lines) if mask else lines)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise SpokenError.of(error) from error
        raise


def messages(entries: list[Entry], role: str) -> Iterator[Entry]:
    for entry in entries:
        if isinstance(message := entry.get("message"), dict) and message.get("role") == role:
            yield message


def settings_in(file: Path) -> dict[str, Any]:
    """The settings in one of an agent's JSON files. A file that is missing or broken has none."""
    try:
        settings = json.loads(file.read_bytes()) if file.is_file() else {}
    except (OSError, ValueError):
        return {}
    return settings if isinstance(settings, dict) else {}


def last_value(data: bytes, mark: bytes, field: re.Pattern[bytes]) -> str:
    """The field in the last line that has the mark."""
    start = data.rfind(mark)
    return string_in(field.search(data[start:].partition(b"\n")[0])) if start >= 0 else ""


def string_in(field: re.Match[bytes] | None) -> str:
    text = field[1].decode(errors="ignore") if field else ""
    try:
        return str(_STRING_DECODER.decode(f'"{text}"')) if "\\" in text else text
    except ValueError:
        return ""


def _printable(text: str) -> str:
    """One line, with nothing that a terminal would obey."""
    line = " ".join(text[: 2 * _MAX_TITLE_CHARS].split())
    if not line.isprintable():
        line = " ".join("".join(char if char.isprintable() else " " for char in line).split())
    return line[:_MAX_TITLE_CHARS]


def _assistant_entries(path: Path) -> Iterator[Any]:
    """The last first. It starts again from the end when it has to look further back."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        for reach in _REPLY_SEARCH_BYTES:
            file.seek(max(0, file.seek(0, os.SEEK_END) - reach))
            for line in reversed(file.read(reach).split(b"\n")):
                if b'"assistant"' in line:
                    with contextlib.suppress(ValueError, RecursionError):
                        yield json.loads(line)
