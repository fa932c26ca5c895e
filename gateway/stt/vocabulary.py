"""Collects a project's names and the user's own words, and puts them back where STT misspelt them."""

import bisect
import codecs
import contextlib
import functools
import itertools
import os
import re
import stat
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from rapidfuzz import process

from gateway.language.en.hints import FUNCTION_WORDS
from gateway.language.matching import coarse, root, sound_likeness, sound_of, spelling_likeness, spoken_parts

# Whether a word in lower case is everyday English.
IsCommon = Callable[[str], bool]

_MAX_NAMES, _MAX_RUN_WORDS, _CACHE_S = 5000, 7, 60
# A shorter name sounds like too much else.
_MIN_PHONEMES, _MAX_PHONEMES = 4, 50
_WORD = re.compile(r"\w+(?:[.'-]\w+)*")
# How alike a run of words must sound to a name: the least likeness, the length in phonemes under which a
# name needs more, and how much more for each phoneme. Everyday English has to sound more alike.
_IF_UNCOMMON, _IF_COMMON = (0.78, 9, 0.04), (0.88, 12, 0.025)
_SAME = 0.97

# The shallowest entries are looked at, and of those the files that changed last are read.
_MAX_ENTRIES, _MAX_SOURCES, _MAX_BRANCHES, _MAX_BYTES = 20_000, 600, 200, 100_000
_SKIPPED = re.compile("node_modules|__pycache__|venv|vendor|third_party|target|build|dist|Pods")
_SOURCE = re.compile(
    r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|scala|cs|php|[ch](pp)?|cc|exs?|lua|zig|dart|sh)$"
)
_DEFINITION = re.compile(
    r"\b(?:def|class|function|func|fun|fn|struct|enum|interface|trait|type|module|export const)"
    r" (?:\([^()\n]{1,60}\) )?([A-Za-z_]\w{3,60})(?= ?[(:<={]| extends| implements| struct| interface|$)"
    r"|^([A-Z][A-Z0-9_]{3,60}) ?[=:]",
    re.MULTILINE,
)


@dataclass(frozen=True)
class _Match:
    start: int
    end: int
    name: str
    weight: float


class Vocabulary:
    def __init__(self, names: Iterable[str] = ()) -> None:
        """Of two names that sound the same, the first is kept."""
        self._names: dict[str, str] = {}
        for name in names:
            if len(self._names) == _MAX_NAMES:
                break
            sound = sound_of(name) if name.isprintable() and len(name) < 80 else ""
            if _MIN_PHONEMES <= len(sound) <= _MAX_PHONEMES:
                self._names.setdefault(sound, name)
        self._sounds = sorted(self._names, key=len)
        self._coarse = list(map(coarse, self._sounds))

    @staticmethod
    def of(folder: Path, user_words_file: Path) -> "Vocabulary":
        """Blocking. A change to the user's words counts at once, and one to the project within a minute."""
        return _vocabulary(folder, tuple(listed_words(user_words_file)), time.monotonic() // _CACHE_S)

    def correct(self, text: str, is_common: IsCommon) -> str:
        if not self._names:
            return text
        kept: list[_Match] = []
        for match in sorted(self._matches(text, is_common), key=lambda match: -match.weight):
            if all(match.end <= other.start or other.end <= match.start for other in kept):
                kept.append(match)
        for match in sorted(kept, key=lambda match: -match.start):
            text = text[: match.start] + match.name + text[match.end :]
        return text

    def _matches(self, text: str, is_common: IsCommon) -> Iterator[_Match]:
        words = list(_WORD.finditer(text))
        for first in range(len(words)):
            for last in words[first : first + _MAX_RUN_WORDS]:
                start, end = words[first].start(), last.end()
                run = text[start:end]
                if re.search(r"[?!;]", run):
                    break
                for name, alike in self._near(sound := sound_of(run)):
                    opens = not text[:start].strip() or text[:start].rstrip()[-1] in ".?!"
                    if (written := _replacement(run, name, alike, opens, is_common)) is not None:
                        yield _Match(start, end, written, len(sound) * (alike - 0.7))

    def _near(self, sound: str) -> Iterator[tuple[str, float]]:
        low, high = (bisect.bisect(self._sounds, len(sound) * share, key=len) for share in (0.7, 1.4))
        choices, least = self._coarse[low:high], _IF_UNCOMMON[0]
        found = process.extract(coarse(sound), choices, scorer=spelling_likeness, score_cutoff=least, limit=4)
        for near in (self._sounds[low + index] for _, _, index in found):
            yield self._names[near], sound_likeness(sound, near)


def _replacement(run: str, name: str, alike: float, opens: bool, is_common: IsCommon) -> str | None:
    """What to write for a run of words that sounds like a name. None if it probably is not that name."""
    said, meant, phonemes = spoken_parts(run), spoken_parts(name), len(sound_of(name))
    uncommon = "dot" in said or not all(map(is_common, said))
    if said == meant:
        # Two words are often just English, and so is a command that opens a sentence.
        is_the_name = "dot" in said or (uncommon and len(meant) == 1) or (len(meant) > 2 and not opens)
        return name if is_the_name else run
    takes_a_neighbour = bool({said[0], said[-1]} & FUNCTION_WORDS - set(meant))
    if (takes_a_neighbour and alike < _SAME) or ("dot" not in said and _stems(said) == _stems(meant)):
        return None
    if not uncommon and (opens or len(said) == 1):
        return None
    least, short, step = _IF_UNCOMMON if uncommon else _IF_COMMON
    return name if alike >= min(_SAME, least + step * max(0, short - phonemes)) else None


def _stems(words: list[str]) -> list[str]:
    return [root(word) for word in words if word not in FUNCTION_WORDS]


@functools.lru_cache(8)
def _vocabulary(folder: Path, own_words: tuple[str, ...], _period: float) -> Vocabulary:
    return Vocabulary(itertools.chain(own_words, project_names(folder)))


def project_names(folder: Path) -> Iterator[str]:
    """Its file, branch and symbol names, those most likely to be spoken of first. It never runs git."""
    yield folder.name
    yield from itertools.islice(_branches(folder), _MAX_BRANCHES)
    entries = list(itertools.islice(_entries(folder), _MAX_ENTRIES))
    sources = sorted((entry for entry in entries if _SOURCE.search(entry.name)), key=_changed_s, reverse=True)
    yield from (entry.name for entry in entries[:_MAX_SOURCES])
    for source in sources[:_MAX_SOURCES]:
        yield source.name
        for match in _DEFINITION.finditer(_text_of(Path(source))):
            yield match[match.lastindex or 0].strip("_")
    yield from (entry.name for entry in entries[_MAX_SOURCES:])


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
                if entry.name.startswith(".") or _SKIPPED.fullmatch(entry.name) or entry.is_symlink():
                    continue
                if entry.is_dir() and not os.path.lexists(f"{entry.path}/pyvenv.cfg"):
                    folders.append(entry.path)
                yield entry


def _branches(folder: Path) -> Iterator[str]:
    """Their names, without a prefix such as "feature/"."""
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
            content = opened.read(_MAX_BYTES)
    except OSError:
        return ""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    try:
        # It leaves out a last character that the limit has cut.
        return codecs.getincrementaldecoder("utf-8-sig")().decode(content)
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")
