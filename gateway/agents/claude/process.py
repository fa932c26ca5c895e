"""A Claude Code process that has our tools and nothing of its own, the user's or the repo's."""

import asyncio
import collections
import functools
import os
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import claude_agent_sdk as sdk

from gateway.agents import modes
from gateway.agents.claude.install import claude_environment, in_its_own_session
from gateway.agents.claude.tool_host import ToolHost
from gateway.agents.leash import ProcessReaper
from gateway.agents.pi.rpc import Record
from gateway.agents.session_files import CALL_TITLE

SERVER = "orderwire"

_FLAGS = ("restricted", "safe-mode", "disable-slash-commands", "no-chrome", "replay-user-messages")
_LINE_LIMIT_BYTES = 256 * 2**20
_STDERR_KEPT_LINES = 10


@dataclass(frozen=True)
class Exited:
    report: str


@dataclass(frozen=True)
class Launch:
    """All that takes a new process to change."""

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
        model = self.model or {**os.environ, **claude_environment()}.get("ANTHROPIC_MODEL") or "default"
        # pi's name for the same model works too, so that one alias serves both agents.
        options["model"] = model.removeprefix("anthropic/")
        if self.thinking in (None, "off"):
            # Its largest models cannot stop thinking. They can only be brief about it.
            return options | {"thinking": {"type": "disabled"}, "effort": "low"}
        return options | {"effort": "low" if self.thinking == "minimal" else self.thinking}


class ClaudeProcess:
    def __init__(self, launch: Launch, on_message: Callable[[sdk.Message | Exited], None]) -> None:
        self.launch = launch
        self.client = sdk.ClaudeSDKClient()
        self._on_message = on_message
        self._leash = ProcessReaper()
        self._reader: asyncio.Task[None] | None = None
        self._stderr: collections.deque[str] = collections.deque(maxlen=_STDERR_KEPT_LINES)

    @property
    def running(self) -> bool:
        return bool(self._reader and not self._reader.done())

    async def start(
        self, program: Path, project: Path, session: dict[str, Any], tools: ToolHost, offered: list[Record]
    ) -> None:
        """Raises OSError."""
        served = [
            sdk.SdkMcpTool(
                tool["name"],
                tool["description"],
                tool["parameters"],
                functools.partial(tools.use, tool["name"]),
            )
            for tool in offered
        ]
        self.client.options = sdk.ClaudeAgentOptions(
            cwd=project,
            env=claude_environment() | self._leash.mark,
            tools=[],
            mcp_servers={SERVER: sdk.create_sdk_mcp_server(SERVER, tools=served)},
            strict_mcp_config=True,
            # The tools themselves ask for approval.
            allowed_tools=[f"mcp__{SERVER}"],
            permission_mode="dontAsk",
            setting_sources=[],
            # Otherwise "@path" in the caller's words would read that file.
            verbatim_prompts=True,
            include_partial_messages=True,
            extra_args={**dict.fromkeys(_FLAGS), "name": CALL_TITLE},
            max_buffer_size=_LINE_LIMIT_BYTES,
            stderr=self._stderr.append,
            **self.launch.options(project),
            **session,
        )
        # When its input ends, Claude Code first finishes its turn.
        await self._leash.hold()
        try:
            self.client.options.cli_path = await asyncio.to_thread(in_its_own_session, program)
            await self.client.connect()
        except Exception as error:
            raise OSError(self._report(error)) from error
        self._reader = asyncio.create_task(self._read())

    async def say(self, uuid: str, *texts: str) -> None:
        async def message() -> AsyncIterator[Record]:
            content = [{"type": "text", "text": text} for text in texts]
            yield {"type": "user", "uuid": uuid, "message": {"role": "user", "content": content}}

        await self.client.query(message())

    async def close(self) -> None:
        if self._reader:
            self._reader.cancel()
        # The SDK stops reading first, or it would log the exit as a fault.
        await asyncio.gather(self.client.disconnect(), self._leash.end_all(), return_exceptions=True)

    async def _read(self) -> None:
        cause: object = ""
        try:
            async for message in self.client.receive_messages():
                self._on_message(message)
        except Exception as error:
            # The SDK raises plain exceptions too.
            cause = error
        self._leash.let_go()
        self._on_message(Exited(self._report(cause)))

    def _report(self, cause: object) -> str:
        return " ".join(["Claude Code exited.", *self._stderr, str(cause)]).strip()
