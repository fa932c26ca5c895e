"""The names in a project and the user's own words, put back where Whisper wrote what they sound like."""

import bisect
import functools
import itertools
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import Indel

from gateway.language.matching import likeness, parts, rough, sound_of, sounds_like
from gateway.stt.project_names import listed_words, project_names

__all__ = ["Vocabulary", "sounds_like"]

_MOST_NAMES = 5000
_FRESH_S = 60
_LONGEST_RUN_WORDS = 7
# In phonemes. A shorter name sounds like too much else.
_SHORTEST, _LONGEST = 4, 50
_WORD = re.compile(r"\w+(?:[.'-]\w+)*")
# How alike a run of words must sound to a name, if it is no everyday English and if it is: at least the
# first figure, and for each phoneme that the name has under the second, the third more.
_IF_ODD, _IF_ORDINARY = (0.78, 9, 0.04), (0.88, 12, 0.025)
_SAME = 0.97
# English puts these between words, where a name leaves them out.
_GRAMMAR = set(parts("a an the my our your its this that to of for in on and or is it me we do"))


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
            if len(self._names) == _MOST_NAMES:
                break
            if (
                name.isprintable()
                and len(name) < 80
                and _SHORTEST <= len(sound := sound_of(name)) <= _LONGEST
            ):
                self._names.setdefault(sound, name)
        self._sounds = sorted(self._names, key=len)
        self._rough = list(map(rough, self._sounds))

    @staticmethod
    def of(folder: Path, user_words_file: Path) -> "Vocabulary":
        """Blocking. A change to the user's words counts at once, and one to the project within a minute."""
        return _vocabulary(folder, tuple(listed_words(user_words_file)), time.monotonic() // _FRESH_S)

    def correct(self, text: str, is_common: Callable[[str], bool]) -> str:
        """`is_common` tells whether a word in lower case is everyday English."""
        kept: list[_Match] = []
        for match in sorted(self._matches(text, is_common) if self._names else (), key=lambda m: -m.weight):
            if all(match.end <= other.start or other.end <= match.start for other in kept):
                kept.append(match)
        for match in sorted(kept, key=lambda match: -match.start):
            text = text[: match.start] + match.name + text[match.end :]
        return text

    def _matches(self, text: str, is_common: Callable[[str], bool]) -> Iterator[_Match]:
        words = list(_WORD.finditer(text))
        for first in range(len(words)):
            for last in words[first : first + _LONGEST_RUN_WORDS]:
                start, end = words[first].start(), last.end()
                run = text[start:end]
                if re.search(r"[?!;]", run):
                    break
                for name, alike in self._near(sound := sound_of(run)):
                    opens = not text[:start].strip() or text[:start].rstrip()[-1] in ".?!"
                    if (written := _written(run, name, alike, opens, is_common)) is not None:
                        yield _Match(start, end, written, len(sound) * (alike - 0.7))

    def _near(self, sound: str) -> Iterator[tuple[str, float]]:
        low, high = (bisect.bisect(self._sounds, len(sound) * share, key=len) for share in (0.7, 1.4))
        found = process.extract(
            rough(sound),
            self._rough[low:high],
            scorer=Indel.normalized_similarity,
            score_cutoff=_IF_ODD[0],
            limit=4,
        )
        for _, _, index in found:
            yield self._names[self._sounds[low + index]], likeness(sound, self._sounds[low + index])


def _written(run: str, name: str, alike: float, opens: bool, is_common: Callable[[str], bool]) -> str | None:
    """What to write for a run of words that sounds like a name. None if it probably is not that name."""
    said, meant, phonemes = parts(run), parts(name), len(sound_of(name))
    odd = "dot" in said or not all(map(is_common, said))
    if said == meant:
        # Two words are often just English, and so is a command that opens a sentence.
        return name if "dot" in said or (odd and len(meant) == 1) or (len(meant) > 2 and not opens) else run
    takes_a_neighbour = bool({said[0], said[-1]} & _GRAMMAR - set(meant))
    if (takes_a_neighbour and alike < _SAME) or ("dot" not in said and _stems(said) == _stems(meant)):
        return None
    if not odd and (opens or len(said) == 1):
        return None
    least, short, step = _IF_ODD if odd else _IF_ORDINARY
    return name if alike >= min(_SAME, least + step * max(0, short - phonemes)) else None


def _stems(words: list[str]) -> list[str]:
    return [re.sub("(e?s|e?d|ing|e|'s)$", "", word) for word in words if word not in _GRAMMAR]


@functools.lru_cache(8)
def _vocabulary(folder: Path, own_words: tuple[str, ...], _period: float) -> Vocabulary:
    return Vocabulary(itertools.chain(own_words, project_names(folder)))
