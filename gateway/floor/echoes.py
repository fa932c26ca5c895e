"""The last guard against our own voice: a transcript compared with what was just played."""

from rapidfuzz.fuzz import partial_ratio

from gateway.language.en.syntax import words

# Pairs of how alike the sound must be, and how alike the spelling. A caller who repeats our words on
# purpose has the second without the first. An echo that Whisper garbles has the first without the second.
_ENOUGH = ((0.26, 78), (0.36, 55), (0.5, 0))


def may_be_echo(sound_likeness: float) -> bool:
    """For a sound in which no words were found."""
    return any(sound_likeness >= sound for sound, _ in _ENOUGH)


def is_surely_echo(sound_likeness: float) -> bool:
    """Whatever its words."""
    return any(sound_likeness >= sound and not spelt for sound, spelt in _ENOUGH)


def is_echo(text: str, played: str, sound_likeness: float) -> bool:
    spelling = partial_ratio(f" {' '.join(words(text))} ", f" {' '.join(words(played))} ")
    return any(sound_likeness >= sound and spelling >= spelt for sound, spelt in _ENOUGH)
