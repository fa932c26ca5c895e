"""Keeps "approve" out of our own voice, so that no echo can say it."""

import html
import re
import unicodedata

# Markup, or the joints of a name, can lie between the letters.
_GAP = r"[\W_]{0,3}"
_ROOT = f"p{_GAP}r{_GAP}(?:oo?|u|ew){_GAP}v"
_THE_WORD = rf"a{_GAP}p{_GAP}{_ROOT}(?:e[ds]?|als?|ing)?"
# "Improve" and "a proof", but not "provider".
_ALIKE = rf"[a-z]{{0,12}}?{_ROOT}(?:e[ds]?|als?|ing|(?-i:(?![a-z])))|\ba{_GAP}p?proof"


def without_approving_word(text: str) -> str:
    """The word itself becomes "the A word", and one that only sounds like it is spelled."""
    letters = unicodedata.normalize("NFKD", html.unescape(text))
    plain = "".join(char for char in letters if unicodedata.category(char) not in ("Mn", "Cf"))
    safe = re.sub(_THE_WORD, " the A word ", plain, flags=re.IGNORECASE)
    safe = re.sub(_ALIKE, _spelled, safe, flags=re.IGNORECASE)
    return text if safe == plain else re.sub(r" +(?= |[.,!?](?:\s|$))", "", safe).strip(" ")


def _spelled(word: re.Match[str]) -> str:
    return f" {' '.join(filter(str.isalpha, word[0].upper()))} "
