"""The file, branch and symbol names in a project, and the user's own words. It never runs git."""

import codecs
import contextlib
import itertools
import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from pathlib import Path

# The shallowest entries are looked at, and of those the files that changed last are read.
_MOST_ENTRIES, _MOST_SOURCES, _MOST_BRANCHES = 20_000, 600, 200
_MOST_BYTES = 100_000
_NOT_OURS = {
    "node_modules",
    "__pycache__",
    "venv",
    "vendor",
    "third_party",
    "target",
    "build",
    "dist",
    "Pods",
}
_SOURCE = re.compile(
    r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|scala|cs|php|[ch](pp)?|cc|exs?|lua|zig|dart|sh)$"
)
_DEFINITION = re.compile(
    r"\b(?:def|class|function|func|fun|fn|struct|enum|interface|trait|type|module|export const)"
    r" (?:\([^()\n]{1,60}\) )?([A-Za-z_]\w{3,60})(?= ?[(:<={]| extends| implements| struct| interface|$)"
    r"|^([A-Z][A-Z0-9_]{3,60}) ?[=:]",
    re.MULTILINE,
)


def project_names(folder: Path) -> Iterator[str]:
    """Those most likely to be spoken of come first."""
    yield folder.name
    yield from itertools.islice(_branches(folder), _MOST_BRANCHES)
    entries = list(itertools.islice(_entries(folder), _MOST_ENTRIES))
    sources = sorted((entry for entry in entries if _SOURCE.search(entry.name)), key=_changed_s, reverse=True)
    yield from (entry.name for entry in entries[:_MOST_SOURCES])
    for source in sources[:_MOST_SOURCES]:
        yield source.name
        for match in _DEFINITION.finditer(_text_of(Path(source))):
            yield match[match.lastindex or 0].strip("_")
    yield from (entry.name for entry in entries[_MOST_SOURCES:])


def listed_words(file: Path) -> list[str]:
    """A word or phrase on each line, or several between commas. It skips bullets, quotes and comments."""
    lines = re.sub(r"(?m)(^|\s)#.*", "", _text_of(file).replace("\r", "\n"))
    items = re.split(r"[\n,;\t]", re.sub(r"(?m)^\s*([-*•]|\d+[.)])\s+", "", lines))
    return [word for item in items if (word := " ".join(item.split()).strip("\"'`“”‘’"))]


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Breadth first. A link is never followed, since it may lead out of the project."""
    folders = deque([str(folder)])
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in _NOT_OURS or entry.is_symlink():
                    continue
                if entry.is_dir() and not os.path.lexists(f"{entry.path}/pyvenv.cfg"):
                    folders.append(entry.path)
                yield entry


def _branches(folder: Path) -> Iterator[str]:
    """Without any "feature/" before them."""
    git = next((top / ".git" for top in (folder, *folder.parents) if os.path.lexists(top / ".git")), None)
    if not git:
        return
    # In a worktree, .git is a file that names a folder, which names the one with the branches.
    if linked := re.match(r"gitdir: ([^\0\r\n]+)", _text_of(git)):
        git = git.parent / linked[1]
        git /= _text_of(git / "commondir").strip().replace("\0", "")
    yield from (entry.name for entry in _entries(git / "refs/heads"))
    yield from re.findall(r"(?m) refs/heads/(?:.*/)?(.+)$", _text_of(git / "packed-refs"))


def _changed_s(entry: os.DirEntry[str]) -> float:
    with contextlib.suppress(OSError):
        return entry.stat().st_mtime
    return 0


def _text_of(file: Path) -> str:
    """Its start, in whichever encoding an editor saved it. Nothing for a pipe, a device or a missing file."""
    try:
        if not stat.S_ISREG(file.stat().st_mode):
            return ""
        with file.open("rb") as opened:
            content = opened.read(_MOST_BYTES)
    except OSError:
        return ""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    try:
        # It leaves out a last character that the limit has cut.
        return codecs.getincrementaldecoder("utf-8-sig")().decode(content)
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")
