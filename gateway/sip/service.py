"""Takes SIP calls to the switchboard, and rings the owner."""

import asyncio
import contextlib
import logging
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from sipmessage import Request

from gateway.base.errors import StartError
from gateway.base.settings import SipSettings
from gateway.call.switchboard import Switchboard
from gateway.chats.chat import Chat
from gateway.chats.chats import Chats
from gateway.language.en import sip as sentences
from gateway.language.errors import SpokenError
from gateway.sip import certificates
from gateway.sip.admission import MAX_WAITING, Admission, Ledger, PinGate, Pool, caller_id, caller_of
from gateway.sip.owner import OwnerDialer, owner_address
from gateway.sip.trunk import Trunk
from gateway.tts.fallback import FallbackTts
from signaling.network import Network
from signaling.sip.agent import UserAgent
from signaling.sip.flow import Clock, Flow, host_port
from signaling.sip.line import SipLine
from signaling.sip.listeners import bind
from signaling.sip.messages import RefusedError, uri_in

log = logging.getLogger(__name__)


class SipStatus(BaseModel):
    listening: list[str] = Field(description="As in VOICE_SIP_LISTEN. Empty when SIP is off.")
    registered: bool | None = Field(description="With the trunk. Null when it is not to register.")
    trunk_problem: str
    softphone_registered: bool
    can_ring: bool
    last_ring: str = Field(description="`ringing`, `connected`, or why the latest outgoing call failed.")
    dialogs: int
    transactions: int
    connections: int


class SipService:
    def __init__(
        self,
        settings: SipSettings,
        switchboard: Switchboard,
        chats: Chats,
        voices: FallbackTts,
        network: Network,
        state_dir: Path,
        clock: Clock | None = None,
    ) -> None:
        """Raises StartError. `clock` times the signalling."""
        self._switchboard, self._chats = switchboard, chats
        clock = clock or asyncio.get_running_loop()
        self._tls = certificates.server_context(settings, state_dir)
        self._ledger, self._trunk = Ledger(state_dir / "sip.json"), Trunk(settings)
        self._gate = PinGate(settings.voice_sip_pin, voices, self._ledger) if settings.voice_sip_pin else None
        self._admission = Admission(settings, self._trunk, clock, self._accept)
        trust = certificates.client_context(settings.voice_sip_tls_ca)
        timeout_s = settings.voice_sip_media_timeout
        self._agent = UserAgent(self._admission, clock, network, trust, self._trunk.owns, timeout_s)
        self._dialer: OwnerDialer | None = None
        if settings.voice_sip_listen and (owner := owner_address(settings, self._trunk)):
            registrar = self._admission.registrar
            self._dialer = OwnerDialer(owner, settings, self._agent, self._trunk, registrar, self._ledger)
        self._tasks: set[asyncio.Task[object]] = set()
        # Calls that are not yet through to the switchboard, by their pool.
        self._waiting = Counter[Pool | None]()
        self._open = False
        try:
            self._listeners = bind(settings.voice_sip_listen)
        except OSError as error:
            raise StartError(f"VOICE_SIP_LISTEN: cannot listen on {error}.") from error

    @property
    def can_ring(self) -> bool:
        return bool(self._dialer)

    def status(self) -> SipStatus:
        transports, core = self._agent.transports, self._agent.core
        return SipStatus(
            listening=[f"{transport}:{host_port(address)}" for transport, address in transports.listening],
            registered=bool(self._trunk.flow) if self._trunk.registers and transports.listening else None,
            trunk_problem=self._trunk.problem if transports.listening else "",
            softphone_registered=bool(self._admission.registrar.binding),
            can_ring=self.can_ring,
            last_ring=self._dialer.last_ring if self._dialer else "",
            dialogs=len(core.legs),
            transactions=len(core.transactions),
            connections=transports.connections,
        )

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._agent.running(self._listeners, self._tls):
            if listening := self.status().listening:
                log.info("SIP listens on %s", ", ".join(listening))
                self._spawn(self._trunk.run(self._agent))
            self._open = True
            try:
                yield
            finally:
                self._open = False
                for task in self._tasks:
                    task.cancel()
                await asyncio.gather(*self._tasks, return_exceptions=True)
                await self._trunk.unregister()

    async def ring(self, chat: Chat) -> None:
        """Dials the owner once, and returns when the dialling has begun. Raises SpokenError."""
        if not self._dialer:
            raise SpokenError(sentences.NO_NUMBER_TO_RING, "Set VOICE_SIP_LISTEN and VOICE_SIP_OWNER.")
        if not self._open or not self._switchboard.has_room(chat):
            raise SpokenError(sentences.NO_FREE_LINE)
        line, authenticated = await self._dialer.ring()
        pool: Pool | None = None if authenticated else "outgoing"
        put_through = partial(self._put_through, line, pool, lambda: self._chats.get(chat.id))
        self._spawn(self._dialer.follow(line, put_through))

    def _accept(self, invite: Request, flow: Flow, authenticated: bool) -> None:
        """Answers an INVITE, or refuses it. Before the PIN, no answer depends on what was dialled."""
        # A PBX dials our registered contact, and leaves the name that was dialled in the To.
        names = [invite.uri.user, uri_in(invite.headers["To"]).user]
        if self._trunk.uri and invite.uri.user == self._trunk.uri.user:
            names.reverse()

        def find_chat() -> Chat | None:
            named = (self._chats.for_project(name) for name in names if name)
            return next(filter(None, named), None) or self._chats.most_recent()

        caller, chat = caller_of(invite), find_chat() if authenticated else None
        known = self._ledger.knows(caller) or (self._dialer and caller == caller_id(self._dialer.uri.user))
        pool: Pool | None = None
        if not authenticated:
            pool = "known" if known else "strangers"
        if authenticated and not chat:
            raise RefusedError(404, ("Warning", '399 orderwire "There are no projects"'))
        if pool and self._gate and self._gate.is_locked(pool):
            log.warning("A SIP call was refused, after too many wrong PINs in the last hour")
            raise RefusedError(480)
        crowded = pool and self._waiting[pool] >= MAX_WAITING
        if crowded or not self._open or not self._switchboard.has_room(chat):
            raise RefusedError(486)
        line = self._agent.answer(invite, flow)

        async def connect() -> None:
            try:
                through = await self._put_through(line, pool, find_chat)
            finally:
                self._waiting[pool] -= 1
            if through and pool and caller not in ("", "anonymous"):
                self._ledger.remember(caller)
                await self._ledger.save()

        self._waiting[pool] += 1
        self._spawn(connect())

    async def _put_through(
        self, line: SipLine, pool: Pool | None, find_chat: Callable[[], Chat | None]
    ) -> bool:
        """Gives the line to the switchboard, or else hangs it up. A caller in a pool gives the PIN first."""
        through = False
        try:
            if await line.established() and (not pool or not self._gate or await self._gate.ask(line, pool)):
                chat = None if line.over else find_chat()
                through = bool(chat and self._switchboard.connect(line, chat))
        finally:
            if not through:
                await line.hang_up()
        return through

    def _spawn(self, work: Coroutine[Any, Any, object]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._task_ended)

    def _task_ended(self, task: asyncio.Task[object]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("SIP hit a fault", exc_info=error)
