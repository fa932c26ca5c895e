"""The files of one recorded call: a scenario, the audio of both directions, and a journal."""

import contextlib
import io
import json
import logging
import os
import tempfile
import time
import wave
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from gateway.base.errors import StartError
from gateway.base.toml_values import toml_value
from gateway.replay.journal import Entry
from gateway.replay.scenario import CallSettings
from signaling.line import FRAME_SAMPLES, RATE, Pcm
from signaling.media.pcm import silence

log = logging.getLogger(__name__)

_SCENARIO = """\
about = {about}

[[caller]]
play = "caller.wav"
at_s = 0
hang_up = true

[settings]
{settings}
[agent]
journal = "journal.jsonl"

# The turns as the gateway took them. If it got them wrong, correct them and this call is a test.
[expect]
turns = [
{turns}]
"""


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise StartError(f"--record: cannot write to {folder}: {error.strerror}.") from None


class Recording:
    """Everything is written at once, so a crash loses nothing. A failure ends the recording, not the call."""

    def __init__(self, parent: Path, settings: CallSettings) -> None:
        self._settings = settings
        self._about = f"A call on {settings.chat}, {time.strftime('%Y-%m-%d at %H:%M')}"
        self._files = contextlib.ExitStack()
        self._open = True
        with self._writing():
            self._folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d_%H%M%S_"), dir=parent))
            self._caller, self._gateway = self._wav("caller.wav"), self._wav("gateway.wav")
            self._journal = self._files.enter_context(self._create("journal.jsonl"))
            log.info("Recording the call in %s", self._folder)
        # A frame answers the one that has just ended, so this lines the two files up.
        self.sent(silence(FRAME_SAMPLES))
        self.expect([])

    def received(self, frame: Pcm) -> None:
        if self._open:
            with self._writing():
                self._caller.writeframes(_sixteen_bits(frame))

    def sent(self, frame: Pcm) -> None:
        if self._open:
            with self._writing():
                self._gateway.writeframes(_sixteen_bits(frame))

    def note(self, entry: Entry) -> None:
        if self._open:
            with self._writing():
                self._journal.write(f"{json.dumps(entry.model_dump(exclude_defaults=True))}\n".encode())

    def expect(self, turns: Sequence[str]) -> None:
        if not self._open:
            return
        settings = self._settings.model_dump(exclude_none=True)
        text = _SCENARIO.format(
            about=toml_value(self._about),
            settings="".join(f"{key} = {toml_value(value)}\n" for key, value in settings.items()),
            turns="".join(f"    {toml_value(turn)},\n" for turn in turns),
        )
        with self._writing():
            with io.BufferedWriter(self._create("scenario.new")) as file:
                file.write(text.encode(errors="replace"))
            (self._folder / "scenario.new").replace(self._folder / "scenario.toml")

    def close(self) -> None:
        self._open = False
        with contextlib.suppress(OSError):
            self._files.close()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            log.error("The recording stopped, and the call goes on without it: %s", error)
            self.close()

    def _create(self, name: str) -> io.FileIO:
        return io.FileIO(self._folder / name, "w", opener=lambda path, flags: os.open(path, flags, 0o600))

    def _wav(self, name: str) -> wave.Wave_write:
        """Each write brings its header up to date, so the file is whole at any moment."""
        writer = self._files.enter_context(wave.Wave_write(self._files.enter_context(self._create(name))))
        writer.setparams((1, 2, RATE, 0, "NONE", ""))
        return writer


def _sixteen_bits(frame: Pcm) -> bytes:
    """The exact inverse of how a file is read, so that the replay hears what the call heard."""
    return bytes(np.clip(np.round(frame * 32768), -32768, 32767).astype(np.int16).data)
