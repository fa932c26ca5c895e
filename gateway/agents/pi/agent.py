"""pi as a chat's agent: one long-lived process, started again only when the mode changes."""

import asyncio
import json
import re
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path

from gateway.agents import modes
from gateway.agents.agent import AgentEvent, Request
from gateway.agents.dialogs import ToolPermissions
from gateway.agents.failures import crashed, not_started, provider_failure, require_folder, stalled
from gateway.agents.pi.models import PiModels, switch
from gateway.agents.pi.rpc import PiRpc, Record, RpcError
from gateway.agents.pi.session import History, PiSession
from gateway.agents.pi.setup import BASE_URL_FLAGS, COMMAND_TIMEOUT_S, PiSetup
from gateway.agents.pi.turn import PiTurn
from gateway.agents.watchdog import Patience, Watchdog
from gateway.language.errors import SpokenError

__all__ = ["Pi", "PiSetup"]

_ABORT_TIMEOUT_S = 3
_ABORT_AGAIN_S = 0.02
_WRITE_FAILED = re.compile(r"\bE(NOSPC|DQUOT|FBIG|IO)\b")


class Pi:
    can_roll_back = True

    def __init__(
        self, setup: PiSetup, project: Path, session_dir: Path, session_id: str, fork_of: Path | None = None
    ) -> None:
        self._setup = setup
        self._project = project
        self._session = PiSession(project, session_dir, session_id, fork_of)
        self._rpc: PiRpc | None = None
        self._models = PiModels([], "", None, "off")
        self._editing = False
        self._starting = asyncio.Lock()
        self._steering = asyncio.Lock()
        # Where the running turn takes its events. Between turns they go nowhere.
        self._events: asyncio.Queue[Record] | None = None
        self._extension_error = ""

    async def start(self, editing: bool | None = None) -> bool:
        async with self._starting:
            require_folder(self._project)
            editing = self._editing if editing is None else editing
            if self._rpc and self._rpc.running and editing == self._editing:
                return True
            await self.close()
            self._editing, ready = editing, False
            try:
                ready = await self._spawn(*await asyncio.to_thread(self._session.prepare))
            except (OSError, RpcError) as error:
                raise not_started(str(error)) from error
            finally:
                # Started afresh next time, pi finds a login that was made meanwhile.
                if not ready:
                    await self.close()
            return ready

    async def ask(self, request: Request, emit: Callable[[AgentEvent], None]) -> None:
        if not await self.start(editing=bool(request.approve)):
            raise SpokenError("No model is set up.", "Run `orderwire pi` and enter /login.")
        assert self._rpc
        rpc = self._rpc
        try:
            model, thinking = self._models.choose(request)
        except SpokenError:
            # Started afresh next time, pi finds a model that was added meanwhile.
            await self.close()
            raise
        begin = {"turn": request.turn, "afterTurn": request.after_turn, "heard": dict(request.heard)}
        begin["tools"] = modes.of(self._project, self._editing).tools
        try:
            async with asyncio.timeout(COMMAND_TIMEOUT_S):
                await self._begin(rpc, begin)
                # pi raises "off" for a model that cannot stop thinking, but that one is then brief.
                reasons = await switch(rpc, model, thinking)
            patience = Patience(self._setup.stall_s, reasons, asked_for=thinking != "off")
            watchdog = Watchdog(self._setup.slow_s, self._setup.stall_s, emit)
            text = request.text
            while True:
                turn = await self._run(rpc, text, ToolPermissions(rpc, request, emit), watchdog, patience)
                if not turn.settled:
                    break
                # Words that came just as the run ended are still queued.
                async with asyncio.timeout(COMMAND_TIMEOUT_S), self._steering:
                    text = "\n".join((await rpc.command("clear_queue"))["steering"])
                if not text:
                    break
        except TimeoutError as error:
            await self.close()
            raise stalled() from error
        except RpcError as error:
            raise (provider_failure if rpc.running else crashed)(str(error)) from error
        if turn.failure:
            if _WRITE_FAILED.search(turn.failure.detail):
                # The session's file may be torn, and is mended when pi is next started.
                await self.close()
            raise turn.failure

    async def steer(self, text: str) -> bool:
        async with self._steering:
            if not (self._rpc and self._events):
                return False
            try:
                await self._rpc.command("steer", message=_as_words(text))
            except RpcError:
                return False
            return True

    async def models(self) -> list[str]:
        return self._models.names if await self.start() else []

    def terminal_command(self) -> str:
        """On a fork, since nothing would keep two pi processes from writing one file."""
        file = self._session.file() or self._session.fork_of
        # Without `--tools`, pi would restore those of the call, which it does not have there.
        resume = ["--fork", str(file), "--tools", "read,bash,edit,write"] if file else []
        words = [*self._setup.command, *BASE_URL_FLAGS, *resume]
        return f"cd {shlex.quote(str(self._project))} && {shlex.join(words)}"

    async def close(self) -> None:
        rpc, self._rpc = self._rpc, None
        if rpc:
            await rpc.close()

    async def _spawn(self, file: Path, history: History) -> bool:
        flags = [*self._setup.model_flags(), "--session-dir", str(self._session.folder)]
        # Any other is opened later, since it would hide pi's default model behind its own.
        flags += ["--session", str(file)] if history.blank else []
        self._rpc = rpc = await self._setup.spawn(self._project, self._editing, flags, self._receive)
        async with asyncio.timeout(COMMAND_TIMEOUT_S):
            self._models = await PiModels.of(rpc, self._setup, history)
            if self._models.names and not history.blank:
                await rpc.command("switch_session", sessionPath=str(file))
            # Without the extension, `bash` would be pi's own, which asks nobody.
            if "orderwire-turn" not in [
                own["name"] for own in (await rpc.command("get_commands"))["commands"]
            ]:
                raise RpcError("pi did not load Orderwire's extension.")
        return not self._models.vacant

    async def _begin(self, rpc: PiRpc, turn: Mapping[str, object]) -> None:
        """A turn whose start is not stored could be neither rolled back nor cut. Raises RpcError."""
        self._extension_error = ""
        # pi reports a command as done even if it failed.
        await rpc.command("prompt", message=f"/orderwire-turn {json.dumps(turn)}")
        if self._extension_error:
            raise RpcError(self._extension_error)

    async def _run(
        self, rpc: PiRpc, text: str, dialogs: ToolPermissions, watchdog: Watchdog, patience: Patience
    ) -> PiTurn:
        turn, events = PiTurn(), asyncio.Queue[Record]()
        self._events = events
        # Not awaited, since pi accepts it only after any compaction, of which the caller must be told.
        prompting = asyncio.create_task(self._prompt(rpc, text))
        try:
            while not turn.over:
                event = await watchdog.next(events, turn.busy, patience.long or turn.reasoning)
                patience.read(event)
                if event["type"] in ("exit", "refused"):
                    raise RpcError(event["report"])
                dialogs.take(event)
                for agent_event in turn.read(event):
                    watchdog.emit(agent_event)
        finally:
            self._events = None
            dialogs.cancel()
            if not turn.settled:
                await self._abort(rpc, prompting)
        return turn

    def _receive(self, event: Record) -> None:
        if event["type"] == "extension_error":
            self._extension_error = event["error"]
        if self._events:
            self._events.put_nowait(event)

    async def _prompt(self, rpc: PiRpc, text: str) -> None:
        try:
            await rpc.command("prompt", message=_as_words(text))
        except RpcError as error:
            self._receive({"type": "refused", "report": str(error)})

    async def _abort(self, rpc: PiRpc, prompting: asyncio.Task[None]) -> None:
        try:
            async with asyncio.timeout(_ABORT_TIMEOUT_S), self._steering:
                # An abort that overtakes its prompt finds nothing to stop. But to wait for the prompt would
                # be to wait for the compaction before it.
                accepted = False
                while not accepted:
                    accepted = bool((await asyncio.wait([prompting], timeout=_ABORT_AGAIN_S))[0])
                    await rpc.command("clear_queue")
                    await rpc.command("abort")
        except (RpcError, TimeoutError):
            await self.close()


def _as_words(text: str) -> str:
    """The space keeps words that start with a slash from running as a command."""
    return f" {text}"
