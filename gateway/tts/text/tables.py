"""Reads a small table row by row, and only mentions a big one."""

from gateway.tts.text.inline import Inline
from gateway.tts.text.lexicon import CELL_MARKS
from gateway.tts.text.markdown import PARSER

# About as much as a listener can keep in mind.
_MAX_ROWS = 5
_MAX_COLUMNS = 4
_MAX_CHARS = 1000
_HEADER_LINES = 2


class Table:
    def __init__(self, inline: Inline) -> None:
        self._inline = inline
        self._lines: list[tuple[str, int]] = []  # each with the offset of its end
        self._mentioned = False

    def add(self, line: str, end: int) -> None:
        if self._mentioned:
            return
        self._lines.append((line.strip(), end))
        if self._is_big():
            self._inline.mention("There is a table on the page.", end)
            self._lines, self._mentioned = [], True

    def close(self) -> None:
        lines, self._lines, self._mentioned = self._lines, [], False
        if not lines:
            return
        rows = _parse("\n".join(line for line, _ in lines))
        if len(rows) > 1:
            sentences = [_say_row(rows[0], row) for row in rows[1:]]
            lines = list(zip(sentences, (end for _, end in lines[_HEADER_LINES:]), strict=False))
        for text, end in lines:
            self._inline.write(text, end)
            self._inline.close()

    def _is_big(self) -> bool:
        if sum(len(line) for line, _ in self._lines) > _MAX_CHARS:
            return True
        if len(self._lines) == _HEADER_LINES:
            return self._lines[-1][0].strip("|").count("|") >= _MAX_COLUMNS
        return len(self._lines) > _HEADER_LINES + _MAX_ROWS


def _parse(source: str) -> list[list[str]]:
    rows: list[list[str]] = []
    for token in PARSER.parse(source):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline" and rows:
            rows[-1].append(CELL_MARKS.get(token.content.rstrip("\ufe0f"), token.content))
    return rows


def _say_row(header: list[str], row: list[str]) -> str:
    """The first cell names the row. With more than one other, each needs its column's name."""
    cells = [
        f"{column} {cell}" if len(row) > 2 else cell
        for column, cell in zip(header[1:], row[1:], strict=False)
        if cell.strip("-–—")
    ]
    return f"{row[0]}: {', '.join(cells)}" if cells else row[0]
