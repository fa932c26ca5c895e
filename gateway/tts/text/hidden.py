"""Drops what is never spoken: the model's reasoning, and HTML comments."""

from gateway.tts.text.blocks import Blocks

_CLOSERS = {"<think>": "</think>", "<thinking>": "</thinking>", "<!--": "-->"}
_TAGS = {*_CLOSERS, "</think>", "</thinking>"}
_TAG_STARTS = {tag[:length] for tag in _TAGS for length in range(1, len(tag))}


class Hidden:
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
            if tag in _TAGS:
                self._held, self._closer = "", _CLOSERS.get(tag, "")
            elif tag in _TAG_STARTS:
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
