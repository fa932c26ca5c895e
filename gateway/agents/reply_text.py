"""A reply's text, made from messages that can break off and begin again. No I/O.

It is only ever added to, since offsets into it record what the caller heard.
"""

import codecs
import os
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from gateway.agents.agent import AgentEvent, MessageEnded, Text

_BLOCKS = MarkdownIt("commonmark").enable("table").disable(["inline", "html_block", "reference"])
_LINE_END = re.compile(r"\r\n?|\n")
# A full stop after a digit can be a list's marker.
_SENTENCE_END = re.compile(r"(?<!\d)[.!?] +|\n")
_FENCE_LINE = re.compile(r"^[ >]*(?:`{3,}|~{3,})(?P<language>.*)", re.MULTILINE)
_LIST_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)]) +")
_REFERS_BACK = re.compile(r"\b(it|its|this|that|these|those|they|them|their)\b", re.IGNORECASE)
# Some local models write their reasoning into the text.
_REASONING = re.compile(r"^\s*<(think|thinking)>.*?(</\1>|$)", re.DOTALL)


def closing_fence(markdown: str) -> str:
    """What must be added to close a code block that the text ends in, or else nothing."""
    if "```" not in markdown and "~~~" not in markdown:
        return ""
    line_end = "" if markdown.endswith("\n") else "\n"
    lines = _LINE_END.split(markdown + line_end)[:-1]
    for token in _BLOCKS.parse(markdown + line_end):
        if token.type == "fence" and token.map and token.map[0] + 1 + token.content.count("\n") == len(lines):
            # Inside a list or a quotation, it must line up with the fence that opened it.
            indent = re.sub(r"[^>\t]", " ", lines[token.map[0]].partition(token.markup)[0])
            return f"{line_end}{indent}{token.markup}"
    return ""


class ReplyText:
    """When a message is begun again, no sentence of it is said twice, and its code blocks come whole."""

    def __init__(self) -> None:
        # What has been given out since the last `MessageEnded`.
        self._written = ""
        # This attempt at the message, and how much of it has been given out or passed over.
        self._attempt, self._taken = "", 0
        # The attempt that broke off, for as long as this one may turn out to be the same.
        self._broken = ""
        self._resumes = False
        # The sentences of all attempts that broke off. They are looked for once an attempt has differed.
        self._said: set[str] = set()
        self._differed = self._follows_new_sentence = False
        # An emoji can be split between two deltas.
        self._utf16 = codecs.getincrementaldecoder("utf-16-le")("replace")

    @property
    def has_words(self) -> bool:
        return any(character.isalnum() for character in _REASONING.sub("", self._attempt))

    def add(self, delta: str) -> Iterator[AgentEvent]:
        self._attempt += self._utf16.decode(delta.encode("utf-16-le", "surrogatepass"))
        yield from self._take(whole=False)

    def break_off(self) -> Iterator[AgentEvent]:
        """The message stopped before its end. The next one is another attempt at it."""
        if self._resumes and self._attempt and not self._broken.startswith(self._attempt):
            yield from self._resume(self._attempt + closing_fence(self._broken + self._attempt))
        elif not any(said.startswith(self._attempt[self._taken :]) for said in self._said):
            yield from self._take(whole=True)
        self._broken = self._broken or self._attempt[: self._taken]
        self._said |= _prose(self._broken)
        self._attempt, self._taken, self._resumes = "", 0, False
        self._utf16.reset()

    def expect_the_rest(self) -> None:
        """The model has been asked to go on from where it broke off, which can be in the middle of code."""
        self._resumes = bool(self._broken and closing_fence(self._written))

    def end(self) -> Iterator[AgentEvent]:
        yield from self._take(whole=True)
        yield from self._close()
        self._attempt, self._taken, self._broken = "", 0, ""
        self._said, self._differed, self._resumes = set(), False, False

    def _take(self, whole: bool) -> Iterator[AgentEvent]:
        if self._broken and self._attempt.startswith(self._broken):
            self._taken, self._broken, self._resumes = len(self._broken), "", False
        elif self._broken:
            # Only its end shows whether a resumed message began as code.
            if self._broken.startswith(self._attempt.rstrip()) or (self._resumes and not whole):
                return
            yield from self._resume(self._attempt) if self._resumes else self._begin_again()
        rest = self._attempt[self._taken :]
        if not self._differed:
            self._taken = len(self._attempt)
            yield from self._write(rest)
            return
        *sentences, unfinished = _sentences(rest)
        for sentence in [*sentences, unfinished] if whole else sentences:
            self._taken += len(sentence)
            yield from self._write(self._unless_said(sentence))

    def _resume(self, rest: str) -> Iterator[AgentEvent]:
        """`rest` is more of the open code block if it closes that block, rather than opening its own."""
        fence = _FENCE_LINE.search(rest)
        gap = "\n" if fence and not fence.start() and not self._written.endswith("\n") else ""
        if fence and not fence["language"].strip() and not closing_fence(self._written + gap + rest):
            self._attempt, self._taken = self._broken + gap + self._attempt, len(self._broken)
            self._broken, self._resumes = "", False
            yield from self._take(whole=True)
        else:
            yield from self._begin_again()

    def _begin_again(self) -> Iterator[AgentEvent]:
        """From the start of the block in which this attempt first differs."""
        shared = len(os.path.commonprefix([self._broken, self._attempt]))  # noqa: RUF071
        differs_at = len(self._attempt) - len(self._attempt[shared:].lstrip())
        line_starts = [0, *(end.end() for end in _LINE_END.finditer(self._attempt))]
        blocks = (token.map for token in _BLOCKS.parse(self._attempt) if not token.level)
        starts = (line_starts[lines[0]] for lines in blocks if lines)
        self._taken = max((start for start in starts if start <= differs_at), default=0)
        self._broken, self._resumes, self._differed = "", False, True
        self._follows_new_sentence = False
        yield from self._close()

    def _unless_said(self, sentence: str) -> str:
        # "Do not wipe it" says something new when it follows a sentence that is new.
        refers_anew = self._follows_new_sentence and _REFERS_BACK.search(sentence)
        is_new = sentence.strip() not in self._said or refers_anew or closing_fence(self._written)
        self._follows_new_sentence = bool(is_new) if sentence.strip() else self._follows_new_sentence
        if is_new:
            return sentence
        if sentence.endswith(" ") and (marker := _LIST_MARKER.match(sentence)):
            return marker[0]
        return "\n" if sentence.endswith("\n") and self._written[-1:] not in "\n" else ""

    def _write(self, text: str) -> Iterator[AgentEvent]:
        if text:
            self._written += text
            yield Text(text)

    def _close(self) -> Iterator[AgentEvent]:
        yield from self._write(closing_fence(self._written))
        if self._written:
            self._written = ""
            yield MessageEnded()


def _prose(markdown: str) -> set[str]:
    """Its sentences, but for code and tables, which break if a line is left out."""
    lines = _LINE_END.split(markdown)
    texts = (each.map for each in _BLOCKS.parse(markdown) if each.type in ("paragraph_open", "heading_open"))
    prose = "\n".join(line for span in texts if span for line in lines[span[0] : span[1]] if "|" not in line)
    return {sentence.strip() for sentence in _sentences(prose) if any(map(str.isalpha, sentence))}


def _sentences(text: str) -> list[str]:
    """They add up to the text. The last has not ended, and can be empty."""
    ends = [end.end() for end in _SENTENCE_END.finditer(text)]
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True)]
