"""Matches spoken names to written ones, by spelling and by sound. Scores run from 0 to 1."""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence

from rapidfuzz import process
from rapidfuzz.distance import Indel

_PART = re.compile(r"[A-Z]+s?(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+(?:'[a-z]+)?|\d+|\.(?=\w)")
# Unlike `_PART`, it keeps "5xx" whole, so that "4xx" is not half a match.
_SEARCH_WORD = re.compile(r"[A-Z]?[a-z]+(?![^\W\d_A-Z])|[A-Z]+(?![a-z])|[^\W_]+")
# It lets a letter or two of a long word be misheard, and keeps "billing" from matching "building".
_CLOSE_SPELLING = 0.82
# Each group is one sound to a listener on a poor line, and is written as its first phoneme.
_ALIKE = ("əɐʌɜɚᵻ", "iɪj", "uʊ", "aæɑ", "oɔɒ", "eɛ", "tɾʔ", "rɹ", "gɡ", "nŋ", "θð", "lɬ", "kx")
_MERGED = str.maketrans({sound: group[0] for group in _ALIKE for sound in group} | {"ɚ": "ər", "ɜ": "ər"})
_COARSE = str.maketrans("iuaoebdgvzʒmθ", "əəəəəptkfsʃnf")

spelling_likeness = Indel.normalized_similarity


def spoken_parts(name: str) -> list[str]:
    """The words that are said for it: "getUserByID.py" has get, user, by, id, dot and py."""
    return ["dot" if part == "." else part.lower() for part in _PART.findall(name)]


def search_words(text: str) -> list[str]:
    return [word.casefold() for word in _SEARCH_WORD.findall(text)]


def root(word: str) -> str:
    """The word without its inflection. `_stem` cuts more, and would hide a name's misspelt ending."""
    return re.sub("(e?s|e?d|ing|e|'s)$", "", word)


@functools.lru_cache(2**16)
def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(ies|ied|ying|y|ing|ers?|es|ed|e|s)$", "", word)


def mentions(name: str, text: str) -> list[tuple[int, int]]:
    """The start and end of each place in `text` that is spelt nearly like `name`, the closest first."""
    wanted, words = re.sub(r"\W", "", name).lower(), list(re.finditer(r"\w+", text))
    scores = {}
    # STT may split a name in two, or join its halves.
    for run in (words[at : at + count] for at in range(len(words)) for count in (1, 2)):
        written = "".join(word[0] for word in run).lower()
        if score := spelling_likeness(wanted, written, score_cutoff=_CLOSE_SPELLING):
            scores[run[0].start(), run[-1].end()] = score
    return sorted(scores, key=lambda place: -scores[place])


def search_score(wanted: Sequence[str], text: str) -> float:
    """How well a title fits the `search_words` of a query. It is 0 unless over half of them are in it."""
    words = search_words(text)
    # STT splits and joins names as it likes: "order wire" is orderwire.
    known = [*map(_stem, words), *map(_stem, map("".join, itertools.pairwise(words))), *words]
    scores = [_closest_spelling(word, known) for word in wanted]
    for at, pair in enumerate(itertools.pairwise(wanted)):
        if _stem("".join(pair)) in known:
            scores[at : at + 2] = [1, 1]
    return sum(scores) / len(scores) if 2 * sum(map(bool, scores)) > len(scores) else 0


def _closest_spelling(word: str, known: list[str]) -> float:
    # A misheard ending can spoil the stem, so the whole word is tried too.
    closest = functools.partial(process.extractOne, scorer=spelling_likeness, score_cutoff=_CLOSE_SPELLING)
    return max((best[1] for form in {word, _stem(word)} if (best := closest(form, known))), default=0)


def sounds_like(spoken: str, names: Iterable[str]) -> list[tuple[str, float]]:
    """Each name with its likeness to what was said, in sound or in spelling, the closest first."""
    sound, letters = sound_of(spoken), "".join(spoken_parts(spoken))

    def score(name: str) -> float:
        spelt = spelling_likeness(letters, "".join(spoken_parts(name)))
        return max(spelt, sound_likeness(sound, sound_of(name))) if letters else 0

    return sorted(((name, score(name)) for name in names), key=lambda pair: -pair[1])


def sound_of(text: str) -> str:
    """Its phonemes, as a string to compare with others."""
    return "".join(map(_sound_of_word, spoken_parts(text)))


def coarse(sound: str) -> str:
    """With all vowels made one, and likewise consonants that differ only in voicing."""
    return sound.translate(_COARSE)


def sound_likeness(one: str, other: str) -> float:
    """Phonemes that are the same only when made `coarse` count half."""
    return (spelling_likeness(one, other) + spelling_likeness(coarse(one), coarse(other))) / 2


@functools.lru_cache(50_000)
def _sound_of_word(word: str) -> str:
    # It loads Piper and numpy, which those who only match spellings should not wait for.
    from gateway.language.phonemes import phonemize

    sounds = "".join(filter(str.isalpha, itertools.chain(*phonemize("en-us", word))))
    return re.sub(r"(.)(?=\1)", "", re.sub("[ˈˌː]", "", sounds).translate(_MERGED))
