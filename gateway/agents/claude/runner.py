"""Runs turns in Claude Code. Only this module imports its SDK, which takes over a second."""

import asyncio
import collections
import contextlib
import json
import time
import uuid
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import claude_agent_sdk as sdk

from gateway.agents import modes
from gateway.agents.agent import AgentEvent, Notice, Request
from gateway.agents.claude.install import claude_environment, detached_launcher, gateway_variables
from gateway.agents.claude.session import CALL_TITLE, ClaudeSession
from gateway.agents.failures import not_started, provider_failure
from gateway.agents.pi.rpc import Record, RpcError
from gateway.agents.pi.setup import COMMAND_TIMEOUT_S, PiSetup
from gateway.agents.pi.tools import ToolHost, ToolPermissions
from gateway.agents.reaper import ProcessReaper
from gateway.agents.turn import ABORT_TIMEOUT_S, StallTimer, TurnReader, well_formed
from gateway.language.en import agents as sentences
from gateway.language.errors import SpokenError

# An error says that Claude Code or its tool host has exited.
Received = sdk.Message | SpokenError

_SERVER = "orderwire"
_FLAGS = ("restricted", "safe-mode", "disable-slash-commands", "no-chrome", "replay-user-messages")
_LINE_LIMIT_BYTES = 256 * 2**20
_STDERR_KEPT_LINES = 10
# Claude Code reports an error as a message of this model's.
_NO_MODEL = "<synthetic>"
_CUTS = ("max_tokens", "model_context_window_exceeded")
_REMEMBERED_TURNS = 16
_QUOTED_CHARS = 80


@dataclass(frozen=True)
class Launch:
    """The settings that only a new process can change."""

    editing: bool
    model: str | None
    thinking: str | None
    instructions: str

    def options(self, project: Path) -> dict[str, Any]:
        prompt = modes.of(project, self.editing).system_prompt
        if self.instructions:
            prompt += f"\n\n<project_instructions>\n{self.instructions}\n</project_instructions>"
        # A snapshot would keep the prompt of the mode, or of the terminal, in which the session began.
        options: dict[str, Any] = {"system_prompt": {"type": "custom", "prompt": prompt, "snapshot": False}}
        # With none named, a session would go on with the model of its last turn.
        model = self.model or gateway_variables().get("ANTHROPIC_MODEL") or "default"
        # pi's name for the same model works too, so that one alias serves both agents.
        options["model"] = model.removeprefix("anthropic/")
        if self.thinking in (None, "off"):
            # Its largest models cannot stop thinking. They can only be brief about it.
            return options | {"thinking": {"type": "disabled"}, "effort": "low"}
        return options | {"effort": "low" if self.thinking == "minimal" else self.thinking}


class ClaudeProcess:
    """A Claude Code process that has our tools, and none of its own, the user's or the repo's."""

    def __init__(self, launch: Launch, on_message: Callable[[Received], None]) -> None:
        self.launch, self._on_message = launch, on_message
        self.client = sdk.ClaudeSDKClient()
        self._reaper = ProcessReaper()
        self._reader: asyncio.Task[None] | None = None
        self._stderr: collections.deque[str] = collections.deque(maxlen=_STDERR_KEPT_LINES)

    @property
    def running(self) -> bool:
        return bool(self._reader and not self._reader.done())

    async def start(
        self, program: Path, project: Path, session: Path, tools: ToolHost, offered: list[Record]
    ) -> None:
        """Raises OSError."""
        served = [
            sdk.SdkMcpTool(it["name"], it["description"], it["parameters"], partial(tools.use, it["name"]))
            for it in offered
        ]
        self.client.options = sdk.ClaudeAgentOptions(
            cwd=project,
            env=claude_environment() | self._reaper.mark,
            tools=[],
            mcp_servers={_SERVER: sdk.create_sdk_mcp_server(_SERVER, tools=served)},
            strict_mcp_config=True,
            # The tools themselves ask for approval.
            allowed_tools=[f"mcp__{_SERVER}"],
            permission_mode="dontAsk",
            setting_sources=[],
            # Otherwise "@path" in the caller's words would read that file.
            verbatim_prompts=True,
            include_partial_messages=True,
            extra_args={**dict.fromkeys(_FLAGS), "name": CALL_TITLE},
            max_buffer_size=_LINE_LIMIT_BYTES,
            stderr=self._stderr.append,
            # Given a path, Claude Code goes on writing there.
            resume=str(session),
            **self.launch.options(project),
        )
        # Closing its input would not end it: Claude Code first finishes its turn.
        await self._reaper.start()
        try:
            self.client.options.cli_path = await asyncio.to_thread(detached_launcher, program)
            await self.client.connect()
        except Exception as error:
            raise OSError(self._report(error)) from error
        self._reader = asyncio.create_task(self._read())

    async def send(self, key: str, *texts: str) -> None:
        async def message() -> AsyncIterator[Record]:
            content = [{"type": "text", "text": text} for text in texts]
            yield {"type": "user", "uuid": key, "message": {"role": "user", "content": content}}

        await self.client.query(message())

    async def close(self) -> None:
        if self._reader:
            self._reader.cancel()
        # The SDK stops reading first, or it would log the exit as a fault.
        await asyncio.gather(self.client.disconnect(), self._reaper.reap(), return_exceptions=True)

    async def _read(self) -> None:
        cause: object = ""
        try:
            async for message in self.client.receive_messages():
                self._on_message(message)
        except Exception as error:
            # The SDK raises plain exceptions too.
            cause = error
        self._reaper.reap_soon()
        self._on_message(SpokenError(sentences.CRASHED, self._report(cause)))

    def _report(self, cause: object) -> str:
        return " ".join(["Claude Code exited.", *self._stderr, str(cause)]).strip()


class ClaudeTurn(TurnReader[Received]):
    """Reads Claude Code's messages for one turn."""

    def __init__(self, resets_at: int | None) -> None:
        super().__init__()
        # Ids of our messages that it has not taken up yet. Late steering gets a result of its own.
        self.queued: set[str] = set()
        # When the usage limit that has been reached resets. Claude Code reports only changes.
        self.resets_at = resets_at
        self._streaming = self._calls_a_tool = False
        self._streamed_id = ""

    def new_message(self) -> str:
        self.queued.add(key := str(uuid.uuid4()))
        return key

    def read(self, message: Received) -> Iterator[AgentEvent]:
        match message:
            case SpokenError():
                raise message
            case sdk.StreamEvent(event=event):
                yield from self._stream(event)
            case sdk.AssistantMessage() if message.model != _NO_MODEL:
                yield from self._blocks(message)
            case sdk.UserMessage(uuid=key) if key in self.queued:
                self.queued -= {key}
                yield from self._steered()
            case sdk.UserMessage(content=content):
                results = [part for part in content if isinstance(part, sdk.ToolResultBlock)]
                for result in results:
                    self._tool_ended(result.tool_use_id, result.content)
                # Claude Code itself asks for the rest of a message that broke off after a whole block.
                if not results:
                    self._text.expect_the_rest()
            case sdk.RateLimitEvent(rate_limit_info=limit):
                self.resets_at = limit.resets_at if limit.status == "rejected" else None
            # A refused sign-in is tried again too, but that is not worth announcing.
            case sdk.SystemMessage(subtype="api_retry") if message.data.get("error_status") not in (401, 403):
                yield from self._retry()
            case sdk.SystemMessage(subtype="status", data=status):
                was_compacting, self._compacting = self._compacting, status.get("status") == "compacting"
                if self._compacting and not was_compacting:
                    yield Notice(sentences.COMPACTING)
            case sdk.ResultMessage():
                yield from self._result(message)
        # A stop would discard the caller's queued words.
        if self._calls_a_tool and not (self._streaming or self.queued):
            yield from self._stop_a_runaway()

    def _stream(self, event: Record) -> Iterator[AgentEvent]:
        match event:
            case {"type": "message_start", "message": {"id": key}}:
                self._streaming, self._streamed_id, self._calls_a_tool = True, key, False
            case {"type": "content_block_start", "content_block": {"type": kind}}:
                self.reasoning = kind in ("thinking", "redacted_thinking")
            case {"type": "content_block_delta", "delta": {"type": "text_delta", "text": delta}}:
                yield from self._text.add(delta)
            case {"type": "message_delta", "delta": {"stop_reason": reason}}:
                self._streaming = self.reasoning = False
                yield from self._stopped(reason)
            # A dropped stream gets this too, but no `message_delta`.
            case {"type": "message_stop"} if self._streaming:
                self._streaming = self.reasoning = False
                yield from self._text.break_off()
                yield from self._retry()

    def _blocks(self, message: sdk.AssistantMessage) -> Iterator[AgentEvent]:
        for block in message.content:
            if isinstance(block, sdk.ToolUseBlock):
                self._calls_a_tool = True
                name = block.name.removeprefix(f"mcp__{_SERVER}__")
                yield from self._tool_started(block.id, name, block.input)
            # When a stream reports an error, Claude Code asks again without one.
            elif isinstance(block, sdk.TextBlock) and message.message_id != self._streamed_id:
                self._calls_a_tool = False
                yield from self._text.add(block.text)
                yield from self._stopped(message.stop_reason)

    def _stopped(self, reason: str | None) -> Iterator[AgentEvent]:
        if reason in _CUTS:
            yield from self._message_cut(self._calls_a_tool)
        elif reason == "refusal":
            yield from self._text.break_off()
        else:
            yield from self._message_ended()

    def _result(self, result: sdk.ResultMessage) -> Iterator[AgentEvent]:
        self.queued -= set(result.user_message_uuids or [])
        self.settled = self.over = not self.queued
        self.failure = None
        # It counts an answer as an error when it has asked for the rest in vain.
        if result.is_error and (self._ending != sentences.CUT_SHORT or result.api_error_status):
            causes = [result.api_error_status, result.result, *(result.errors or [])]
            detail = well_formed(" ".join(str(cause) for cause in causes if cause)) or result.subtype
            wait_s = self.resets_at - time.time() if self.resets_at else None
            self.failure = provider_failure(detail, result.stop_reason or "", wait_s)
        if self.over:
            yield from self._conclude()


class HeardNotes:
    """Notes to the model on how much of a reply the caller heard, since its context cannot be rewritten."""

    def __init__(self) -> None:
        self._questions: dict[int, str] = {}
        self._reported: dict[int, str | None] = {}

    def notes(self, request: Request) -> list[str]:
        """What it has not been told yet. Call it once for each turn."""
        notes = []
        for turn, heard in sorted(request.heard.items()):
            nameable = turn in self._questions or turn == request.after_turn
            if self._reported.get(turn) == heard or not nameable:
                continue
            reply = f"your reply to {self._questions[turn]}" if turn in self._questions else "your last reply"
            if heard is None:
                part = f"all of {reply} after all"
            else:
                part = f"only this much of {reply}: {_quoted(heard)}" if heard else f"none of {reply}"
            notes.append(f"<system-reminder>The caller heard {part}</system-reminder>")
        self._reported = dict(request.heard)
        self._questions[request.turn] = _quoted(request.text[:_QUOTED_CHARS])
        self._questions = dict(list(self._questions.items())[-_REMEMBERED_TURNS:])
        return notes


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


class ClaudeRunner:
    """Keeps Claude Code and its tool host running, and restarts them when a request needs other settings."""

    def __init__(self, program: Path, setup: PiSetup, session: ClaudeSession) -> None:
        self._program, self._setup, self._session = program, setup, session
        self._launch = Launch(editing=False, model=None, thinking=None, instructions="")
        self._tools: ToolHost | None = None
        self._process: ClaudeProcess | None = None
        self._starting = asyncio.Lock()
        self._heard = HeardNotes()
        self._turn: ClaudeTurn | None = None
        self._resets_at: int | None = None
        self._messages = asyncio.Queue[Received]()

    async def start(self, request: Request | None = None) -> tuple[ClaudeProcess, ToolHost]:
        """With no request, it uses the settings of the last one."""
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
        timer = StallTimer(self._setup.slow_s, self._setup.stall_s, emit)
        self._turn = turn = ClaudeTurn(self._resets_at)
        self._messages = asyncio.Queue()
        tools.permissions = permissions = ToolPermissions(tools.rpc, request, emit)
        try:
            await process.send(turn.new_message(), *self._heard.notes(request), request.text)
            await timer.follow(turn, self._messages)
        except sdk.ClaudeSDKError as error:
            raise SpokenError(sentences.CRASHED, str(error)) from error
        finally:
            tools.permissions = None
            permissions.cancel()
            try:
                if not turn.settled and not await self._interrupt(process, tools, turn):
                    await self.close()
            finally:
                self._turn, self._resets_at = None, turn.resets_at
        if turn.failure:
            raise turn.failure

    async def steer(self, text: str) -> bool:
        with contextlib.suppress(sdk.ClaudeSDKError):
            if self._process and self._turn and self._tools and self._tools.permissions:
                await self._process.send(self._turn.new_message(), text)
                return True
        return False

    async def models(self) -> list[str]:
        process, _ = await self.start()
        return [model["value"] for model in (await process.client.get_server_info() or {}).get("models", [])]

    async def close(self) -> None:
        process, tools, self._process, self._tools = self._process, self._tools, None, None
        await asyncio.gather(*(part.close() for part in (process, tools and tools.rpc) if part))

    async def _start(self, request: Request | None) -> tuple[ClaudeProcess, ToolHost]:
        launch, project = self._launch, self._session.project
        if request:
            launch = Launch(bool(request.approve), request.model, request.thinking, "")
        elif self._turn and self._process and self._tools:
            return self._process, self._tools
        if not (self._tools and self._tools.rpc.running and launch.editing == self._launch.editing):
            await self.close()
            tools = ToolHost(lambda report: self._receive(SpokenError(sentences.CRASHED, report)))
            await tools.start(self._setup, project, launch.editing)
            self._tools = tools
        offer = await self._tools.offer()
        self._launch = launch = replace(launch, instructions=offer["instructions"])
        if not (self._process and self._process.running and self._process.launch == launch):
            if self._process:
                await self._process.close()
            session = await asyncio.to_thread(self._session.mend)
            self._process = ClaudeProcess(launch, self._receive)
            await self._process.start(self._program, project, session, self._tools, offer["tools"])
        return self._process, self._tools

    def _receive(self, message: Received) -> None:
        if self._turn:
            self._messages.put_nowait(message)

    async def _interrupt(self, process: ClaudeProcess, tools: ToolHost, turn: ClaudeTurn) -> bool:
        """Stops the turn. False if the processes must be closed, as when queued words would start another."""
        # The SDK raises plain exceptions too.
        with contextlib.suppress(Exception):
            async with asyncio.timeout(ABORT_TIMEOUT_S):
                await tools.stop()
                if process.running and not turn.queued:
                    await process.client.interrupt()
                    while not isinstance(await self._messages.get(), sdk.ResultMessage):
                        pass
                    return True
        return False
