"""A chat's session file, of either agent: JSON lines, in which each entry names the one before it.

Everything here blocks, and raises OSError, or SpokenError for a full disk.
"""

import contextlib
import errno
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway.agents.masking import mask_history
from gateway.language.errors import SpokenError

Entry = dict[str, Any]

_DECODER = json.JSONDecoder()
_OBJECT_START = re.compile(r'\{"')
_THINKING = ("thinking", "redacted_thinking")


@dataclass(frozen=True)
class Links:
    """The fields in which an entry has its own id, and its parent's."""

    id: str
    parent: str


def read(file: Path, links: Links) -> tuple[list[Entry], bool]:
    """The entries as one unbroken chain, and whether the file was torn.

    A write that failed leaves part of a line, and the next entry is appended to that part. The agents skip
    such a line, and with it all that came before, since the entry after it has then lost its parent.
    """
    entries, torn = [], False
    with file.open(encoding="utf-8", errors="replace", newline="\n") as lines:
        for line in lines:
            try:
                entry = json.loads(line)
            except ValueError:
                entry, torn = _entry_at_end(line.rstrip(), links), True
            torn |= not line.endswith("\n")
            if isinstance(entry, dict):
                entries.append(entry)
    chain = [entry for entry in entries if links.parent in entry and not entry.get("isSidechain")]
    known, previous = {None, *(entry.get(links.id) for entry in entries)}, None
    for entry in chain:
        if entry[links.parent] not in known:
            entry[links.parent], torn = previous, True
        previous = entry.get(links.id)
    return entries, torn


def write(file: Path, entries: list[Entry], mask: bool = False) -> None:
    """Replaces the file, whole or not at all. The thinking is left out, since it is signed with its past."""
    for message in messages(entries, "assistant"):
        if isinstance(blocks := message.get("content"), list):
            message["content"] = [block for block in blocks if block.get("type") not in _THINKING]
    lines = "".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries).encode()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = file.with_suffix(".partial")
    try:
        with partial.open("wb") as copy:
            copy.write(mask_history(lines) if mask else lines)
            copy.flush()
            os.fsync(copy.fileno())
        partial.replace(file)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise SpokenError.of(error) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def messages(entries: list[Entry], role: str) -> Iterator[Entry]:
    for entry in entries:
        if isinstance(message := entry.get("message"), dict) and message.get("role") == role:
            yield message


def _entry_at_end(line: str, links: Links) -> Entry | None:
    for start in _OBJECT_START.finditer(line):
        with contextlib.suppress(ValueError):
            entry, end = _DECODER.raw_decode(line, start.start())
            if end == len(line) and links.parent in entry:
                return dict(entry)
    return None
