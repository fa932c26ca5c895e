"""Tells from the start of each line which kind of Markdown block it belongs to."""

import re
from enum import Enum, auto

from gateway.tts.text.inline import Inline
from gateway.tts.text.lexicon import LANGUAGES
from gateway.tts.text.markdown import PARSER
from gateway.tts.text.tables import Table

_MARKER_CHARS = frozenset(" \t>#-*+_=~`|:.)0123456789")
_MAX_MARKER_CHARS = 200
_LEADING_NUMBER = re.compile(r"\d[ \t]$")
_CODE_INDENT = 4
# A line this long was probably wrapped, and a shorter one broken on purpose.
_WRAPPED_LINE_CHARS = 60


class _Line(Enum):
    UNDECIDED = auto()
    TEXT = auto()
    HEADING = auto()
    ROW = auto()
    FENCE = auto()
    FENCED_CODE = auto()
    INDENTED_CODE = auto()


class Blocks:
    def __init__(self, inline: Inline) -> None:
        self._inline = inline
        self._table = Table(inline)
        self._kind = _Line.UNDECIDED
        self._line: list[str] = []
        self._above = ""  # the line above, if this one may continue its paragraph
        self._fence = ""  # the marks that opened the code block under way
        self._list_indent = 0  # the column where the text of the latest list item starts

    def in_code(self) -> bool:
        if self._kind in (_Line.UNDECIDED, _Line.ROW):
            return self._line[-1:] == ["`"]
        return self._kind in (_Line.FENCED_CODE, _Line.INDENTED_CODE) or self._inline.in_code()

    def push(self, char: str, end: int) -> None:
        if char == "\n":
            self._end_line(end - 1)
        elif char != "\r":
            self._line.append(char)
            if self._kind in (_Line.TEXT, _Line.HEADING):
                self._inline.push(char, end)
            elif self._kind is _Line.UNDECIDED and self._is_past_markers(char):
                self._begin_line("".join(self._line), end)

    def finish(self, end: int) -> None:
        self._end_line(end)
        self._table.close()
        self._inline.close()

    def _is_past_markers(self, char: str) -> bool:
        return (
            char not in _MARKER_CHARS
            or len(self._line) > _MAX_MARKER_CHARS
            or _LEADING_NUMBER.search("".join(self._line[-2:])) is not None
        )

    def _begin_line(self, line: str, end: int) -> None:
        head = line.lstrip(" \t")
        indent = len(line[: len(line) - len(head)].expandtabs(_CODE_INDENT))
        if head.startswith("|"):
            self._kind = _Line.ROW
            self._inline.close()
            return
        self._table.close()
        if not self._above and indent >= self._list_indent + _CODE_INDENT:
            self._kind = _Line.INDENTED_CODE
            self._mention_code("", end)
            return

        # The parser trims spaces and needs content, so a letter stands in for the rest of the line.
        tokens = PARSER.parse(head + "x")
        opened = {token.type: token for token in tokens}
        if "fence" in opened:
            self._kind = _Line.FENCE
            return
        text = opened["inline"].content[:-1] if "inline" in opened else head
        self._kind = _Line.HEADING if "heading_open" in opened else _Line.TEXT
        item = opened.get("list_item_open")
        if item or self._kind is _Line.HEADING or not self._continues(text):
            self._inline.close()
        if item:
            self._list_indent = indent + len(head) - len(text)
            if item.info:
                # Numbers are kept, since the caller may answer with one.
                self._inline.write(f"{item.info}:", end - len(text))
        elif not self._above:
            self._list_indent = min(self._list_indent, indent)
        for offset, char in enumerate(text, end - len(text) + 1):
            self._inline.push(char, offset)

    def _continues(self, text: str) -> bool:
        return len(self._above) >= _WRAPPED_LINE_CHARS or self._above.endswith(",") or text[:1].islower()

    def _end_line(self, end: int) -> None:
        line = "".join(self._line)
        if self._kind is _Line.UNDECIDED:
            self._end_bare_line(line, end)
        elif self._kind is _Line.ROW:
            self._table.add(line, end)
        elif self._kind is _Line.FENCE:
            self._open_fence(line, end)
        elif self._kind is _Line.FENCED_CODE:
            marks = line.lstrip(" \t>").rstrip()
            if marks.startswith(self._fence) and not marks.strip(self._fence[0]):
                self._fence = ""
        elif self._kind is _Line.HEADING:
            self._inline.close()
        else:
            self._inline.settle()
        self._above = line if self._kind is _Line.TEXT else ""
        self._kind = _Line.FENCED_CODE if self._fence else _Line.UNDECIDED
        self._line = []

    def _end_bare_line(self, line: str, end: int) -> None:
        """A line of nothing but marker characters: a blank, a rule, a fence, a row or a number."""
        has_number = any(char.isdigit() for char in line)
        if line.lstrip().startswith("|"):
            self._inline.close()
            self._table.add(line, end)
            return
        self._table.close()
        self._inline.close()
        if "```" in line or "~~~" in line:
            self._open_fence(line, end)
        elif has_number:
            self._inline.write(line.lstrip(" \t>#"), end)
            self._inline.close()

    def _open_fence(self, line: str, end: int) -> None:
        self._inline.close()
        for token in PARSER.parse(line.lstrip()):
            if token.type == "fence":
                self._fence = token.markup
                self._mention_code(token.info, end)
                return
        # Three backticks that close on the same line are inline code.
        self._inline.write(line, end)
        self._inline.close()

    def _mention_code(self, info: str, end: int) -> None:
        name = re.split(r"[\s:,{]", info.strip().lower(), maxsplit=1)[0]
        self._inline.mention(f"There is {LANGUAGES.get(name, 'some code')} on the page.", end)
