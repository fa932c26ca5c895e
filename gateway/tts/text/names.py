"""Says names and inline code as a developer does."""

import re
import unicodedata

from gateway.language.en import reading

# Pictures, modifiers, and characters that are invisible or unassigned.
_SILENT_CATEGORIES = {"So", "Sk", "Me", "Cf", "Cc", "Cs", "Co", "Cn"}
_SPOKEN_SYMBOLS = "°^`\u200c"
_WORD_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ASCII_WORD = re.compile(r"(?<![^\W\d])(?<!['’])[A-Za-z]+(?![^\W\d])")


def say_name(name: str) -> str:
    """A project, file or identifier name as a person says it."""
    return say_code(re.sub(r"(?<=\w)-(?=\w)", " ", name))


def say_code(code: str) -> str:
    """Inline code, in which every mark belongs to the code and none to the sentence."""
    words = without_symbols(code).split()
    if len(words) == 1 and words[0] in reading.LONE_SYMBOLS:
        return reading.LONE_SYMBOLS[words[0]]
    said = []
    for previous, word, following in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word == "*":
            is_wildcard = not following or previous.lower() in reading.BEFORE_WILDCARD
            said.append(reading.STAR if is_wildcard else reading.TIMES)
        elif word == "a" and (not following.isalpha() or not previous):
            said.append(reading.LETTER_A)
        else:
            said.append(reading.CODE_OPERATORS.get(word) or say_word(word, previous))
    return " ".join(filter(None, said))


def say_word(word: str, previous: str) -> str:
    """Anything written without a space, with the sentence's own punctuation already taken off."""
    if unit := reading.say_unit(word, previous):
        return unit
    if word == "A" and previous.lower() in reading.BEFORE_LETTER_A:
        return reading.LETTER_A
    if word.isalpha():
        return _ASCII_WORD.sub(_respell, word)
    if change := reading.CHANGE.fullmatch(word):
        return reading.change(say_word(change[1], previous), say_word(change[2], ""))
    if quantity := reading.say_quantity(word, previous):
        return quantity
    return " ".join(_ASCII_WORD.sub(_respell, reading.say_symbols(word, previous)).split())


def without_symbols(text: str) -> str:
    """Takes out emoji and other pictures, which espeak would describe."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(
        char
        for char in text
        if char.isspace()
        or char in _SPOKEN_SYMBOLS
        or char in reading.OPERATORS
        or (unicodedata.category(char) not in _SILENT_CATEGORIES and char not in "\ufe0e\ufe0fℹ")
    )


def _respell(match: re.Match[str]) -> str:
    """espeak splits camelCase by itself, so a word is taken apart only to respell a part."""
    word = match[0]
    if respelt := reading.RESPELLINGS.get(word.lower()):
        return respelt
    parts = _WORD_PART.findall(word)
    said = [reading.RESPELLINGS.get(part.lower(), part) for part in parts]
    return word if said == parts else " ".join(said)
