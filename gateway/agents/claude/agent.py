"""Claude Code as a chat's agent: checks its login and its provider, and only then imports the SDK."""

import asyncio
import contextlib
import importlib
import shlex
from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from typing import TYPE_CHECKING

from gateway.agents.agent import Agent, AgentEvent, Backend, Request, SessionSpec
from gateway.agents.claude import install
from gateway.agents.claude.install import CUSTOM, PUBLIC, claude_program, signed_in
from gateway.agents.claude.session import ClaudeSession, delete_sessions, move_sessions_here, route_of
from gateway.agents.failures import not_started, require_folder
from gateway.agents.pi.setup import PiSetup
from gateway.language.en import agents as sentences
from gateway.language.errors import SpokenError

if TYPE_CHECKING:
    from gateway.agents.claude.runner import ClaudeRunner

_HOW_TO_INSTALL = "Install the `claude` extra: `uv sync --extra claude`, or `uv tool install '.[claude]'`."


def backend(tools: PiSetup) -> Backend:
    installed = bool(claude_program())
    new = partial(Claude, tools)
    return Backend("claude", new, _has_model, installed, keep=move_sessions_here, forget=delete_sessions)


async def _has_model() -> bool:
    with contextlib.suppress(OSError):
        return bool((program := claude_program()) and await signed_in(program))
    return False


class Claude(Agent):
    def __init__(self, tools: PiSetup, spec: SessionSpec) -> None:
        self._tools, self._session = tools, ClaudeSession(*astuple(spec))
        self._runner: ClaudeRunner | None = None
        self._starting = asyncio.Lock()
        self._route_checked = False

    async def start(self) -> bool:
        runner = await self._runner_if_signed_in()
        # It would open a connection to the wrong provider. The next turn says why it cannot be answered.
        if runner and not await self._route_refusal():
            await runner.start()
        return bool(runner or await asyncio.to_thread(self._session.file))

    async def ask(self, request: Request, emit: Callable[[AgentEvent], None]) -> None:
        if not (runner := await self._runner_if_signed_in()):
            raise SpokenError(sentences.NO_MODEL, "Run `claude` and enter /login.")
        self._session.require_whole(has_earlier_turns=bool(request.after_turn))
        if request.model:
            await asyncio.to_thread(_require_chosen_route, self._session, request.model)
        elif refusal := await self._route_refusal():
            raise refusal
        await runner.ask(request, emit)

    async def steer(self, text: str) -> bool:
        return bool(self._runner and await self._runner.steer(text))

    async def models(self) -> list[str]:
        return await runner.models() if (runner := await self._runner_if_signed_in()) else []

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

    async def _route_refusal(self) -> SpokenError | None:
        if self._route_checked:
            return None
        refusal = await asyncio.to_thread(_stray_route_refusal, self._session)
        self._route_checked = not refusal
        return refusal

    async def _runner_if_signed_in(self) -> "ClaudeRunner | None":
        require_folder(self._session.project)
        async with self._starting:
            if self._runner:
                return self._runner
            if not (program := claude_program()):
                raise SpokenError(sentences.NO_CLAUDE_CODE, _HOW_TO_INSTALL)
            try:
                if not await signed_in(program):
                    return None
                await asyncio.to_thread(self._session.prepare)
            except OSError as error:
                raise not_started(str(error)) from error
            # On a thread, since the SDK's import would hold up every call's audio.
            module = await asyncio.to_thread(importlib.import_module, "gateway.agents.claude.runner")
            runner: ClaudeRunner = module.ClaudeRunner(program, self._tools, self._session)
            self._runner = runner
            return runner


def _stray_route_refusal(session: ClaudeSession) -> SpokenError | None:
    """What to say if the next request would take the session's text to another provider. It blocks."""
    variables = install.gateway_variables()
    ours = install.route(variables)
    if session.fork_of:
        terminal = install.terminal_variables(session.project)
        configured = None if install.route(terminal) == PUBLIC else install.route(terminal)
        own = route_of(session.fork_of) or configured or route_of(session.path()) or ours
        # One custom address is told from another only where a settings file names it.
        other_address = install.address(terminal) not in ("", install.address(variables))
        strays = own != ours or (own == CUSTOM and other_address)
    else:
        # To set a provider's variables is a choice. To start the gateway without them need not be.
        own = route_of(session.path()) or ours
        strays = own != ours == PUBLIC
    return _belongs_with(own) if strays else None


def _require_chosen_route(session: ClaudeSession, model: str) -> None:
    """Raises SpokenError if the gateway has lost the provider that this model was chosen on. It blocks.

    A model's name tells no provider, so the route that is in force when it is chosen is stored with it.
    """
    file, ours = session.path(".choice"), install.route(install.gateway_variables())
    own, _, chosen = (file.read_text() if file.exists() else "").partition(" ")
    if chosen == model and own != ours == PUBLIC:
        raise _belongs_with(own)
    if (own, chosen) != (ours, model):
        file.write_text(f"{ours} {model}")


def _belongs_with(route: str) -> SpokenError:
    place = {PUBLIC: sentences.ANTHROPIC_ITSELF, CUSTOM: sentences.CUSTOM_SERVER}.get(route, route)
    advice = "Give the gateway the variables that the session had, such as ANTHROPIC_BASE_URL."
    return SpokenError(sentences.not_set_up(place), advice)
