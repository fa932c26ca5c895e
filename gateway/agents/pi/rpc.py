"""A pi subprocess, and the JSON lines to and from it (pi's docs/rpc.md)."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gateway.agents.pi.install import pi_environment
from gateway.agents.reaper import ProcessReaper

Record = dict[str, Any]

# One record can hold every message of a turn.
_LINE_LIMIT_BYTES = 256 * 2**20
_STDERR_KEPT_BYTES = 2000
_EXIT_GRACE_S = 2


class RpcError(Exception):
    """pi refused a command, or has exited."""


class PiRpc:
    def __init__(
        self, process: asyncio.subprocess.Process, on_event: Callable[[Record], None], reaper: ProcessReaper
    ) -> None:
        self._process, self._on_event, self._reaper = process, on_event, reaper
        self._ids = itertools.count()
        self._replies: dict[str, asyncio.Future[Record]] = {}
        self._stderr = b""
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def spawn(
        cls, argv: list[str], cwd: Path, on_event: Callable[[Record], None], has_shell: bool
    ) -> "PiRpc":
        """`on_event` ends with one of type "exit". With `has_shell`, what pi started ends when it does."""
        pipe, reaper = asyncio.subprocess.PIPE, ProcessReaper()
        try:
            if has_shell:
                await reaper.start()
            process = await asyncio.create_subprocess_exec(
                *argv,
                cwd=cwd,
                env=pi_environment() | reaper.mark,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                limit=_LINE_LIMIT_BYTES,
                # Ctrl-C is for the gateway, which then closes pi. pi also ends when its stdin does.
                start_new_session=True,
            )
        except BaseException:
            await reaper.reap()
            raise
        return cls(process, on_event, reaper)

    @property
    def running(self) -> bool:
        return not self._reader.done()

    def send(self, record: Record) -> None:
        assert self._process.stdin
        self._process.stdin.write(json.dumps(record).encode() + b"\n")

    async def command(self, kind: str, **fields: str) -> Record:
        if not self.running:
            raise RpcError(self._exit_report())
        key = str(next(self._ids))
        self._replies[key] = asyncio.get_running_loop().create_future()
        self.send({"id": key, "type": kind, **fields})
        try:
            reply = await self._replies[key]
        finally:
            del self._replies[key]
        if not reply["success"]:
            raise RpcError(reply["error"])
        return reply.get("data") or {}

    async def close(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        try:
            await asyncio.wait([self._reader], timeout=_EXIT_GRACE_S)
        finally:
            self._kill()
        await self._reaper.reap()
        await self._process.wait()

    def _kill(self) -> None:
        self._reaper.reap_soon()
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()

    async def _read(self) -> None:
        try:
            await asyncio.gather(self._read_records(), self._read_stderr())
            await self._process.wait()
        finally:
            self._kill()
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_exception(RpcError(self._exit_report()))
            self._on_event({"type": "exit", "report": self._exit_report()})

    async def _read_records(self) -> None:
        assert self._process.stdout
        # A last line with no LF was cut short by pi's death.
        while (line := await self._process.stdout.readline()).endswith(b"\n"):
            record = json.loads(line)
            if record["type"] != "response":
                self._on_event(record)
            elif (reply := self._replies.get(record.get("id"))) and not reply.done():
                reply.set_result(record)

    async def _read_stderr(self) -> None:
        assert self._process.stderr
        while chunk := await self._process.stderr.read(_STDERR_KEPT_BYTES):
            self._stderr = (self._stderr + chunk)[-_STDERR_KEPT_BYTES:]

    def _exit_report(self) -> str:
        stderr = self._stderr.decode(errors="replace")
        return f"pi exited with status {self._process.returncode}. {stderr}".strip()
