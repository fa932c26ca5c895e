"""Claude Code as a chat's agent, through its SDK, which is imported only when one starts."""

import asyncio
import importlib
import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING

from gateway.agents.agent import AgentEvent, Request
from gateway.agents.claude.install import claude_program, signed_in
from gateway.agents.claude.session import ClaudeSession
from gateway.agents.failures import not_started, require_folder
from gateway.agents.pi.setup import PiSetup
from gateway.language.errors import SpokenError

if TYPE_CHECKING:
    from gateway.agents.claude.runner import ClaudeRunner


class Claude:
    can_roll_back = False

    def __init__(self, tools: PiSetup, session: ClaudeSession) -> None:
        self._tools = tools
        self._session = session
        self._runner: ClaudeRunner | None = None
        self._starting = asyncio.Lock()
        self._route_checked = False

    async def start(self) -> bool:
        runner = await self._signed_in()
        # It would open a connection to the wrong provider. The next turn says why it cannot be answered.
        if runner and not await self._wrong_route():
            await runner.start()
        return bool(runner or await asyncio.to_thread(self._session.file))

    async def ask(self, request: Request, emit: Callable[[AgentEvent], None]) -> None:
        if not (runner := await self._signed_in()):
            raise SpokenError("No model is set up.", "Run `claude` and enter /login.")
        self._session.require_whole(has_earlier_turns=bool(request.after_turn))
        if request.model:
            await asyncio.to_thread(self._session.require_chosen_route, request.model)
        elif refusal := await self._wrong_route():
            raise refusal
        await runner.ask(request, emit)

    async def steer(self, text: str) -> bool:
        return bool(self._runner and await self._runner.steer(text))

    async def models(self) -> list[str]:
        return await runner.models() if (runner := await self._signed_in()) else []

    def terminal_command(self) -> str:
        """On a fork, since nothing would keep two processes from writing one file."""
        file = self._session.file()
        resume = ["--resume", str(file), "--fork-session", "--system-prompt-snapshot", "off"] if file else []
        words = [str(claude_program() or "claude"), *resume]
        return f"cd {shlex.quote(str(self._session.project))} && {shlex.join(words)}"

    async def close(self) -> None:
        self._route_checked = False
        if self._runner:
            await self._runner.close()

    async def _wrong_route(self) -> SpokenError | None:
        if self._route_checked:
            return None
        refusal = await asyncio.to_thread(self._session.wrong_route)
        self._route_checked = not refusal
        return refusal

    async def _signed_in(self) -> "ClaudeRunner | None":
        require_folder(self._session.project)
        async with self._starting:
            if self._runner:
                return self._runner
            if not (program := claude_program()):
                raise SpokenError(
                    "Claude Code is not installed with Orderwire.",
                    "Install the `claude` extra: `uv sync --extra claude`, or `uv tool install '.[claude]'`.",
                )
            try:
                if not await signed_in(program):
                    return None
                await asyncio.to_thread(self._session.prepare)
            except OSError as error:
                raise not_started(str(error)) from error
            module = await asyncio.to_thread(importlib.import_module, "gateway.agents.claude.runner")
            runner: ClaudeRunner = module.ClaudeRunner(program, self._tools, self._session)
            self._runner = runner
            return runner
