"""A recording on its way to words. It is on disk only until then, so that a crash does not lose it."""

import asyncio
import contextlib
import os
import shutil
import time
from pathlib import Path
from typing import IO

from gateway.audio.files import TooLong, decode, length_s
from gateway.call.services import Engines
from gateway.chats.chat import Chat
from gateway.chats.store import State, Turn
from gateway.language.errors import SpokenError
from gateway.stt.vocabulary import Vocabulary
from gateway.stt.whisper.recordings import transcribe_recording
from signaling.line import Pcm

LONGEST_UPLOAD_S = 30 * 60
# Decoded, a minute takes 4 MiB. So few long ones are open at once, and short ones do not wait for them.
_SHORT_S, _SHORT_AT_ONCE, _LONG_AT_ONCE = 60, 4, 1


class Uploads:
    def __init__(self, folder: Path, models: Engines, words_file: Path, tasks: asyncio.TaskGroup) -> None:
        self._folder, self._models, self._words_file, self._tasks = folder, models, words_file, tasks
        self._short, self._long = asyncio.Semaphore(_SHORT_AT_ONCE), asyncio.Semaphore(_LONG_AT_ONCE)
        self._transcribing: set[asyncio.Task[None]] = set()

    def recover(self, turns: list[tuple[Chat, Turn]]) -> None:
        """Takes up the turns that the last run left, and removes any other file."""
        for file in set(self._folder.glob("*")) - {self._file(turn) for _, turn in turns}:
            _remove(file)
        for chat, turn in turns:
            self._begin(chat, turn)

    def stop(self) -> None:
        for task in self._transcribing:
            task.cancel()

    async def receive(self, chat: Chat, upload: IO[bytes]) -> Path:
        """A chat receives one at a time. Raises TooLong, or OSError."""
        incoming = self._folder / f"incoming-{chat.id}"
        await asyncio.to_thread(_spool, upload, incoming)
        return incoming

    def assign(self, incoming: Path, chat: Chat, turn: Turn) -> None:
        incoming.rename(self._file(turn))
        self._begin(chat, turn)

    def _file(self, turn: Turn) -> Path:
        return self._folder / str(turn.id)

    def _begin(self, chat: Chat, turn: Turn) -> None:
        self._transcribing.add(task := self._tasks.create_task(self._transcribe(chat, turn)))
        task.add_done_callback(self._transcribing.discard)

    async def _transcribe(self, chat: Chat, turn: Turn) -> None:
        async with asyncio.TaskGroup() as tasks:
            work = [tasks.create_task(self._fill_in(chat, turn))]
            if chat.queue and chat.queue[0] is turn:
                work.append(tasks.create_task(_warm_agent(chat)))
            # It ends early if its chat is deleted.
            await chat.ended(turn)
            for task in work:
                task.cancel()
        _remove(self._file(turn))

    async def _fill_in(self, chat: Chat, turn: Turn) -> None:
        began_s = time.monotonic()
        try:
            words = await self._words(chat, self._file(turn))
            turn.stages_ms["upload"] = round((time.monotonic() - began_s) * 1000)
            chat.transcribed(turn, words)
        except Exception as error:
            if not isinstance(error, SpokenError):
                error = SpokenError("I could not transcribe that, so please say it again.", repr(error))
            if turn.state is State.TRANSCRIBING:
                chat.fail(turn, error)
        _remove(self._file(turn))

    async def _words(self, chat: Chat, file: Path) -> str:
        async with self._short if await asyncio.to_thread(_is_short, file) else self._long:
            audio, vocabulary = await asyncio.gather(
                asyncio.to_thread(_decode, file),
                asyncio.to_thread(Vocabulary.of, chat.folder, self._words_file),
            )
            words = await transcribe_recording(
                audio, self._models.whisper, self._models.listening, vocabulary
            )
        if not words:
            raise SpokenError("I heard no speech in that recording.")
        return words


async def _warm_agent(chat: Chat) -> None:
    """While Whisper works. The turn itself meets any failure again, and reports it."""
    with contextlib.suppress(Exception):
        await chat.warm()


def _remove(file: Path) -> None:
    # If it cannot be removed now, the next start tries again.
    with contextlib.suppress(OSError):
        file.unlink()


def _spool(upload: IO[bytes], file: Path) -> None:
    try:
        length_s(upload, LONGEST_UPLOAD_S)
    except TooLong:
        raise
    except SpokenError:
        # It becomes a turn all the same, which fails with the cause.
        pass
    upload.seek(0)
    file.parent.mkdir(mode=0o700, exist_ok=True)
    try:
        with open(file, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as spooled:
            shutil.copyfileobj(upload, spooled)
    except OSError:
        file.unlink(missing_ok=True)
        raise


def _is_short(file: Path) -> bool:
    with file.open("rb") as opened:
        return length_s(opened, LONGEST_UPLOAD_S) <= _SHORT_S


def _decode(file: Path) -> Pcm:
    with file.open("rb") as opened:
        return decode(opened, LONGEST_UPLOAD_S)
