"""How well a caller's words, such as "the one about retries", fit a session's title and project."""

import functools
import itertools
import re

from rapidfuzz import fuzz, process

_FILLERS = re.compile(
    "a|an|the|that|this|my|our|one|about|on|in|of|for|to|with|from|and|where|which|i|we|it|was|were|s"
    "|sessions?|conversation|chat|project|please|working|last|latest|newest|most|recent"
)
_NEWEST = re.compile(r"\b(last|latest|newest|recent)\b", re.IGNORECASE)
_HEARD_AS = {"pie": "pi", "cloud": "claude", "clod": "claude"}
_WORD = re.compile(r"[A-Z]?[a-z]+(?![^\W\d_A-Z])|[A-Z]+(?![a-z])|[^\W_]+")
# Of 100. It lets a letter or two of a long word be misheard, and keeps "billing" from "building".
_MIN_LIKENESS = 82


def fit(spoken: str, text: str) -> float:
    """From 0 to 1, and 0 unless more than half of the telling words are there."""
    asked = _telling_words(spoken)
    if not asked:
        return float(bool(_NEWEST.search(spoken)))
    words = _words(text)
    # Speech recognition splits and joins names as it likes: "order wire" is orderwire.
    known = [*map(_stem, words), *map(_stem, map("".join, itertools.pairwise(words))), *words]
    scores = [_likeness(word, known) for word in asked]
    for at, pair in enumerate(itertools.pairwise(asked)):
        if _stem("".join(pair)) in known:
            scores[at : at + 2] = [1, 1]
    return sum(scores) / len(scores) if 2 * sum(map(bool, scores)) > len(scores) else 0


@functools.lru_cache(1)
def _telling_words(spoken: str) -> list[str]:
    return [word for word in _words(spoken) if not _FILLERS.fullmatch(word)]


def _words(text: str) -> list[str]:
    return list(map(str.casefold, _WORD.findall(text)))


@functools.lru_cache(2**16)
def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(ies|ied|ying|y|ing|ers?|es|ed|e|s)$", "", word)


def _likeness(word: str, known: list[str]) -> float:
    """A misheard ending can spoil the stem, so the whole word is tried too."""
    meant = _HEARD_AS.get(word, word)
    forms = {word, _stem(word), meant, _stem(meant)}
    found = (process.extractOne(form, known, scorer=fuzz.ratio, score_cutoff=_MIN_LIKENESS) for form in forms)
    return max((best[1] / 100 for best in found if best), default=0)
