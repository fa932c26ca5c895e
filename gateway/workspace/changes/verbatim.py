"""Names and commands as plain words in which every mark is heard.

The rewriting for the ear drops marks and shortens hashes, which suits a reply but not a request for consent.
"""

import re

_MARKS = {
    ".": "dot",
    "/": "slash",
    "-": "dash",
    "_": "underscore",
    "=": "equals",
    "+": "plus",
    ":": "colon",
    ",": "comma",
    "@": "at sign",
    "%": "percent",
    "*": "star",
    "?": "question mark",
    "~": "tilde",
    "^": "caret",
    "[": "open bracket",
    "]": "close bracket",
    "'": "quote",
    '"': "double quote",
    " ": "",
}
_OPERATORS = {
    "2>&1": "with its errors",
    "&&": "and then",
    "||": "or else",
    ">>": "appended to",
    "2>": "with errors written over",
    "|": "piped to",
    ";": "then",
    ">": "written over",
    "<": "reading from",
}
_WORD = r"""(?:'[^']*'|"[^"]*"|[^ '"&|;<>])+"""
# An operator that runs on into another, as in `<<` or `>|`, means something else.
_TOKEN = re.compile(rf"(?:{'|'.join(map(re.escape, _OPERATORS))})(?![&|;<>])|{_WORD}(?![^ &|;<>])")
# Inside any quotes. A dash at the start is heard as a flag's.
_STARTS_WITH_MARK = re.compile(r"""['"]*[^A-Za-z0-9'"-]""")
_ENDS_IN_MARK = re.compile(r"""[^A-Za-z0-9'"]['"]*$""")
_SHORT_FLAGS = re.compile(r"-[A-Za-z]{1,4}")


def say_text(text: str) -> str | None:
    """None if it holds a character that has no name here."""
    parts = re.findall(r"[A-Za-z]+|[0-9]+|.", text, re.DOTALL)
    if not all(part in _MARKS or (part.isascii() and part.isalnum()) for part in parts):
        return None
    return " ".join(filter(None, (_MARKS.get(part, part) for part in parts)))


def say_command(command: str) -> str | None:
    """None for what cannot be followed by ear: substitutions, escapes, several lines, background jobs."""
    tokens = _TOKEN.findall(command)
    if not tokens or _TOKEN.sub("", command).strip(" "):
        return None
    said = []
    for previous, token in zip([";", *tokens], tokens, strict=False):
        words = _OPERATORS.get(token) or _say_argument(token)
        if words is None:
            return None
        # A pause is too little to tell `rm -r build /` from `rm -r build/`.
        joinable = _ENDS_IN_MARK.search(previous) or _STARTS_WITH_MARK.match(token)
        apart = joinable and previous not in _OPERATORS and token not in _OPERATORS
        said.append(f"space, {words}" if apart else words)
    return ", ".join(said)


def _say_argument(word: str) -> str | None:
    if not _SHORT_FLAGS.fullmatch(word):
        return say_text(word)
    return "dash " + " ".join(f"capital {flag}" if flag.isupper() else flag.upper() for flag in word[1:])
