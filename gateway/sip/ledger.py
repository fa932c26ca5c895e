"""What must outlast a restart: the last hour's rings and wrong PINs, and who has given the right one."""

import asyncio
import logging
import time
from pathlib import Path

from pydantic import BaseModel

log = logging.getLogger(__name__)

_HOUR_S = 3600
_REMEMBERED_CALLERS = 20


class _Entries(BaseModel):
    times: dict[str, list[float]] = {}
    callers: list[str] = []


class Ledger:
    def __init__(self, file: Path) -> None:
        self._file, self._entries, self._writing = file, _Entries(), asyncio.Lock()
        try:
            self._entries = _Entries.model_validate_json(file.read_bytes())
        except FileNotFoundError:
            pass
        except (OSError, ValueError):
            log.warning("%s could not be read, so the hourly limits of SIP start afresh.", file)

    def in_last_hour(self, what: str) -> list[float]:
        return [at for at in self._entries.times.get(what, []) if abs(time.time() - at) < _HOUR_S]

    def add(self, what: str) -> None:
        self._entries.times[what] = [*self.in_last_hour(what), time.time()]

    def knows(self, caller: str) -> bool:
        return caller in self._entries.callers

    def remember(self, caller: str) -> None:
        others = [each for each in self._entries.callers if each != caller]
        self._entries.callers = [*others, caller][-_REMEMBERED_CALLERS:]

    async def save(self) -> bool:
        async with self._writing:
            try:
                await asyncio.to_thread(self._write, self._entries.model_dump_json())
            except OSError as error:
                log.warning("%s could not be written: %s.", self._file, error.strerror)
                return False
        return True

    def _write(self, text: str) -> None:
        draft = self._file.with_suffix(".new")
        draft.touch(mode=0o600)
        draft.write_text(text)
        draft.replace(self._file)
