"""Lists and searches the sessions of the user's terminals. Everything here blocks, and is thread-safe."""

import contextlib
import functools
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gateway.agents.registry import FORMATS
from gateway.language.en.agents import NEWEST, SEARCH_FILLERS

# No agent locks its file. One left in mid-turn for longer than this was more likely killed.
_RUNNING_S = 600
_REMEMBERED_FILES = 20_000
# Threads overlap the waits for a cold disk.
_READERS = 4
_BATCH_FILES = 64

_folder = functools.lru_cache(1024)(Path)


@dataclass(frozen=True)
class Session:
    agent: str
    id: str
    file: str
    folder: Path
    title: str
    modified_at: float
    # In the middle of a turn, and lately written to.
    running: bool

    @property
    def path(self) -> Path:
        """Made on demand: for thousands of sessions, it costs as much as reading them."""
        return Path(self.file)


class _File(NamedTuple):
    modified_at: float
    size: int
    agent: str
    path: str
    fresh: bool


class Sessions:
    def __init__(self) -> None:
        self._session = functools.lru_cache(_REMEMBERED_FILES)(_session)

    def recent(self, query: str = "", limit: int = 50) -> list[Session]:
        """Newest first. Each word of the query must be in the title, project or agent, or start the id."""
        words, found = query.casefold().split(), list[Session]()
        for session in self._read(_files()):
            text = _searched(session).casefold()
            if all(word in text or session.id.startswith(word) for word in words):
                found.append(session)
            if len(found) >= limit:
                break
        return found

    def find(self, id_or_prefix: str) -> Session | None:
        """None unless it names exactly one."""
        named = [file for file in _files() if id_or_prefix in file.path.rpartition("/")[2]]
        found = [session for session in self._read(named) if session.id.startswith(id_or_prefix)]
        exact = [session for session in found if session.id == id_or_prefix]
        if exact:
            return exact[0]
        return found[0] if len(found) == 1 and id_or_prefix else None

    def best_match(self, spoken_words: str) -> list[Session]:
        """Those that fit words such as "the one about retries": the best first, then the newest."""
        # The list on the command line does without this import.
        from gateway.language.matching import search_score, search_words

        wanted = [word for word in search_words(spoken_words) if not SEARCH_FILLERS.fullmatch(word)]
        if not wanted:
            return self.recent() if NEWEST.search(spoken_words) else []
        scored = [(search_score(wanted, _searched(each)), each) for each in self._read(_files())]
        return [session for score, session in sorted(scored, key=lambda pair: -pair[0]) if score]

    def _read(self, files: list[_File]) -> Iterator[Session]:
        def read(batch: list[_File]) -> list[Session]:
            return [session for session in map(self._session, batch) if session]

        first, *batches = [files[at : at + _BATCH_FILES] for at in range(0, len(files) + 1, _BATCH_FILES)]
        # A short list needs only the first batch, and threads would read far ahead of it.
        yield from read(first)
        pool = ThreadPoolExecutor(_READERS)
        try:
            for sessions in pool.map(read, batches):
                yield from sessions
        finally:
            pool.shutdown(cancel_futures=True)


def _session(file: _File) -> Session | None:
    if not (summary := FORMATS[file.agent].summarize(file.path, file.size, file.fresh)):
        return None
    session_id, folder, title, mid_turn = summary
    return Session(file.agent, session_id, file.path, _folder(folder), title, file.modified_at, mid_turn)


def last_reply(session: Session) -> str:
    return FORMATS[session.agent].last_reply(session.path)


def _searched(session: Session) -> str:
    return f"{session.title} {session.folder.name} {session.agent}"


def _files() -> list[_File]:
    """Newest first."""
    folders: dict[str, str] = {}
    for agent, layout in FORMATS.items():
        projects = [entry.path for entry in _entries(layout.home() / layout.subfolder)]
        folders |= dict.fromkeys([*layout.other_folders(), *projects], agent)
    files = []
    for folder, agent in folders.items():
        ignored = FORMATS[agent].ignored_prefixes
        for entry in _entries(folder):
            with contextlib.suppress(OSError):
                if entry.name.endswith(".jsonl") and not entry.name.startswith(ignored) and entry.is_file():
                    at, size = entry.stat().st_mtime, entry.stat().st_size
                    files.append(_File(at, size, agent, entry.path, time.time() - at < _RUNNING_S))
    return sorted(files, reverse=True)


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
