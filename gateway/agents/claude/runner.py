"""Runs turns in Claude Code, and keeps its process and that of its tools true to each request."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import claude_agent_sdk as sdk

from gateway.agents.agent import AgentEvent, Request
from gateway.agents.claude.heard import Heard
from gateway.agents.claude.process import ClaudeProcess, Exited, Launch
from gateway.agents.claude.session import ClaudeSession
from gateway.agents.claude.tool_host import ToolHost
from gateway.agents.claude.turn import ClaudeTurn
from gateway.agents.dialogs import ToolPermissions
from gateway.agents.failures import crashed, not_started
from gateway.agents.pi.rpc import RpcError
from gateway.agents.pi.setup import COMMAND_TIMEOUT_S, PiSetup
from gateway.agents.watchdog import Watchdog

_ABORT_TIMEOUT_S = 3


class ClaudeRunner:
    def __init__(self, program: Path, setup: PiSetup, session: ClaudeSession) -> None:
        self._program, self._setup, self._session = program, setup, session
        self._launch = Launch(editing=False, model=None, thinking=None, instructions="")
        self._tools: ToolHost | None = None
        self._process: ClaudeProcess | None = None
        self._starting = asyncio.Lock()
        self._heard = Heard()
        self._turn: ClaudeTurn | None = None
        self._resets_at: int | None = None
        self._messages = asyncio.Queue[sdk.Message | Exited]()

    async def start(self, request: Request | None = None) -> tuple[ClaudeProcess, ToolHost]:
        """With no request, as for the last one."""
        async with self._starting:
            try:
                async with asyncio.timeout(COMMAND_TIMEOUT_S):
                    return await self._start(request)
            except BaseException as error:
                await self.close()
                if isinstance(error, OSError | RpcError):
                    raise not_started(str(error)) from error
                raise

    async def ask(self, request: Request, emit: Callable[[AgentEvent], None]) -> None:
        process, tools = await self.start(request)
        watchdog = Watchdog(self._setup.slow_s, self._setup.stall_s, emit)
        self._turn = turn = ClaudeTurn(self._resets_at)
        self._messages = asyncio.Queue()
        tools.dialogs = dialogs = ToolPermissions(tools.rpc, request, emit)
        try:
            await process.say(turn.new_message(), *self._heard.notes(request), request.text)
            while not turn.over:
                message = await watchdog.next(self._messages, turn.busy, turn.reasoning)
                if isinstance(message, Exited):
                    raise crashed(message.report)
                for event in turn.read(message):
                    watchdog.emit(event)
        except sdk.ClaudeSDKError as error:
            raise crashed(str(error)) from error
        finally:
            tools.dialogs = None
            dialogs.cancel()
            try:
                if not turn.settled and not await self._interrupt(process, tools, turn):
                    await self.close()
            finally:
                self._turn, self._resets_at = None, turn.resets_at
        if turn.failure:
            raise turn.failure

    async def steer(self, text: str) -> bool:
        if not (self._process and self._turn and self._tools and self._tools.dialogs):
            return False
        try:
            await self._process.say(self._turn.new_message(), text)
        except sdk.ClaudeSDKError:
            return False
        return True

    async def models(self) -> list[str]:
        process, _ = await self.start()
        return [model["value"] for model in (await process.client.get_server_info() or {}).get("models", [])]

    async def close(self) -> None:
        process, tools, self._process, self._tools = self._process, self._tools, None, None
        await asyncio.gather(*(part.close() for part in (process, tools and tools.rpc) if part))

    async def _start(self, request: Request | None) -> tuple[ClaudeProcess, ToolHost]:
        launch = self._launch
        if request:
            launch = Launch(bool(request.approve), request.model, request.thinking, "")
        elif self._turn and self._process and self._tools:
            return self._process, self._tools
        if not (self._tools and self._tools.rpc.running and launch.editing == self._launch.editing):
            await self.close()
            tools = ToolHost(lambda report: self._receive(Exited(report)))
            await tools.start(self._setup, self._session.project, launch.editing)
            self._tools = tools
        offer = await self._tools.offer()
        self._launch = launch = replace(launch, instructions=offer["instructions"])
        if not (self._process and self._process.running and self._process.launch == launch):
            if self._process:
                await self._process.close()
            session = await asyncio.to_thread(self._session.options)
            self._process = ClaudeProcess(launch, self._receive)
            await self._process.start(
                self._program, self._session.project, session, self._tools, offer["tools"]
            )
        return self._process, self._tools

    def _receive(self, message: sdk.Message | Exited) -> None:
        if self._turn:
            self._messages.put_nowait(message)

    async def _interrupt(self, process: ClaudeProcess, tools: ToolHost, turn: ClaudeTurn) -> bool:
        """Whether both processes are fit for another turn. Words still queued would start one unasked."""
        # The SDK raises plain exceptions too.
        with contextlib.suppress(Exception):
            async with asyncio.timeout(_ABORT_TIMEOUT_S):
                await tools.stop()
                if process.running and not turn.queued:
                    await process.client.interrupt()
                    while not isinstance(await self._messages.get(), sdk.ResultMessage):
                        pass
                    return True
        return False
