"""Word errors, counted so that case, punctuation and the spelling of a number do not matter."""

import re
from collections.abc import Sequence

import jiwer
from rapidfuzz.distance import LCSseq

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SAME = {"ok": "okay", "alright": "all right", "uh": "", "um": "", "%": "percent"}
_NEGATION = re.compile(r"\b(?:no|not|never|none|nothing|cannot|\w+n't)\b")


def _number(digits: str) -> str:
    value = int(digits)
    if len(digits) > 2 or digits.startswith("0"):
        return " ".join(_SMALL.split()[int(digit)] for digit in digits)
    if value < 20:
        return _SMALL.split()[value]
    return f"{_TENS.split()[value // 10 - 2]} {_SMALL.split()[value % 10] if value % 10 else ''}"


def plain(text: str) -> str:
    words = re.findall(r"[^\W\d]+(?:'[^\W\d]+)?|[0-9]+|%", text.lower())
    return " ".join(
        " ".join(_number(word) if word.isdigit() else _SAME.get(word, word) for word in words).split()
    )


def word_errors(said: Sequence[str], heard: Sequence[str]) -> float:
    """Substitutions, deletions and insertions, as a share of the words said."""
    return float(jiwer.wer(list(map(plain, said)), list(map(plain, heard))))


def resembles(said: str, heard: str) -> bool:
    """Whether at least half of the words were recognized, in order. It is for real-time calls only.

    A busy machine puts gaps into a caller's audio, which cost a word or two. Silent or garbled audio costs
    them all. The exact words are judged in tests/replay/test_words.py.
    """
    words, found = plain(said).split(), plain(heard).split()
    return 2 * LCSseq.similarity(words, found) >= max(len(words), len(found))


def nearly(said: str, heard: str) -> bool:
    """At most one word is wrong, and that is no negation. It is for audio that is cut at no fixed place."""
    errors = round(word_errors([said], [heard]) * len(plain(said).split()))
    return errors <= 1 and _NEGATION.findall(plain(said)) == _NEGATION.findall(plain(heard))
