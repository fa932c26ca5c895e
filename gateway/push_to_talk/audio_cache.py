"""The readings that can still be fetched. They are only in memory, so none outlives the gateway."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from gateway.base.workers import Workers
from gateway.chats.events import Changed, ChatEvent, Deleted, News, Reset
from gateway.chats.store import State, Turn
from gateway.push_to_talk.rendered_reply import Chunk, Grouping, RenderedReply
from gateway.tts.fallback import FallbackTts

log = logging.getLogger(__name__)

T = TypeVar("T")

# Three hours of speech.
_MOST_BYTES, _MOST_READINGS = 64 * 1024 * 1024, 1000
# Beyond the time that it takes to play.
_GRACE_S = 60


@dataclass(eq=False)
class _Entry:
    # Empty and 0 for a reading that belongs to no turn.
    chat_id: str
    turn_id: int
    # Its client may still be playing an earlier reply.
    queued: bool
    rendering: asyncio.Task[None]
    expiry: asyncio.TimerHandle | None = None


class _OneAtATime:
    """However many replies are being read, they leave the other workers free for calls."""

    def __init__(self, workers: Workers) -> None:
        self._workers, self._turn = workers, asyncio.Lock()

    async def run(self, job: Callable[[], T], slack_s: float = 0) -> T:
        async with self._turn:
            return await self._workers.run(job, slack_s)


class AudioCache:
    def __init__(self, voices: FallbackTts, tasks: asyncio.TaskGroup) -> None:
        self._voices, self._tasks = voices, tasks
        self._background = _OneAtATime(voices.workers)
        # The oldest first.
        self._entries: dict[RenderedReply, _Entry] = {}

    def __contains__(self, reading: RenderedReply) -> bool:
        return reading in self._entries

    def put(
        self,
        reading: RenderedReply,
        turn: Turn | None = None,
        queued: bool = False,
        on_degraded: Callable[[], None] = lambda: None,
    ) -> None:
        """Begins to render it."""
        rendering = self._tasks.create_task(self._render(reading, on_degraded))
        rendering.add_done_callback(lambda _: reading.release())
        self._entries[reading] = _Entry(
            turn.chat_id if turn else "", turn.id if turn else 0, queued, rendering
        )
        if not turn:
            self._expire(reading, reading.longest_s)
        self._make_room()

    def play_again(self, reading: RenderedReply) -> None:
        """It is handed out once more, so it is kept as if it were new."""
        entry = self._entries[reading]
        if entry.expiry:
            entry.expiry.cancel()
        entry.expiry = None
        for chunk in reading.chunks:
            chunk.fetched = False

    def of_turn(self, turn: Turn) -> list[RenderedReply]:
        return [reading for reading, entry in self._entries.items() if entry.turn_id == turn.id]

    async def fetch(self, name: str) -> Chunk | None:
        """Waits for its sound."""
        chunks = (chunk for reading in self._entries for chunk in reading.chunks)
        if chunk := next((chunk for chunk in chunks if chunk.name == name), None):
            await chunk.settled.wait()
            chunk.fetched = True
        return chunk

    def follow(self, turn: Turn, event: ChatEvent) -> None:
        """A turn that ends, by whatever entrance it came, ends the audio of those before it.

        Audio that somebody is still playing, or has yet to reach, lasts for as long as that can take.
        """
        if not isinstance(event, Changed) or turn.state.open or turn.state is State.UNFINISHED:
            return
        readings = self._of_chat(turn.chat_id)
        for reading in readings:
            entry = self._entries[reading]
            if entry.turn_id >= turn.id:
                continue
            entry.queued |= turn.created_at < reading.written_at
            fetched = [chunk.fetched for chunk in reading.chunks]
            # Only a client that is about to play a reply asks for it by the sentence.
            wanted = entry.queued or any(fetched) or reading.grouping is Grouping.SENTENCES
            if turn.created_at < reading.written_at or (wanted and not all(fetched)):
                self._expire(reading, sum(each.longest_s for each in readings))
            else:
                self._drop(reading)

    def watch(self, chat_id: str, news: News) -> None:
        if isinstance(news, Reset | Deleted):
            for reading in self._of_chat(chat_id):
                # A turn that runs through a reset is still answered.
                if reading.written.is_set() or isinstance(news, Deleted):
                    self._drop(reading)

    def clear(self) -> None:
        for reading in list(self._entries):
            self._drop(reading)

    def _of_chat(self, chat_id: str) -> list[RenderedReply]:
        return [reading for reading, entry in self._entries.items() if entry.chat_id == chat_id]

    async def _render(self, reading: RenderedReply, on_degraded: Callable[[], None]) -> None:
        def sounded() -> None:
            if reading.degraded:
                on_degraded()
            self._make_room()

        try:
            await reading.render(self._voices, self._background, sounded)
        except Exception:
            log.exception("A reply could not be read aloud")
            self._drop(reading)

    def _expire(self, reading: RenderedReply, playing_s: float) -> None:
        entry = self._entries[reading]
        # A reading that is still being written is timed by a later turn.
        if not entry.expiry and reading.written.is_set():
            entry.expiry = asyncio.get_running_loop().call_later(playing_s + _GRACE_S, self._drop, reading)

    def _make_room(self) -> None:
        size = sum(reading.size for reading in self._entries)
        while size > _MOST_BYTES or len(self._entries) > _MOST_READINGS:
            self._drop(oldest := next(iter(self._entries)))
            size -= oldest.size

    def _drop(self, reading: RenderedReply) -> None:
        if entry := self._entries.pop(reading, None):
            entry.rendering.cancel()
            if entry.expiry:
                entry.expiry.cancel()
