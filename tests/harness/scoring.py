"""Word errors, counted so that case, punctuation and the spelling of a number do not matter."""

import re
from collections.abc import Sequence

import jiwer

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SAME = {"ok": "okay", "alright": "all right", "uh": "", "um": "", "%": "percent"}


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


def nearly(said: str, heard: str) -> bool:
    """At most one word wrong. Live audio differs a little from run to run, and so does its transcript."""
    return round(word_errors([said], [heard]) * len(plain(said).split())) <= 1
