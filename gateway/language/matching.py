"""How words and names from code sound, as strings that can be compared."""

import functools
import re
from collections.abc import Iterable

from rapidfuzz.distance import Indel

from gateway.language.phonemes import phonemize

# Each group is one sound to a listener on a poor line, and is written as its first.
_ALIKE = ("əɐʌɜɚᵻ", "iɪj", "uʊ", "aæɑ", "oɔɒ", "eɛ", "tɾʔ", "rɹ", "gɡ", "nŋ", "θð", "lɬ", "kx")
_MERGED = str.maketrans({sound: group[0] for group in _ALIKE for sound in group} | {"ɚ": "ər", "ɜ": "ər"})
# Vowels, and consonants that differ only by the voice, are half the same.
_ROUGH = str.maketrans("iuaoebdgvzʒmθ", "əəəəəptkfsʃnf")


def parts(name: str) -> list[str]:
    """The words that are said for it: "getUserByID.py" has get, user, by, id, dot and py."""
    found = re.findall(r"[A-Z]+s?(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+(?:'[a-z]+)?|\d+|\.(?=\w)", name)
    return ["dot" if part == "." else part.lower() for part in found]


def sound_of(text: str) -> str:
    return "".join(map(_sound_of_word, parts(text)))


def rough(sound: str) -> str:
    return sound.translate(_ROUGH)


def likeness(one: str, other: str) -> float:
    """Of two sounds, from 0 to 1."""
    return (
        Indel.normalized_similarity(one, other) + Indel.normalized_similarity(rough(one), rough(other))
    ) / 2


def sounds_like(spoken: str, names: Iterable[str]) -> list[tuple[str, float]]:
    """Each name with its likeness to what was said, from 0 to 1, best first."""
    sound, letters = sound_of(spoken), "".join(parts(spoken))

    def score(name: str) -> float:
        spelt = Indel.normalized_similarity(letters, "".join(parts(name)))
        return max(spelt, likeness(sound, sound_of(name))) if letters else 0

    return sorted(((name, score(name)) for name in names), key=lambda pair: -pair[1])


@functools.lru_cache(50_000)
def _sound_of_word(word: str) -> str:
    sentences = phonemize("en-us", word)
    sounds = "".join(sound for sentence in sentences for sound in sentence if sound.isalpha())
    return re.sub(r"(.)(?=\1)", "", re.sub("[ˈˌː]", "", sounds).translate(_MERGED))
