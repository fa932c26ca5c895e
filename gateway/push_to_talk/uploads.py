"""A recording on its way to words. It is on disk only until then, so that a crash does not lose it."""

import asyncio
import contextlib
import os
import shutil
import time
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import IO

from gateway.audio.files import TooLong, decode, length_s
from gateway.call.services import Engines
from gateway.chats.chat import Chat
from gateway.chats.turn import State, Turn
from gateway.language.en import chats as sentences
from gateway.language.errors import SpokenError
from gateway.stt.vocabulary import Vocabulary
from signaling.line import Pcm

LONGEST_UPLOAD_S = 30 * 60
# Decoded, a minute takes 4 MiB. So few long ones are open at once, and short ones do not wait for them.
_SHORT_S, _SHORT_AT_ONCE, _LONG_AT_ONCE = 60, 4, 1

# Runs work in the background, until the gateway stops.
Spawn = Callable[[Coroutine[None, None, None]], object]


class Uploads:
    def __init__(self, folder: Path, engines: Engines, words_file: Path, spawn: Spawn) -> None:
        self._folder, self._engines, self._words_file, self._spawn = folder, engines, words_file, spawn
        self._short, self._long = asyncio.Semaphore(_SHORT_AT_ONCE), asyncio.Semaphore(_LONG_AT_ONCE)

    def recover(self, turns: list[tuple[Chat, Turn]]) -> None:
        """Takes up the turns that the last run left, and removes any other file."""
        for file in set(self._folder.glob("*")) - {self._file(turn) for _, turn in turns}:
            _remove(file)
        for chat, turn in turns:
            self._spawn(self._transcribe(chat, turn))

    async def receive(self, chat: Chat, upload: IO[bytes], submit: Callable[[], Turn]) -> Turn:
        """Writes an upload to disk, then makes its turn. One at a time for each chat. Raises SpokenError."""
        incoming, turn = self._folder / f"incoming-{chat.id}", None
        try:
            await asyncio.to_thread(_spool, upload, incoming)
            turn = submit()
            incoming.rename(self._file(turn))
            self._spawn(self._transcribe(chat, turn))
        except OSError as error:
            turn = turn or submit()
            chat.fail(turn, SpokenError.of(error))
        finally:
            _remove(incoming)
        return turn

    def _file(self, turn: Turn) -> Path:
        return self._folder / str(turn.id)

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
            chat.record_stage(turn, "upload", round((time.monotonic() - began_s) * 1000))
            chat.transcribed(turn, words)
        except Exception as error:
            if not isinstance(error, SpokenError):
                error = SpokenError(sentences.NOT_TRANSCRIBED, repr(error))
            if turn.state is State.TRANSCRIBING:
                chat.fail(turn, error)
        _remove(self._file(turn))

    async def _words(self, chat: Chat, file: Path) -> str:
        async with self._short if await asyncio.to_thread(_is_short, file) else self._long:
            audio, vocabulary = await asyncio.gather(
                asyncio.to_thread(_decode, file),
                asyncio.to_thread(Vocabulary.of, chat.folder, self._words_file),
            )
            words = await self._engines.stt.transcribe(audio, vocabulary, self._engines.stt_workers)
        if not words:
            raise SpokenError(sentences.NO_SPEECH)
        return words


async def _warm_agent(chat: Chat) -> None:
    """Starts the agent while the recognizer works. The turn meets any failure again, and reports it."""
    with contextlib.suppress(Exception):
        await chat.runner.warm()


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
        # On a full disk, the failed turn needs the room.
        file.unlink(missing_ok=True)
        raise


def _is_short(file: Path) -> bool:
    with file.open("rb") as opened:
        return length_s(opened, LONGEST_UPLOAD_S) <= _SHORT_S


def _decode(file: Path) -> Pcm:
    with file.open("rb") as opened:
        return decode(opened, LONGEST_UPLOAD_S)
