"""How written text is read aloud in English: word lists, the names of symbols, and numbers with units."""

import re
from collections.abc import Callable


def _by_spelling(spellings: dict[str, str]) -> dict[str, str]:
    """Turns a table of what is said, each with all the ways to write it, the other way round."""
    return {spelling: said for said, listed in spellings.items() for spelling in listed.split()}


TABLE = "There is a table on the page."
CHECKBOXES = {"[x]": "Done:", "[X]": "Done:", "[ ]": "To do:"}
# A table cell that holds only one of these means something by it.
CELL_MARKS = {"✅": "yes", "✓": "yes", "✔": "yes", "❌": "no", "✗": "no", "✘": "no"}
TIMES, STAR = "times", "star"
# After these, a star in code is a wildcard.
BEFORE_WILDCARD = ("select", "import")
# espeak takes a lone "a" for the article, unless a hyphen follows.
LETTER_A = "A-"
BEFORE_LETTER_A = ("option", "plan", "approach", "column", "variant")
# A very long sentence is cut before one of these.
CONJUNCTIONS = {"and", "but", "or", "so", "because", "which", "while", "although", "unless", "when"}
# A full stop after one of these may or may not end the sentence.
SHORTENED = re.compile(r"(?:[^\W\d_]\.)+[^\W\d_]|etc|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec|Inc|Fig")

# A word is here only if espeak says it wrongly as written.
RESPELLINGS = {
    "aiohttp": "A-I-O HTTP",
    "aiortc": "A-I-O RTC",
    "async": "a-sync",
    "asyncio": "a-sync I-O",
    "aws": "A-W-S",
    "ci": "C-I",
    "cli": "C-L-I",
    "enum": "ee-num",
    "eslint": "E-S lint",
    "gitignore": "git ignore",
    "ids": "I-dees",
    "ini": "inny",
    "io": "I-O",
    "json": "jason",
    "mypy": "my pie",
    "numpy": "num pie",
    "postgresql": "postgress Q-L",
    "prs": "P-R's",
    "pypi": "pie P-I",
    "pyproject": "pie project",
    "pytest": "pie test",
    "regex": "redge-ex",
    "src": "source",
    "stderr": "standard error",
    "stdin": "standard in",
    "stdout": "standard out",
    "tmp": "temp",
    "tsconfig": "TS config",
    "txt": "text",
    "usr": "user",
    "yml": "yaml",
}

# A key that ends in a full stop uses it up, so that it does not end the sentence.
ABBREVIATIONS = {
    "approx.": "approximately",
    "cf.": "compare",
    "ci/cd": "C-I CD",
    "dr.": "Doctor",
    "e.g.": "for example",
    "i.e.": "that is",
    "i/o": "I-O",
    "incl.": "including",
    "mr.": "Mister",
    "mrs.": "Missus",
    "n/a": "not applicable",
    "vs": "versus",
    "vs.": "versus",
    "w/": "with",
    "w/o": "without",
}

OPERATORS = _by_spelling(
    {
        "to": "-> --> => → ⇒ ➡",
        "from": "<- ←",
        "to and from": "<-> ↔",
        "equals": "= == === :=",
        "is not equal to": "!= !== ≠",
        "less than": "<",
        "greater than": ">",
        "at most": "<= ≤",
        "at least": ">= ≥",
        "about": "≈",
        "plus": "+",
        "plus equals": "+=",
        "minus equals": "-=",
        "slash": "/",
        "and": "& &&",
        "or": "||",
    }
)
CODE_OPERATORS = OPERATORS | {
    "-": "minus",
    "%": "modulo",
    "|": "pipe",
    "??": "or else",
    "--": "dash dash",
    "=>": "arrow",
}

# Inline code that is only a symbol is about that symbol.
LONE_SYMBOLS = {
    "*": "star",
    "**": "double star",
    "-": "dash",
    "--": "dash dash",
    "_": "underscore",
    ",": "comma",
    ":": "colon",
    ";": "semicolon",
    "?": "question mark",
    "??": "double question mark",
    "!": "exclamation mark",
    "#": "hash",
    "$": "dollar",
    "%": "percent",
    "^": "caret",
    "~": "tilde",
    "|": "pipe",
    "\\": "backslash",
    "`": "backtick",
    "'": "single quote",
    '"': "double quote",
    '""': "empty string",
    "''": "empty string",
    "()": "parentheses",
    "[]": "empty brackets",
    "{}": "empty braces",
    "...": "dot dot dot",
    "->": "arrow",
    "==": "double equals",
    "===": "triple equals",
}

_UNITS = _by_spelling(
    {
        "nanosecond": "ns",
        "microsecond": "µs μs",
        "millisecond": "ms",
        "second": "s sec",
        "minute": "min",
        "hour": "h hr",
        "month": "mo",
        "kilobyte": "kB KB kb",
        "kibibyte": "KiB",
        "megabyte": "MB mb",
        "mebibyte": "MiB",
        "gigabyte": "GB gb",
        "gibibyte": "GiB",
        "terabyte": "TB",
        "hertz": "Hz",
        "kilohertz": "kHz",
        "megahertz": "MHz",
        "gigahertz": "GHz",
        "decibel": "dB",
        "pixel": "px",
        "request": "req",
    }
)
_CURRENCIES = {"$": "dollar", "€": "euro", "£": "pound", "¥": "yen"}
_SCALES = {"k": "thousand", "K": "thousand", "M": "million", "B": "billion"}
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)

# What a fenced block holds, by the names that it may be labelled with.
_FENCE_CONTENTS = _by_spelling(
    {
        "some Python code": "python py python3",
        "some JavaScript code": "javascript js jsx",
        "some TypeScript code": "typescript ts tsx",
        "some Rust code": "rust rs",
        "some Go code": "go golang",
        "some Java code": "java",
        "some Ruby code": "ruby rb",
        "some C code": "c",
        "some C plus plus code": "cpp c++",
        "some C sharp code": "csharp cs c#",
        "some SQL": "sql",
        "some HTML": "html",
        "some CSS": "css",
        "some JSON": "json jsonc",
        "some YAML": "yaml yml",
        "some TOML": "toml",
        "some text": "text txt plaintext markdown md",
        "a shell command": "bash sh shell zsh console",
        "a diff": "diff patch",
        "a diagram": "mermaid",
    }
)

_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
_CURRENCY = f"[{''.join(_CURRENCIES)}]"
AMOUNT = re.compile(rf"~?{_CURRENCY}{_NUMBER}")
SCALE = re.compile(rf"(?:{'|'.join(_SCALES.values())})\b")

_COUNT = re.compile(rf"[~<>(*]*{_NUMBER}(?:[-–]{_NUMBER})?")
_SCALE = "|".join([*_SCALES.values(), *_SCALES])
_MONEY = re.compile(rf"({_CURRENCY})({_NUMBER})(?:[-–]{_CURRENCY}?({_NUMBER}))?({_SCALE})?(?:/(\w+))?")
_MEASURE = re.compile(rf"({_NUMBER})(?:[-–]({_NUMBER}))?([a-zA-Zµμ%×]*)(?:/([a-z]+))?")
_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)(?:T(\d\d:\d\d)\S*)?")
_DOTTED = re.compile(r"\d+(?:\.(?:\d+|x\b))+")
_DURATION = re.compile(r"(\d+)([hm])([\d.]+)[ms]")
_OUT_OF = re.compile(r"(\d+)/(\d+)")
CHANGE = re.compile(r"(\d[\w.%]*)(?:->|→)(\d[\w.%]*)")
_LOCAL_URL = re.compile(r"https?://((?:localhost|[\d.]{7,})(?::\d+)?)(?:/\S*)?")
_URL = re.compile(r"<?(?:[a-z][a-z+]*://(?:[^/@]*@)?(?:www\.)?|www\.)([\w.-]+)\S*")
_OPERATOR = "|".join(
    re.escape(sign) for sign in sorted(OPERATORS, key=len, reverse=True) if sign not in "<>/"
)
# Enough to tell one commit from another, and a noun wherever the whole hash was one.
_HASH_CHARS_SAID = 4


def code_block(label: str) -> str:
    return f"There is {_FENCE_CONTENTS.get(label, 'some code')} on the page."


def image(description: str) -> str:
    return f"an image of {description}" if description else "an image"


def change(before: str, after: str) -> str:
    return f"{before} to {after}"


def _spell_start(match: re.Match[str]) -> str:
    return f" {' '.join(match[0][:_HASH_CHARS_SAID].upper())} ".replace("A", LETTER_A)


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
        (r"\d[\d.x]+", lambda match: _say_versions(match[0])),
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
        (r"(?:^|(?<=^dash )|(?<=slash ))a(?=$| dot | slash )", LETTER_A),
    )
]


def say_symbols(word: str, previous: str) -> str:
    """A link, path or expression, with its symbols put into words."""
    if previous.lower() == "version":
        word = re.sub(r"^v(?=\d)", "", word)
    word = _URL.sub(r" a link to \1", _LOCAL_URL.sub(r" \1", word))
    for pattern, replacement in _RULES:
        word = pattern.sub(replacement, word)
    return word


def say_quantity(word: str, previous: str) -> str:
    """The word as a date, a duration, a sum of money, a measure or a range, or "" if it is none of them."""
    if word.startswith(("~", "≈")) and (about := _say_exactly(word[1:], previous)):
        return about if previous.lower() in ("about", "around", "roughly") else f"about {about}"
    if word.startswith(("<", ">")) and (bound := _say_exactly(word[1:], previous)):
        return f"{'under' if word[0] == '<' else 'over'} {bound}"
    return _say_exactly(word, previous)


def _say_exactly(word: str, previous: str) -> str:
    if match := _DATE.fullmatch(word):
        year, month, day, time = match.groups()
        return f"{_MONTHS[int(month) - 1]} {int(day)} {year}" + (f" at {time}" if time else "")
    if match := _DURATION.fullmatch(word):
        large, small = ("hr", "min") if match[2] == "h" else ("min", "s")
        return f"{match[1]} {say_unit(large, match[1])} {match[3]} {say_unit(small, match[3])}"
    if match := _MONEY.fullmatch(word):
        return _say_money(*match.groups())
    if (match := _OUT_OF.fullmatch(word)) and int(match[1]) <= int(match[2]):
        return f"{match[1]} out of {match[2]}"
    if match := _MEASURE.fullmatch(word):
        return _say_measure(*match.groups(), previous=previous)
    return ""


def say_unit(word: str, previous: str) -> str:
    """A unit that stands apart from its number, as in "5 MB", or ""."""
    unit, _, per = word.partition("/")
    if unit not in _UNITS or (len(unit) == 1 and unit != "s") or not _COUNT.fullmatch(previous):
        return ""
    return _count_of(_UNITS[unit], one=previous == "1") + _per(per)


def _say_versions(text: str) -> str:
    """espeak reads 3.11 as "three point one one", which suits a decimal and not a version."""
    return _DOTTED.sub(_say_dotted, text)


def _say_dotted(match: re.Match[str]) -> str:
    parts = match[0].split(".")
    if len(parts) == 2 and (len(parts[1]) != 2 or parts[0] == "0" or parts[1].startswith("0")):
        return match[0] if parts[1] != "x" else f"{parts[0]} point x"
    is_address = len(parts) == 4
    return (" dot " if is_address else " point ").join(parts)


def _say_money(sign: str, low: str, high: str | None, scale: str | None, per: str | None) -> str:
    currency = _count_of(_CURRENCIES[sign], one=low in ("1", "1.00") and not (high or scale))
    whole, _, cents = low.partition(".")
    if high or scale or len(cents) != 2:
        words = [low, high and f"to {high}", scale and _SCALES.get(scale, scale), currency]
        return " ".join(filter(None, words)) + _per(per)
    if whole == "0" and sign != "£":
        return f"{int(cents)} {_count_of('cent', one=cents == '01')}{_per(per)}"
    currency = _count_of(_CURRENCIES[sign], one=whole == "1")
    return f"{whole} {currency}" + (f" {int(cents)}" if int(cents) else "") + _per(per)


def _say_measure(low: str, high: str | None, unit: str, per: str | None, *, previous: str) -> str:
    number = f"{low} to {high}" if high else low
    if unit in ("x", "×"):
        return f"{number} times"
    if unit in ("k", "K", "M"):
        return f"{number} {_SCALES[unit]}{_per(per)}"
    if unit == "%":
        return f"{number}%{_per(per)}"
    # "The 1990s" and "some 404s" are plurals.
    if unit == "s" and re.fullmatch(r"(?:19|20)\d0|[45]0[1-9]|429", number):
        return f"{number}'s"
    if unit in _UNITS:
        # "A 200 millisecond delay" takes the singular.
        one = number == "1" or previous.lower() in ("a", "an")
        return f"{number} {_count_of(_UNITS[unit], one=one)}{_per(per)}"
    return "" if unit else _say_versions(number) + _per(per)


def _count_of(noun: str, *, one: bool) -> str:
    return noun if one or noun.endswith(("hertz", "yen")) else f"{noun}s"


def _per(unit: str | None) -> str:
    return f" per {_UNITS.get(unit, unit)}" if unit else ""
