"""pi as a chat's agent: one long-lived process, with our extension and nothing else."""

import asyncio
import contextlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gateway.agents.agent import AgentEvent, Notice, Request
from gateway.agents.pi_rpc import PiRpc, Record, RpcError
from gateway.agents.pi_turn import PiTurn, provider_failure
from gateway.bundled import PI_EXTENSION
from gateway.errors import SpokenError

TOOLS = (
    "read_file,grep_search,glob_find,list_dir,tree,"
    "git_log,git_show,git_blame,git_diff,git_branch,git_show_file,write_file"
)
# `--tools` is the fence: with `--no-builtin-tools` alone, a rollback brings the shell back.
# The extension reads the project's AGENTS.md itself, since pi would follow a symlink to a secret.
_FLAGS = [
    *("--mode", "rpc", "--offline", "--no-approve", "--no-context-files"),
    *("--no-extensions", "--no-mcp", "--no-skills", "--no-prompt-templates", "--no-themes"),
    *("--extension", str(PI_EXTENSION / "index.ts"), "--tools", TOOLS),
    *("--system-prompt", str(Path(__file__).with_name("spoken_style.md"))),
]
_THINKING_LEVELS = (":minimal", ":low", ":medium", ":high", ":xhigh", ":max")
_COMMAND_TIMEOUT_S = 30
_ABORT_TIMEOUT_S = 3


@dataclass(frozen=True)
class PiSetup:
    command: Sequence[str]
    provider: str | None = None
    model: str | None = None
    # When a quiet model is reported, and when it is given up on. pi itself would wait five minutes.
    slow_s: float = 8
    stall_s: float = 60

    def argv(self) -> list[str]:
        argv = [*self.command, *_FLAGS]
        if self.model:
            argv += ["--model", self.model]
        if self.provider:
            argv += ["--provider", self.provider] if self.model else ["--models", f"{self.provider}/**"]
        if not (self.model or "").endswith(_THINKING_LEVELS):
            argv += ["--thinking", "off"]
        return argv


class Pi:
    can_roll_back = True

    def __init__(
        self, setup: PiSetup, project: Path, session_dir: Path, session_id: str, fork_of: Path | None = None
    ) -> None:
        self._setup = setup
        self._project = project
        self._session = ["--session-dir", str(session_dir), "--session-id", session_id]
        self._rpc: PiRpc | None = None
        self._starting = asyncio.Lock()
        # Where the running turn takes its events. Between turns they go nowhere.
        self._events: asyncio.Queue[Record] | None = None

    async def start(self) -> bool:
        async with self._starting:
            if not self._project.is_dir():
                raise SpokenError("The project's folder is gone.", f"{self._project} is not a folder.")
            if self._rpc and self._rpc.running:
                return True
            await self.close()
            has_model = False
            try:
                self._rpc = await PiRpc.spawn(
                    self._setup.argv() + self._session, self._project, self._receive
                )
                async with asyncio.timeout(_COMMAND_TIMEOUT_S):
                    has_model = bool((await self._rpc.command("get_available_models"))["models"])
            except (OSError, RpcError) as error:
                raise SpokenError("The agent could not start.", str(error) or "pi did not answer.") from error
            finally:
                # Started afresh next time, pi finds a login that was made meanwhile.
                if not has_model:
                    await self.close()
            return has_model

    async def ask(self, request: Request, emit: Callable[[AgentEvent], None]) -> None:
        if not await self.start():
            raise SpokenError("No model is set up.", "Run `orderwire pi` and enter /login.")
        assert self._rpc
        rpc, turn = self._rpc, PiTurn()
        events: asyncio.Queue[Record] = asyncio.Queue()
        prompting: asyncio.Task[None] | None = None
        dialogs: list[asyncio.Task[None]] = []
        try:
            begin = {"turn": request.turn, "afterTurn": request.after_turn, "heard": dict(request.heard)}
            async with asyncio.timeout(_COMMAND_TIMEOUT_S):
                await rpc.command("prompt", message=f"/orderwire-turn {json.dumps(begin)}")
            self._events = events
            # Not awaited, since pi accepts it only after any compaction, of which the caller must be told.
            prompting = asyncio.create_task(self._prompt(rpc, request.text))
            while not turn.settled:
                event = await (events.get() if turn.jobs else self._next(events, emit))
                match event:
                    case {"type": "exit" | "refused", "report": why}:
                        raise RpcError(why)
                    case {"type": "extension_ui_request", "title": "orderwire:save-path", "id": dialog}:
                        dialogs.append(asyncio.create_task(_allow_writing(rpc, dialog, request)))
                for agent_event in turn.read(event):
                    emit(agent_event)
        except TimeoutError as error:
            raise SpokenError("The model stopped answering.", "It sent nothing for too long.") from error
        except RpcError as error:
            if rpc.running:
                raise provider_failure(str(error)) from error
            raise SpokenError("The agent stopped unexpectedly, so please ask again.", str(error)) from error
        finally:
            self._events = None
            for task in dialogs:
                task.cancel()
            if not turn.settled:
                await self._abort(rpc, prompting)
        if turn.error:
            raise provider_failure(turn.error)

    async def steer(self, text: str) -> bool:
        return False

    async def models(self) -> list[str]:
        return []

    def terminal_command(self) -> str:
        return ""

    async def close(self) -> None:
        rpc, self._rpc = self._rpc, None
        if rpc:
            await rpc.close()

    def _receive(self, event: Record) -> None:
        if self._events:
            self._events.put_nowait(event)

    async def _prompt(self, rpc: PiRpc, text: str) -> None:
        try:
            # The space keeps words that start with a slash from running as a command.
            await rpc.command("prompt", message=f" {text}")
        except RpcError as error:
            self._receive({"type": "refused", "report": str(error)})

    async def _next(self, events: asyncio.Queue[Record], emit: Callable[[AgentEvent], None]) -> Record:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._setup.slow_s):
                return await events.get()
        emit(Notice("The model is slow to answer. I'm still waiting."))
        async with asyncio.timeout(self._setup.stall_s - self._setup.slow_s):
            return await events.get()

    async def _abort(self, rpc: PiRpc, prompting: asyncio.Task[None] | None) -> None:
        try:
            async with asyncio.timeout(_ABORT_TIMEOUT_S):
                # An abort that overtook its prompt would find nothing to stop.
                if prompting:
                    await prompting
                await rpc.command("abort")
        except (RpcError, TimeoutError):
            await self.close()


async def _allow_writing(rpc: PiRpc, dialog: str, request: Request) -> None:
    await request.firm.wait()
    rpc.send({"type": "extension_ui_response", "id": dialog, "value": request.save_path})
