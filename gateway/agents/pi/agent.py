"""pi as a chat's agent: one long-lived process, started again only when the mode changes."""

import asyncio
import contextlib
import json
import re
import shlex
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import astuple
from pathlib import Path

from gateway.agents import modes
from gateway.agents.agent import Agent, AgentEvent, Backend, Notice, Request
from gateway.agents.failures import not_started, provider_failure, require_folder, stalled
from gateway.agents.pi.models import PiModels, switch
from gateway.agents.pi.rpc import PiRpc, Record, RpcError
from gateway.agents.pi.session import History, PiSession
from gateway.agents.pi.setup import BASE_URL_FLAGS, COMMAND_TIMEOUT_S, PiSetup
from gateway.agents.pi.tools import ToolPermissions
from gateway.agents.turn import ABORT_TIMEOUT_S, StallTimer, TurnReader, well_formed
from gateway.base.errors import StartError
from gateway.language.en import agents as sentences
from gateway.language.errors import SpokenError

_ABORT_AGAIN_S = 0.02
_WRITE_FAILED = re.compile(r"\bE(NOSPC|DQUOT|FBIG|IO)\b")


def backend(setup: PiSetup) -> Backend:
    async def has_model() -> bool:
        with tempfile.TemporaryDirectory() as scratch:
            probe = Pi(setup, Path(scratch), Path(scratch), "probe")
            try:
                return await probe.start()
            except SpokenError as error:
                advice = "pi could not start. Check PI_BIN, PI_PROVIDER and PI_MODEL."
                raise StartError(f"{advice} {' '.join(error.detail.split())}") from error
            finally:
                await probe.close()

    return Backend("pi", lambda spec: Pi(setup, *astuple(spec)), has_model)


class Pi(Agent):
    can_roll_back = True

    def __init__(
        self, setup: PiSetup, project: Path, session_dir: Path, session_id: str, fork_of: Path | None = None
    ) -> None:
        self._setup = setup
        self._session = PiSession(project, session_dir, session_id, fork_of)
        self._rpc: PiRpc | None = None
        self._models = PiModels([], "", None, "off")
        self._editing = False
        self._starting = asyncio.Lock()
        self._steering = asyncio.Lock()
        # The running turn's events. Those that come between turns are dropped.
        self._events: asyncio.Queue[Record] | None = None
        self._extension_error = ""

    async def start(self, editing: bool | None = None) -> bool:
        async with self._starting:
            require_folder(self._session.project)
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
            raise SpokenError(sentences.NO_MODEL, "Run `orderwire pi` and enter /login.")
        assert self._rpc
        rpc = self._rpc
        try:
            model, thinking = self._models.choose(request)
        except SpokenError:
            # Started afresh next time, pi finds a model that was added meanwhile.
            await self.close()
            raise
        try:
            async with asyncio.timeout(COMMAND_TIMEOUT_S):
                await self._begin(rpc, request)
                # pi raises "off" for a model that cannot stop thinking, but that one is then brief.
                reasons = await switch(rpc, model, thinking)
            silence = SilentReasoning(self._setup.stall_s, reasons, requested=thinking != "off")
            timer = StallTimer(self._setup.slow_s, self._setup.stall_s, emit)
            text = request.text
            while True:
                turn = PiTurn(ToolPermissions(rpc, request, emit), silence)
                await self._run(rpc, text, turn, timer)
                if not turn.settled:
                    break
                # Words that came just as the run ended are still queued.
                async with asyncio.timeout(COMMAND_TIMEOUT_S), self._steering:
                    if not (text := "\n".join((await rpc.command("clear_queue"))["steering"])):
                        break
        except TimeoutError as error:
            await self.close()
            raise stalled() from error
        except RpcError as error:
            if rpc.running:
                raise provider_failure(str(error)) from error
            raise SpokenError(sentences.CRASHED, str(error)) from error
        if turn.failure:
            if _WRITE_FAILED.search(turn.failure.detail):
                # The session's file may be torn, and is mended when pi is next started.
                await self.close()
            raise turn.failure

    async def steer(self, text: str) -> bool:
        async with self._steering:
            with contextlib.suppress(RpcError):
                if self._rpc and self._events:
                    await self._rpc.command("steer", message=_as_words(text))
                    return True
            return False

    async def models(self) -> list[str]:
        return self._models.names if await self.start() else []

    def terminal_command(self) -> str:
        """On a fork, since nothing would keep two pi processes from writing one file."""
        file = self._session.file() or self._session.fork_of
        # Without `--tools`, pi would restore those of the call, which it does not have there.
        resume = ["--fork", str(file), "--tools", "read,bash,edit,write"] if file else []
        words = [*self._setup.command, *BASE_URL_FLAGS, *resume]
        return f"cd {shlex.quote(str(self._session.project))} && {shlex.join(words)}"

    async def close(self) -> None:
        rpc, self._rpc = self._rpc, None
        if rpc:
            await rpc.close()

    async def _spawn(self, file: Path, history: History) -> bool:
        flags = [*self._setup.model_flags(), "--session-dir", str(self._session.folder)]
        # A session with entries is opened later, since its last model would hide pi's default one.
        if history.blank:
            flags += ["--session", str(file)]
        self._rpc = rpc = await self._setup.spawn(self._session.project, self._editing, flags, self._receive)
        async with asyncio.timeout(COMMAND_TIMEOUT_S):
            self._models = await PiModels.of(rpc, self._setup, history)
            if self._models.names and not history.blank:
                await rpc.command("switch_session", sessionPath=str(file))
            # Without the extension, `bash` would be pi's own, which asks nobody.
            commands = (await rpc.command("get_commands"))["commands"]
            if not any(command["name"] == "orderwire-turn" for command in commands):
                raise RpcError("pi did not load Orderwire's extension.")
        return not self._models.unconfigured

    async def _begin(self, rpc: PiRpc, request: Request) -> None:
        """Marks the turn's start in the session, or it could not be rolled back or cut. Raises RpcError."""
        turn = {"turn": request.turn, "afterTurn": request.after_turn, "heard": dict(request.heard)}
        turn["tools"] = modes.of(self._session.project, self._editing).tools
        self._extension_error = ""
        # pi reports a command as done even if it failed.
        await rpc.command("prompt", message=f"/orderwire-turn {json.dumps(turn)}")
        if self._extension_error:
            raise RpcError(self._extension_error)

    async def _run(self, rpc: PiRpc, text: str, turn: "PiTurn", timer: StallTimer) -> None:
        self._events = events = asyncio.Queue[Record]()
        # Not awaited, since pi accepts it only after any compaction, of which the caller must be told.
        prompting = asyncio.create_task(self._prompt(rpc, text))
        try:
            await timer.follow(turn, events)
        finally:
            self._events = None
            turn.permissions.cancel()
            if not turn.settled:
                await self._abort(rpc, prompting)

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
            async with asyncio.timeout(ABORT_TIMEOUT_S), self._steering:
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


class SilentReasoning:
    """Tells from pi's events for one turn whether a silence may be a model that reasons without a word."""

    def __init__(self, stall_s: float, model_reasons: bool, requested: bool) -> None:
        self._stall_s, self._model_reasons, self._requested = stall_s, model_reasons, requested
        self._just_opened = False
        self._progress_at = time.monotonic()

    @property
    def possible(self) -> bool:
        # pi tries a dead connection again, and each try must not be given the long wait anew.
        fresh = time.monotonic() - self._progress_at < self._stall_s
        return self._model_reasons and fresh and (self._requested or self._just_opened)

    def read(self, event: Record) -> None:
        self._just_opened = event["type"] == "message_start" and event["message"]["role"] == "assistant"
        if event["type"] in ("message_update", "tool_execution_end", "compaction_end"):
            self._progress_at = time.monotonic()


class PiTurn(TurnReader[Record]):
    """Reads pi's events for one run (pi's docs/json.md)."""

    def __init__(self, permissions: ToolPermissions, silence: SilentReasoning) -> None:
        super().__init__()
        self.permissions, self._silence = permissions, silence
        self.reasoning, self._steering_queued = silence.possible, False

    def read(self, event: Record) -> Iterator[AgentEvent]:
        if event["type"] in ("exit", "refused"):
            raise RpcError(event["report"])
        self._silence.read(event)
        self.permissions.handle(event)
        update = event.get("assistantMessageEvent", {})
        self.reasoning = update.get("type") in ("thinking_start", "thinking_delta") or self._silence.possible
        match event:
            case {"type": "message_update"} if update["type"] == "text_delta":
                yield from self._text.add(update["delta"])
            case {"type": "message_end", "message": {"role": "assistant"} as message}:
                yield from self._stopped(message)
            case {"type": "message_end", "message": {"role": "user"}}:
                yield from self._steered()
            case {"type": "queue_update", "steering": words}:
                self._steering_queued = bool(words)
            case {"type": "tool_execution_start", "toolCallId": key, "toolName": name}:
                yield from self._tool_started(key, name, event.get("args"))
            case {"type": "tool_execution_end", "toolCallId": key, "result": result}:
                self._tool_ended(key, result.get("content"))
            # A stop would discard the caller's queued words.
            case {"type": "turn_end", "toolResults": [_, *_]} if not self._steering_queued:
                yield from self._stop_a_runaway()
            case {"type": "compaction_start"}:
                self._compacting = True
                yield Notice(sentences.COMPACTING)
            case {"type": "compaction_end"}:
                self._compacting = False
            case {"type": "auto_retry_start"}:
                yield from self._retry()
            case {"type": "agent_settled"}:
                self.settled = self.over = True
                yield from self._conclude()

    def _stopped(self, message: Record) -> Iterator[AgentEvent]:
        self.failure = None
        reason, providers_reason = message["stopReason"], message.get("rawStopReason", "")
        # pi does not know Anthropic's reason for an answer that reached the end of the context window.
        if reason == "length" or providers_reason == "model_context_window_exceeded":
            in_a_call = reason == "length" and any(part["type"] == "toolCall" for part in message["content"])
            yield from self._message_cut(in_a_call)
        elif reason == "error":
            detail = well_formed(message.get("errorMessage") or "No reason was given.")
            self.failure = provider_failure(detail, providers_reason)
            yield from self._text.break_off()
        else:
            yield from self._message_ended()
