"""One reply read aloud, as a row of MP3 files. It is rendered while the reply is still being written."""

import asyncio
import math
import secrets
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum

from gateway.audio.files import Mp3
from gateway.base.workers import Workers
from gateway.chats.reply import Segment
from gateway.tts.engine import MAX_BUFFERED_S, PATIENCE_S, Speech, SynthesisRequest, VoiceChoice
from gateway.tts.fallback import FallbackTts
from gateway.tts.text import Phrase

# More than a call ever has buffered, so that a call's speech goes first.
_SLACK_S = MAX_BUFFERED_S + 1
# Somebody is waiting for the opening. The rest is rendered while that plays, so its voice may take longer.
_OPENING_CHARACTERS, _LATER_PATIENCE_S = 100, 4
_SLOWEST_CHARACTERS_PER_S = 10


class Grouping(Enum):
    """How many characters a chunk has before a sentence's end closes it."""

    SENTENCES = 0
    GROUPS = 150
    WHOLE = math.inf


@dataclass(eq=False)
class Chunk:
    # The part of the written reply that it says.
    start: int
    end: int
    name: str = field(default_factory=lambda: f"{secrets.token_urlsafe(18)}.mp3")
    characters: int = 0
    # Set once there is `data`, or never will be.
    settled: asyncio.Event = field(default_factory=asyncio.Event)
    data: bytes | None = None
    size: int = 0
    degraded: bool = False
    fetched: bool = False


class RenderedReply:
    def __init__(self, choice: VoiceChoice, grouping: Grouping) -> None:
        self.choice, self.grouping = choice, grouping
        self.chunks: list[Chunk] = []
        # When its last words were known.
        self.written_at = math.inf
        self.written = asyncio.Event()
        # Set once it is known which voice the reply begins in.
        self.begun = asyncio.Event()
        self._open: Chunk | None = None
        # A chunk's phrases, then None for its end. The reply's length bounds it.
        self._unrendered: asyncio.Queue[tuple[Chunk, str | None] | None] = asyncio.Queue()

    @property
    def degraded(self) -> bool:
        return any(chunk.degraded for chunk in self.chunks)

    @property
    def size(self) -> int:
        return sum(chunk.size for chunk in self.chunks)

    @property
    def longest_s(self) -> float:
        return sum(chunk.characters for chunk in self.chunks) / _SLOWEST_CHARACTERS_PER_S / self.choice.rate

    def add(self, phrases: Iterable[Segment | Phrase]) -> None:
        for phrase in phrases:
            if not self._open:
                self._open = Chunk(self.chunks[-1].end if self.chunks else 0, phrase.end)
                self.chunks.append(self._open)
            self._open.end = phrase.end
            self._open.characters += len(phrase.text)
            self._unrendered.put_nowait((self._open, phrase.text))
            first = len(self.chunks) == 1 and self.grouping is Grouping.GROUPS
            if phrase.ends_sentence and (first or self._open.characters >= self.grouping.value):
                self._close_chunk()

    def end(self) -> None:
        self._close_chunk()
        self._unrendered.put_nowait(None)
        self.written_at = time.time()
        self.written.set()

    def release(self) -> None:
        """Wakes all who wait for its sound, once nothing more will be rendered."""
        for event in (self.begun, *(chunk.settled for chunk in self.chunks)):
            event.set()

    async def render(self, tts: FallbackTts, background: Workers, on_sound: Callable[[], None]) -> None:
        """Renders each phrase as it is added, until `end`. All but the opening runs on `background`."""
        mp3, said, apologised = Mp3(), 0, False
        while unrendered := await self._unrendered.get():
            chunk, text = unrendered
            if text is None:
                chunk.data, mp3 = await asyncio.to_thread(mp3.finish), Mp3()
                chunk.size = len(chunk.data)
                chunk.settled.set()
                continue
            later = said > _OPENING_CHARACTERS or (chunk is not self.chunks[0])
            workers, patience_s = (background, _LATER_PATIENCE_S) if later else (tts.workers, PATIENCE_S)
            speech = Speech(text=text)
            rendered = await tts.render(SynthesisRequest(speech, workers, self.choice, _SLACK_S, patience_s))
            chunk.degraded |= speech.degraded
            if rendered or not apologised:
                chunk.size = await asyncio.to_thread(mp3.add, speech.samples if rendered else tts.apology)
            said, apologised = said + len(text), not rendered
            on_sound()
            self.begun.set()

    def _close_chunk(self) -> None:
        if self._open:
            self._unrendered.put_nowait((self._open, None))
        self._open = None
