"""Takes the Markdown off a reply while it streams in. Each stage hands its characters to the next."""

import re
from enum import Enum, auto

from markdown_it import MarkdownIt
from markdown_it.token import Token

from gateway.language.en import reading
from gateway.tts.text.names import say_code
from gateway.tts.text.phrases import WIDE_CLOSERS, WIDE_MARKS
from gateway.tts.text.prose import Prose

# Words are spoken before their emphasis closes, so its marks are dropped with the other symbols. That also
# keeps the parser from reading 2*3*4 as 234.
_PARSER = MarkdownIt("commonmark").enable("table").disable(["emphasis", "reference", "html_block"])
# The parser compiles its rules on first use, which would otherwise delay the first reply.
_PARSER.parse("- [`a`](b) <i>")

# How long a backtick, bracket or tag that has not closed may hold speech back.
_MAX_OPEN_CHARS = 120
_MAX_SPAN_CHARS = 300
# An overlong span keeps its last characters, which hold its closing markup and punctuation.
_TAIL_CHARS = 8

# Any other name in angle brackets is a type or a placeholder, and is said.
_HTML_TAGS = (
    *("a", "b", "blockquote", "br", "center", "code", "del", "details", "div", "em", "h[1-6]", "hr", "i"),
    *("img", "kbd", "li", "mark", "ol", "p", "pre", "s", "small", "span", "strong", "sub", "summary", "sup"),
    *("table", "tbody", "td", "th", "thead", "tr", "u", "ul"),
)
_TAG = rf"</?(?:{'|'.join(_HTML_TAGS)})(?=[\s/>]|$)"
_KNOWN_TAG = re.compile(_TAG)
_BREAKING_TAG = re.compile(r"<br|</(?:p|div|li|t[dh]|h\d|summary)>")
_MARKUP = re.compile(r"[`\[<&\\]")
_CLOSED_CODE = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)")
_OPEN_CODE = re.compile(r"(?<![\w`\\)\]])(?:``|`(?=[^\s,;]))")
_OPEN_LINK_OR_TAG = re.compile(rf"\[[^\]]*$|\]\((?:[^()]|\([^()]*\))*$|{_TAG}[^>]*$")
_SENTENCE_END = re.compile(r"[^\W\d]{2}[.!?]$")
_LINK_TARGET = re.compile(r"\]\(\S*\)")

# A table of about as much as a listener can keep in mind.
_MAX_ROWS, _MAX_COLUMNS, _MAX_TABLE_CHARS = 5, 4, 1000
_HEADER_LINES = 2

_MARKER_CHARS = frozenset(" \t>#-*+_=~`|:.)0123456789")
_MAX_MARKER_CHARS = 200
_LEADING_NUMBER = re.compile(r"\d[ \t]$")
_CODE_INDENT = 4
# A line this long was probably wrapped, and a shorter one broken on purpose.
_WRAPPED_LINE_CHARS = 60

_HIDDEN_CLOSERS = {"<think>": "</think>", "<thinking>": "</thinking>", "<!--": "-->"}
_HIDDEN_TAGS = {*_HIDDEN_CLOSERS, "</think>", "</thinking>"}
_HIDDEN_TAG_STARTS = {tag[:length] for tag in _HIDDEN_TAGS for length in range(1, len(tag))}


class Inline:
    """Gathers characters into spans (a word, or a whole code span, link or tag) and takes the markup off."""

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
                self.end_span()
                return
        elif self._breaks_before(char):
            spaced = self._span.endswith("—")
            self.end_span()
            self._spaced = spaced
        elif len(self._span) >= _MAX_SPAN_CHARS:
            self._span = self._span[:-_TAIL_CHARS] + self._span[1 - _TAIL_CHARS :]
        self._span += char
        self._end = end

    def write(self, text: str, end: int) -> None:
        """Adds words that all count as said once the offset `end` is reached."""
        for char in text:
            self.push(char, end)
        self.end_span()

    def end_span(self) -> None:
        span, self._span = self._span, ""
        if span:
            self._prose.add(_plain_text(span), self._end, spaced=self._spaced)
        self._spaced = True

    def close(self) -> None:
        """Ends the sentence under way."""
        self.end_span()
        self._prose.close()

    def mention(self, sentence: str, end: int) -> None:
        """Says a sentence of our own in place of something that cannot be read aloud."""
        self.end_span()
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
    if span in reading.CHECKBOXES:
        return reading.CHECKBOXES[span]
    text = "".join(_token_text(token) for token in _PARSER.parseInline(span)[0].children or [])
    # A link too long to wait for reaches the parser without its first half.
    return _LINK_TARGET.sub("", text)


def _token_text(token: Token) -> str:
    match token.type:
        case "code_inline":
            return say_code(token.content)
        case "image":
            return reading.image(token.content)
        case "html_inline" if _KNOWN_TAG.match(token.content):
            return " " if _BREAKING_TAG.match(token.content) else ""
        case _:
            return token.content


class _Table:
    """Reads a small table row by row, and only mentions a big one."""

    def __init__(self, inline: Inline) -> None:
        self._inline = inline
        self._lines: list[tuple[str, int]] = []  # each with the offset of its end
        self._mentioned = False

    def add(self, line: str, end: int) -> None:
        if self._mentioned:
            return
        self._lines.append((line.strip(), end))
        if self._is_big():
            self._inline.mention(reading.TABLE, end)
            self._lines, self._mentioned = [], True

    def close(self) -> None:
        lines, self._lines, self._mentioned = self._lines, [], False
        if not lines:
            return
        rows = _table_rows("\n".join(line for line, _ in lines))
        if len(rows) > 1:
            sentences = [_say_row(rows[0], row) for row in rows[1:]]
            lines = list(zip(sentences, (end for _, end in lines[_HEADER_LINES:]), strict=False))
        for text, end in lines:
            self._inline.write(text, end)
            self._inline.close()

    def _is_big(self) -> bool:
        if sum(len(line) for line, _ in self._lines) > _MAX_TABLE_CHARS:
            return True
        if len(self._lines) == _HEADER_LINES:
            return self._lines[-1][0].strip("|").count("|") >= _MAX_COLUMNS
        return len(self._lines) > _HEADER_LINES + _MAX_ROWS


def _table_rows(source: str) -> list[list[str]]:
    rows: list[list[str]] = []
    for token in _PARSER.parse(source):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline" and rows:
            rows[-1].append(reading.CELL_MARKS.get(token.content.rstrip("\ufe0f"), token.content))
    return rows


def _say_row(header: list[str], row: list[str]) -> str:
    """The first cell names the row. With more than one other, each needs its column's name."""
    cells = [
        f"{column} {cell}" if len(row) > 2 else cell
        for column, cell in zip(header[1:], row[1:], strict=False)
        if cell.strip("-–—")
    ]
    return f"{row[0]}: {', '.join(cells)}" if cells else row[0]


class _Line(Enum):
    UNDECIDED = auto()
    TEXT = auto()
    HEADING = auto()
    ROW = auto()
    FENCE = auto()
    FENCED_CODE = auto()
    INDENTED_CODE = auto()


class Blocks:
    """Tells from the start of each line which kind of Markdown block it belongs to."""

    def __init__(self, inline: Inline) -> None:
        self._inline = inline
        self._table = _Table(inline)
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
        tokens = _PARSER.parse(head + "x")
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
            self._inline.end_span()
        self._above = line if self._kind is _Line.TEXT else ""
        self._kind = _Line.FENCED_CODE if self._fence else _Line.UNDECIDED
        self._line = []

    def _end_bare_line(self, line: str, end: int) -> None:
        """A line of nothing but marker characters: a blank, a rule, a fence, a row or a number."""
        if line.lstrip().startswith("|"):
            self._inline.close()
            self._table.add(line, end)
            return
        self._table.close()
        self._inline.close()
        if "```" in line or "~~~" in line:
            self._open_fence(line, end)
        elif any(char.isdigit() for char in line):
            self._inline.write(line.lstrip(" \t>#"), end)
            self._inline.close()

    def _open_fence(self, line: str, end: int) -> None:
        self._inline.close()
        for token in _PARSER.parse(line.lstrip()):
            if token.type == "fence":
                self._fence = token.markup
                self._mention_code(token.info, end)
                return
        # Three backticks that close on the same line are inline code.
        self._inline.write(line, end)
        self._inline.close()

    def _mention_code(self, info: str, end: int) -> None:
        name = re.split(r"[\s:,{]", info.strip().lower(), maxsplit=1)[0]
        self._inline.mention(reading.code_block(name), end)


class Hidden:
    """Drops what is never spoken: the model's reasoning, and HTML comments."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._held = ""  # the start of what may be a tag
        self._closer = ""  # the tag that ends the hidden text under way

    def push(self, char: str, end: int) -> None:
        if self._closer:
            self._held = (self._held + char)[-len(self._closer) :]
            if self._held.lower() == self._closer:
                self._held = self._closer = ""
        elif self._held:
            tag = (self._held + char).lower()
            if tag in _HIDDEN_TAGS:
                self._held, self._closer = "", _HIDDEN_CLOSERS.get(tag, "")
            elif tag in _HIDDEN_TAG_STARTS:
                self._held += char
            else:
                self._release(end - 1)
                self.push(char, end)
        elif char == "<" and not self._blocks.in_code():
            # A tag that is quoted as code is being talked about, and may never be closed.
            self._held = char
        else:
            self._blocks.push(char, end)

    def finish(self, end: int) -> None:
        if not self._closer:
            self._release(end)
        self._blocks.finish(end)

    def _release(self, end: int) -> None:
        held, self._held = self._held, ""
        for offset, char in enumerate(held, end - len(held) + 1):
            self._blocks.push(char, offset)
