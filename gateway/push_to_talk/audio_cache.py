"""The rendered replies that can still be fetched. They are only in memory, so none outlives the gateway."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from gateway.base.workers import Workers
from gateway.chats.events import ChatDeleted, ChatEvent, ChatReset, TurnChanged
from gateway.chats.turn import State, Turn
from gateway.push_to_talk.rendered_reply import Chunk, Grouping, RenderedReply
from gateway.tts.fallback import FallbackTts

log = logging.getLogger(__name__)

T = TypeVar("T")

# Three hours of speech.
_MOST_BYTES, _MOST_REPLIES = 64 * 1024 * 1024, 1000
# How long audio is kept beyond the time that it takes to play.
_GRACE_S = 60


@dataclass(eq=False)
class _Entry:
    # Empty and 0 for a reply that belongs to no turn.
    chat_id: str
    turn_id: int
    # Its client may still be playing an earlier reply.
    queued: bool
    rendering: asyncio.Task[None]
    expiry: asyncio.TimerHandle | None = None


class _OneAtATime:
    """Runs one job at a time, so that any number of replies leave the other workers free for calls."""

    def __init__(self, workers: Workers) -> None:
        self._workers, self._lock = workers, asyncio.Lock()

    async def run(self, job: Callable[[], T], slack_s: float = 0) -> T:
        async with self._lock:
            return await self._workers.run(job, slack_s)


class AudioCache:
    def __init__(self, tts: FallbackTts, tasks: asyncio.TaskGroup) -> None:
        self._tts, self._tasks = tts, tasks
        self._background = _OneAtATime(tts.workers)
        # The oldest first.
        self._entries: dict[RenderedReply, _Entry] = {}

    def __contains__(self, reply: RenderedReply) -> bool:
        return reply in self._entries

    def put(
        self,
        reply: RenderedReply,
        turn: Turn | None = None,
        queued: bool = False,
        on_degraded: Callable[[], None] = lambda: None,
    ) -> None:
        """Keeps the reply and begins to render it."""
        rendering = self._tasks.create_task(self._render(reply, on_degraded))
        rendering.add_done_callback(lambda _: reply.release())
        self._entries[reply] = _Entry(turn.chat_id if turn else "", turn.id if turn else 0, queued, rendering)
        if not turn:
            self._expire(reply, reply.longest_s)
        self._make_room()

    def play_again(self, reply: RenderedReply) -> None:
        """Keeps a reply that is handed out once more as if it were new."""
        entry = self._entries[reply]
        if entry.expiry:
            entry.expiry.cancel()
        entry.expiry = None
        for chunk in reply.chunks:
            chunk.fetched = False

    def of_turn(self, turn: Turn) -> list[RenderedReply]:
        return [reply for reply, entry in self._entries.items() if entry.turn_id == turn.id]

    async def fetch(self, name: str) -> Chunk | None:
        """The chunk of that name, once it has been rendered."""
        chunks = (chunk for reply in self._entries for chunk in reply.chunks)
        if chunk := next((chunk for chunk in chunks if chunk.name == name), None):
            await chunk.settled.wait()
            chunk.fetched = True
        return chunk

    def follow(self, event: ChatEvent) -> None:
        match event:
            case TurnChanged(turn=turn) if not turn.state.open and turn.state is not State.UNFINISHED:
                self._turn_ended(turn)
            case ChatReset() | ChatDeleted():
                for reply in self._of_chat(event.chat_id):
                    # A turn that runs through a reset is still answered.
                    if reply.written.is_set() or isinstance(event, ChatDeleted):
                        self._drop(reply)

    def _turn_ended(self, turn: Turn) -> None:
        """Drops the audio of a chat's earlier turns when a turn ends, however that one came in.

        Audio that somebody is still playing, or has yet to reach, lasts for as long as that can take.
        """
        replies = self._of_chat(turn.chat_id)
        for reply in replies:
            entry = self._entries[reply]
            if entry.turn_id >= turn.id:
                continue
            entry.queued |= turn.created_at < reply.written_at
            fetched = [chunk.fetched for chunk in reply.chunks]
            # Only a client that is about to play a reply asks for it by the sentence.
            wanted = entry.queued or any(fetched) or reply.grouping is Grouping.SENTENCES
            if turn.created_at < reply.written_at or (wanted and not all(fetched)):
                self._expire(reply, sum(each.longest_s for each in replies))
            else:
                self._drop(reply)

    def clear(self) -> None:
        for reply in list(self._entries):
            self._drop(reply)

    def _of_chat(self, chat_id: str) -> list[RenderedReply]:
        return [reply for reply, entry in self._entries.items() if entry.chat_id == chat_id]

    async def _render(self, reply: RenderedReply, on_degraded: Callable[[], None]) -> None:
        def on_sound() -> None:
            if reply.degraded:
                on_degraded()
            self._make_room()

        try:
            await reply.render(self._tts, self._background, on_sound)
        except Exception:
            log.exception("A reply could not be read aloud")
            self._drop(reply)

    def _expire(self, reply: RenderedReply, playing_s: float) -> None:
        entry = self._entries[reply]
        # A reply that is still being written gets its expiry from a later turn.
        if not entry.expiry and reply.written.is_set():
            entry.expiry = asyncio.get_running_loop().call_later(playing_s + _GRACE_S, self._drop, reply)

    def _make_room(self) -> None:
        size = sum(reply.size for reply in self._entries)
        while size > _MOST_BYTES or len(self._entries) > _MOST_REPLIES:
            self._drop(oldest := next(iter(self._entries)))
            size -= oldest.size

    def _drop(self, reply: RenderedReply) -> None:
        if entry := self._entries.pop(reply, None):
            entry.rendering.cancel()
            if entry.expiry:
                entry.expiry.cancel()
