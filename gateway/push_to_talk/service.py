"""Takes turns that come over HTTP into their chat's queue, and has their replies read aloud."""

import asyncio
import contextlib
import weakref
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

from gateway.call.services import Engines
from gateway.chats.chat import Chat
from gateway.chats.chats import Chats
from gateway.chats.events import ChatEvent, TurnEvent
from gateway.chats.reply import ReplyHandle
from gateway.chats.turn import State, Turn
from gateway.language.en import chats as sentences
from gateway.language.errors import SpokenError
from gateway.push_to_talk.audio_cache import AudioCache
from gateway.push_to_talk.rendered_reply import Grouping, RenderedReply
from gateway.push_to_talk.uploads import Uploads
from gateway.tts.engine import VoiceChoice
from gateway.tts.text import Phrase

# A reply's text is held no longer than this to learn whether its voice has fallen back.
_FIRST_SOUND_S = 2


class Stopping(Exception):
    """The gateway is shutting down. Turns that it has taken are kept for its next start."""


class PushToTalk:
    def __init__(self, chats: Chats, engines: Engines, state_dir: Path, words_file: Path) -> None:
        self._chats, self._tasks = chats, asyncio.TaskGroup()
        self.cache = AudioCache(engines.tts, self._tasks)
        self._uploads = Uploads(state_dir / "uploads", engines, words_file, self._spawn)
        self._submit_locks = weakref.WeakValueDictionary[str, asyncio.Lock]()
        self._background: set[asyncio.Task[object]] = set()
        self._stopping = False

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with self._chats.bus.subscribe(self.cache.follow):
            async with self._tasks:
                self._uploads.recover(self._chats.transcribing())
                yield
                self._stopping = True
                self.cache.clear()
                for task in self._background:
                    task.cancel()

    async def submit(
        self, chat: Chat, said: str | IO[bytes], overrides: Mapping[str, Any], client_id: str
    ) -> Turn:
        """Queues words or a recording. Once this returns, the turn outlasts its client and the gateway.

        Raises SpokenError.
        """

        def submit(text: str = "", state: State = State.TRANSCRIBING) -> Turn:
            self._check_running()
            return chat.submit(text, state, overrides=overrides, client_id=client_id)

        # The lock is fair, so typed words do not overtake a recording that is still being written to disk.
        async with self._submit_locks.setdefault(chat.id, asyncio.Lock()):
            if earlier := chat.sent_before(client_id):
                return earlier
            if isinstance(said, str):
                turn = submit(said, State.WAITING)
            else:
                turn = await self._uploads.receive(chat, said, submit)
        try:
            await chat.store.written()
        except SpokenError as error:
            if turn.state.open:
                chat.fail(turn, error)
        return turn

    async def ended(self, chat: Chat, turn: Turn) -> None:
        await self._await(partial(chat.ended, turn))

    async def read(self, chat: Chat, turn: Turn, choice: VoiceChoice, grouping: Grouping) -> RenderedReply:
        """Has a reply read aloud. Returns once the turn has ended, and its sound may still be on the way."""
        self._check_running()
        wanted = choice, grouping
        alike = (each for each in self.cache.of_turn(turn) if (each.choice, each.grouping) == wanted)
        # A voice that had failed may work again.
        rendered = next((each for each in alike if not each.degraded), None)
        handle = ReplyHandle(chat, turn)
        if rendered:
            self.cache.play_again(rendered)
            await self._await(rendered.written.wait)
        elif turn.state.open:
            rendered = RenderedReply(choice, grouping)
            self.cache.put(rendered, turn, len(chat.queue) > 1, handle.degraded)
            await self._await(partial(_follow, chat, turn, handle, rendered))
        else:
            rendered = RenderedReply(choice, grouping)
            rendered.add(await asyncio.to_thread(handle.catch_up, from_the_start=True))
            _finish(rendered, turn)
            self._check_running()
            self.cache.put(rendered, turn)
        if rendered not in self.cache and turn.notice:
            return await self.say(turn.notice, choice)
        return await _begun(rendered)

    async def say(self, sentence: str, choice: VoiceChoice) -> RenderedReply:
        """Has a notice read aloud, which belongs to no turn."""
        self._check_running()
        rendered = RenderedReply(choice, Grouping.WHOLE)
        rendered.add(ReplyHandle().write_notice(sentence))
        rendered.end()
        self.cache.put(rendered)
        return await _begun(rendered)

    def _spawn(self, work: Coroutine[None, None, object]) -> asyncio.Task[object]:
        self._background.add(task := self._tasks.create_task(work))
        task.add_done_callback(self._background.discard)
        return task

    async def _await(self, wait: Callable[[], Coroutine[None, None, object]]) -> None:
        """Waits in a task that goes on if the HTTP request is cancelled, and ends if the gateway stops."""
        self._check_running()
        await asyncio.wait([task := self._spawn(wait())])
        if task.cancelled():
            raise Stopping

    def _check_running(self) -> None:
        if self._stopping:
            raise Stopping


async def _follow(chat: Chat, turn: Turn, handle: ReplyHandle, rendered: RenderedReply) -> None:
    """Renders each segment as the agent writes it, until the turn ends."""

    def on_event(event: ChatEvent) -> None:
        if isinstance(event, TurnEvent) and event.turn is turn and not rendered.written.is_set():
            rendered.add(handle.follow(event))
            if not turn.state.open:
                _finish(rendered, turn)

    with chat.bus.subscribe(on_event, chat.id):
        rendered.add(handle.catch_up(from_the_start=True))
        if not turn.state.open:
            _finish(rendered, turn)
        await rendered.written.wait()


def _finish(rendered: RenderedReply, turn: Turn) -> None:
    """Ends a rendering, which is never left silent."""
    if not rendered.chunks:
        stopped = turn.state in (State.CANCELLED, State.UNFINISHED)
        rendered.add([Phrase(sentences.STOPPED if stopped else sentences.NOTHING_TO_READ, len(turn.reply))])
    rendered.end()


async def _begun(rendered: RenderedReply) -> RenderedReply:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(rendered.begun.wait(), _FIRST_SOUND_S)
    return rendered
