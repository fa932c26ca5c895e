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
from gateway.chats.store import State, Turn
from gateway.language.errors import SpokenError
from gateway.push_to_talk import script
from gateway.push_to_talk.audio_cache import AudioCache
from gateway.push_to_talk.rendered_reply import Grouping, RenderedReply
from gateway.push_to_talk.uploads import Uploads
from gateway.tts.choice import VoiceChoice
from gateway.tts.text import normalize

# A reply's text is held no longer than this to learn whether its voice has fallen back.
_FIRST_SOUND_S = 2


class Stopping(Exception):
    """The gateway is shutting down. Turns that it has taken are kept for its next start."""


class PushToTalk:
    def __init__(self, chats: Chats, models: Engines, state_dir: Path, words_file: Path) -> None:
        self._chats, self._tasks = chats, asyncio.TaskGroup()
        self.shelf = AudioCache(models.voices, self._tasks)
        self._uploads = Uploads(state_dir / "uploads", models, words_file, self._tasks)
        self._doors = weakref.WeakValueDictionary[str, asyncio.Lock]()
        self._following: set[asyncio.Task[object]] = set()
        self._stopping = False

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with self._chats.listening(self.shelf.follow), self._chats.watching(self.shelf.watch):
            async with self._tasks:
                self._uploads.recover(self._chats.transcribing())
                yield
                self._stopping = True
                self._uploads.stop()
                self.shelf.clear()
                for task in self._following:
                    task.cancel()

    async def submit(
        self, chat: Chat, said: str | IO[bytes], overrides: Mapping[str, Any], client_id: str
    ) -> Turn:
        """Once this returns, the turn outlasts its client and the gateway. Raises SpokenError."""
        # The lock is fair, so typed words do not overtake a recording that is still being written to disk.
        async with self._doors.setdefault(chat.id, asyncio.Lock()):
            if earlier := chat.sent_before(client_id):
                return earlier
            submit = partial(self._store, chat, overrides, client_id)
            if isinstance(said, str):
                turn = submit(said, State.WAITING)
            else:
                turn = await self._submit_recording(chat, said, partial(submit, "", State.TRANSCRIBING))
        try:
            await chat.store.written()
        except SpokenError as error:
            if turn.state.open:
                chat.fail(turn, error)
        return turn

    async def ended(self, chat: Chat, turn: Turn) -> None:
        await self._await(partial(chat.ended, turn))

    async def read(self, chat: Chat, turn: Turn, choice: VoiceChoice, grouping: Grouping) -> RenderedReply:
        """Returns once the turn has ended. Its sound may still be on the way."""
        self._check_running()
        alike = (
            each for each in self.shelf.of_turn(turn) if (each.choice, each.grouping) == (choice, grouping)
        )
        # A voice that had failed may work again.
        reading = next((each for each in alike if not each.degraded), None)
        if reading:
            self.shelf.play_again(reading)
            await self._await(reading.written.wait)
        elif turn.state.open:
            reading = RenderedReply(choice, grouping)
            self.shelf.put(reading, turn, len(chat.queue) > 1, partial(_flag, chat, turn))
            await self._await(partial(script.follow, chat, turn, reading))
        else:
            reading = RenderedReply(choice, grouping)
            script.finish(reading, turn, await asyncio.to_thread(script.phrases_of, turn))
            self._check_running()
            self.shelf.put(reading, turn)
        if reading not in self.shelf and turn.notice:
            return await self.say(turn.notice, choice)
        return await _begun(reading)

    async def say(self, sentence: str, choice: VoiceChoice) -> RenderedReply:
        """For what belongs to no turn."""
        self._check_running()
        reading = RenderedReply(choice, Grouping.WHOLE)
        reading.add(normalize(sentence))
        reading.end()
        self.shelf.put(reading)
        return await _begun(reading)

    def _store(
        self, chat: Chat, overrides: Mapping[str, Any], client_id: str, text: str, state: State
    ) -> Turn:
        self._check_running()
        if self._chats.get(chat.id) is not chat:
            raise SpokenError("That chat was deleted.")
        return chat.submit(text, state, overrides=overrides, client_id=client_id)

    async def _submit_recording(self, chat: Chat, upload: IO[bytes], submit: Callable[[], Turn]) -> Turn:
        try:
            incoming = await self._uploads.receive(chat, upload)
        except OSError as error:
            chat.fail(turn := submit(), SpokenError.of(error))
            return turn
        try:
            turn = submit()
            try:
                self._uploads.assign(incoming, chat, turn)
            except OSError as error:
                chat.fail(turn, SpokenError.of(error))
            return turn
        finally:
            incoming.unlink(missing_ok=True)

    async def _await(self, wait: Callable[[], Coroutine[None, None, object]]) -> None:
        """It goes on if its request is cancelled, and ends if the gateway stops."""
        self._check_running()
        self._following.add(task := self._tasks.create_task(wait()))
        task.add_done_callback(self._following.discard)
        await asyncio.wait([task])
        if task.cancelled():
            raise Stopping

    def _check_running(self) -> None:
        if self._stopping:
            raise Stopping


def _flag(chat: Chat, turn: Turn) -> None:
    if not turn.audio_degraded:
        turn.audio_degraded = True
        chat.save(turn)


async def _begun(reading: RenderedReply) -> RenderedReply:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(reading.begun.wait(), _FIRST_SOUND_S)
    return reading
