"""Names and inline code, as a developer says them."""

import re
import unicodedata
from collections.abc import Callable

from gateway.tts.text.lexicon import LONE_SYMBOLS, OPERATORS, RESPELLINGS
from gateway.tts.text.quantities import say_quantity, say_unit, say_versions

# Enough to tell one commit from another, and a noun wherever the whole hash was one.
_HASH_CHARS_SAID = 4
# Pictures, modifiers, and characters that are invisible or unassigned.
_SILENT_CATEGORIES = {"So", "Sk", "Me", "Cf", "Cc", "Cs", "Co", "Cn"}
_SPOKEN_SYMBOLS = "°^`\u200c"

# espeak takes a lone "a" for the article, unless a hyphen follows.
_LETTER_A = "A-"
_CODE_OPERATORS = OPERATORS | {
    "-": "minus",
    "%": "modulo",
    "|": "pipe",
    "??": "or else",
    "--": "dash dash",
    "=>": "arrow",
}

_CHANGE = re.compile(r"(\d[\w.%]*)(?:->|→)(\d[\w.%]*)")
_LOCAL_URL = re.compile(r"https?://((?:localhost|[\d.]{7,})(?::\d+)?)(?:/\S*)?")
_URL = re.compile(r"<?(?:[a-z][a-z+]*://(?:[^/@]*@)?(?:www\.)?|www\.)([\w.-]+)\S*")
_OPERATOR = "|".join(
    re.escape(sign) for sign in sorted(OPERATORS, key=len, reverse=True) if sign not in "<>/"
)
_WORD_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ASCII_WORD = re.compile(r"(?<![^\W\d])(?<!['’])[A-Za-z]+(?![^\W\d])")


def _spell_start(match: re.Match[str]) -> str:
    return f" {' '.join(match[0][:_HASH_CHARS_SAID].upper())} ".replace("A", _LETTER_A)


def _say_lines(match: re.Match[str]) -> str:
    return f" lines {match[1]} to {match[2]}" if match[2] else f" line {match[1]}"


# Applied in order, each to what the ones before have left.
_RULES: list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", _spell_start),
        (r"(?<![^\W_])(?!ed25519)(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,}(?![^\W_])", _spell_start),
        (r"(?=[A-Za-z+]*\d)[A-Za-z0-9+]{40,}=*", " a long string "),
        (r"(?<=\d)\*(?=\d)", " times "),
        (r"(?<=\d\d)x(?=\d\d)", " by "),
        (r"(?<=\d)/[-−](?=\d)", " minus "),
        (r"(?<=[a-z]{3}s)/s(?:ec)?$", " per second"),
        (r"(?<!\w)!(?=\w)", " not "),
        (r"\^2\b", " squared"),
        (r"\*(?=[./])|(?<=[./_])\*", " star "),
        (r"\(s\)?$", "s"),
        (r"\b([CF])#", r"\1 sharp"),
        (r"(?<![\w&])&(?=\w)|</|/>", " "),
        (r"\+\+", " plus plus "),
        (r"(?<=host):(?=\d)|(?<=\.\d):(?=\d{4})", " port "),
        (r"(?:(?<=[a-z]):|#L)(\d+)(?:[-–]L?(\d+)|:\d+)?$", _say_lines),
        (r"#(?=\d)", " number "),
        (r"^--(?=\w)", "dash dash "),
        (r"^-(?=[A-Za-z])", "dash "),
        (r"^-(?=\d)", "minus "),
        (r"^~(?=/)", "home"),
        (r"(?<=\w)~(?=\d)", " tilde "),
        (r"\bv(?=\d+\.\d)", "version "),
        (r"\d[\d.x]+", lambda match: say_versions(match[0])),
        (r"(?i)\b(and)/(or)\b", r"\1 \2"),
        (r"^\./|(?<=\w)/$", ""),
        (r"\.{3,}|…", " "),
        (r"(?<=\w)\.\.(?=\w)|(?<=\w )\.\.(?= \w)", " to "),
        (r"(?<!\d)\.|\.(?!\d)", " dot "),
        (_OPERATOR, lambda match: f" {OPERATORS[match[0]]} "),
        (r"(?<=\w)<(?=[^\W\d])", " of "),
        (r"<(?=\d)", " under "),
        (r">(?=\d)", " over "),
        (r"[/\\]", " slash "),
        (r"@", " at "),
        (r"(?<=\w)\^(?=\w)", " to the power of "),
        (r"(?<=\d)-(?=\w)|(?<=\w)-(?=\d)", " "),
        (r"[*`]", ""),
        (r"(?<!\d)[:,]|[:,](?!\d)|[_()\[\]{}<>|\"“”#$~^;!?–—]", " "),
        (r"(?<!\w)['’-]+|['’]+(?!\w)|--+", " "),
        (r"(?:^|(?<=^dash )|(?<=slash ))a(?=$| dot | slash )", _LETTER_A),
    )
]


def say_name(name: str) -> str:
    """A project, file or identifier name as a person says it."""
    return say_code(re.sub(r"(?<=\w)-(?=\w)", " ", name))


def say_code(code: str) -> str:
    """Inline code, in which every mark belongs to the code and none to the sentence."""
    words = without_symbols(code).split()
    if len(words) == 1 and words[0] in LONE_SYMBOLS:
        return LONE_SYMBOLS[words[0]]
    said = []
    for previous, word, following in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word == "*":
            is_wildcard = not following or previous.lower() in ("select", "import")
            said.append("star" if is_wildcard else "times")
        elif word == "a" and (not following.isalpha() or not previous):
            said.append(_LETTER_A)
        else:
            said.append(_CODE_OPERATORS.get(word) or say_unit(word, previous) or say_word(word, previous))
    return " ".join(filter(None, said))


def say_word(word: str, previous: str) -> str:
    """Anything written without a space, with the sentence's own punctuation already taken off."""
    if word == "A" and previous.lower() in ("option", "plan", "approach", "column", "variant"):
        return _LETTER_A
    if word.isalpha():
        return _ASCII_WORD.sub(_respell, word)
    if change := _CHANGE.fullmatch(word):
        return f"{say_word(change[1], previous)} to {say_word(change[2], '')}"
    if word.startswith(("~", "≈")) and (about := say_quantity(word[1:], previous)):
        return about if previous.lower() in ("about", "around", "roughly") else f"about {about}"
    if word.startswith(("<", ">")) and (bound := say_quantity(word[1:], previous)):
        return f"{'under' if word[0] == '<' else 'over'} {bound}"
    if quantity := say_quantity(word, previous):
        return quantity
    if previous.lower() == "version":
        word = re.sub(r"^v(?=\d)", "", word)
    word = _URL.sub(r" a link to \1", _LOCAL_URL.sub(r" \1", word))
    for pattern, replacement in _RULES:
        word = pattern.sub(replacement, word)
    return " ".join(_ASCII_WORD.sub(_respell, word).split())


def without_symbols(text: str) -> str:
    """Takes out emoji and other pictures, which espeak would describe."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(
        char
        for char in text
        if char.isspace()
        or char in _SPOKEN_SYMBOLS
        or char in OPERATORS
        or (unicodedata.category(char) not in _SILENT_CATEGORIES and char not in "\ufe0e\ufe0fℹ")
    )


def _respell(match: re.Match[str]) -> str:
    """espeak splits camelCase by itself, so a word is taken apart only to respell a part."""
    word = match[0]
    if respelt := RESPELLINGS.get(word.lower()):
        return respelt
    parts = _WORD_PART.findall(word)
    said = [RESPELLINGS.get(part.lower(), part) for part in parts]
    return word if said == parts else " ".join(said)
