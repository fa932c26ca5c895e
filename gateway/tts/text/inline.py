"""Gathers characters into spans (a word, or a whole code span, link or tag) and takes the markup off."""

import re

from markdown_it.token import Token

from gateway.tts.text.lexicon import HTML_TAGS
from gateway.tts.text.markdown import PARSER
from gateway.tts.text.names import say_code
from gateway.tts.text.phrases import WIDE_CLOSERS, WIDE_MARKS
from gateway.tts.text.prose import Prose

# How long a backtick, bracket or tag that has not closed may hold speech back.
_MAX_OPEN_CHARS = 120
_MAX_SPAN_CHARS = 300
# An overlong span keeps its last characters, which hold its closing markup and punctuation.
_TAIL_CHARS = 8

_TAG = rf"</?(?:{'|'.join(HTML_TAGS)})(?=[\s/>]|$)"
_KNOWN_TAG = re.compile(_TAG)
_BREAKING_TAG = re.compile(r"<br|</(?:p|div|li|t[dh]|h\d|summary)>")
_MARKUP = re.compile(r"[`\[<&\\]")
_CLOSED_CODE = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)")
_OPEN_CODE = re.compile(r"(?<![\w`\\)\]])(?:``|`(?=[^\s,;]))")
_OPEN_LINK_OR_TAG = re.compile(rf"\[[^\]]*$|\]\((?:[^()]|\([^()]*\))*$|{_TAG}[^>]*$")
_SENTENCE_END = re.compile(r"[^\W\d]{2}[.!?]$")
_LINK_TARGET = re.compile(r"\]\(\S*\)")
_CHECKBOXES = {"[x]": "Done:", "[X]": "Done:", "[ ]": "To do:"}


class Inline:
    def __init__(self, prose: Prose) -> None:
        self._prose = prose
        self._span = ""
        self._end = 0
        self._spaced = True  # whether whitespace came before the span

    def in_code(self) -> bool:
        return _OPEN_CODE.search(_CLOSED_CODE.sub("x", self._span + "x")) is not None

    def push(self, char: str, end: int) -> None:
        if char.isspace():
            if not self._is_open():
                self.settle()
                return
        elif self._breaks_before(char):
            spaced = self._span.endswith("—")
            self.settle()
            self._spaced = spaced
        elif len(self._span) >= _MAX_SPAN_CHARS:
            self._span = self._span[:-_TAIL_CHARS] + self._span[1 - _TAIL_CHARS :]
        self._span += char
        self._end = end

    def write(self, text: str, end: int) -> None:
        """Words that all count as said once `end` is reached."""
        for char in text:
            self.push(char, end)
        self.settle()

    def settle(self) -> None:
        """Ends the span under way."""
        span, self._span = self._span, ""
        if span:
            self._prose.add(_plain_text(span), self._end, spaced=self._spaced)
        self._spaced = True

    def close(self) -> None:
        """Ends the sentence under way."""
        self.settle()
        self._prose.close()

    def mention(self, sentence: str, end: int) -> None:
        """Says a sentence of our own in place of something that cannot be read aloud."""
        self.settle()
        self._prose.mention(sentence, end)

    def _is_open(self) -> bool:
        if len(self._span) > _MAX_OPEN_CHARS or not _MARKUP.search(self._span):
            return False
        if _SENTENCE_END.search(self._span):
            return False
        rest = _CLOSED_CODE.sub("x", self._span)
        return bool(_OPEN_CODE.search(rest) or _OPEN_LINK_OR_TAG.search(rest))

    def _breaks_before(self, char: str) -> bool:
        """Chinese and Japanese have no spaces, and a dash may have none around it."""
        last = self._span[-1:]
        if last.isascii():
            return False
        if len(self._span) >= _MAX_SPAN_CHARS:
            return True
        if char in WIDE_CLOSERS or char in WIDE_MARKS:
            return False
        return self._span.rstrip(WIDE_CLOSERS).endswith((*WIDE_MARKS, "—")) and not self._is_open()


def _plain_text(span: str) -> str:
    if not _MARKUP.search(span):
        return span
    if span in _CHECKBOXES:
        return _CHECKBOXES[span]
    text = "".join(_token_text(token) for token in PARSER.parseInline(span)[0].children or [])
    # A link too long to wait for reaches the parser without its first half.
    return _LINK_TARGET.sub("", text)


def _token_text(token: Token) -> str:
    match token.type:
        case "code_inline":
            return say_code(token.content)
        case "image":
            return f"an image of {token.content}" if token.content else "an image"
        case "html_inline" if _KNOWN_TAG.match(token.content):
            return " " if _BREAKING_TAG.match(token.content) else ""
        case _:
            return token.content
