"""The user agent: the core, joined to its sockets."""

import asyncio
import contextlib
import ssl
from collections.abc import AsyncIterator, Callable

from sipmessage import Request, Response

from signaling.network import Network
from signaling.sip.core import Core, Door
from signaling.sip.digest import Credentials
from signaling.sip.flow import Clock, Flow
from signaling.sip.latch import Latch
from signaling.sip.line import SipLine
from signaling.sip.listeners import Listeners
from signaling.sip.messages import RefusedError, new_request, token
from signaling.sip.negotiation import Negotiation
from signaling.sip.transports import Transports

# How long a stop waits for the answers to its BYEs.
PARTING_S = 2.0


class UserAgent:
    def __init__(
        self,
        door: Door,
        clock: Clock,
        network: Network,
        trust: ssl.SSLContext,
        is_trunk: Callable[[str], bool],
        media_timeout_s: float,
    ) -> None:
        self._network, self._is_trunk, self._media_timeout_s = network, is_trunk, media_timeout_s
        self.transports: Transports = Transports(
            network, lambda data, flow: self.core.receive(data, flow), trust
        )
        self.core = Core(door, clock, self.transports.flow_to)

    @contextlib.asynccontextmanager
    async def running(self, listeners: Listeners, identity: ssl.SSLContext | None) -> AsyncIterator[None]:
        async with self.transports.running(listeners, identity):
            try:
                yield
            finally:
                for leg in list(self.core.legs.values()):
                    leg.hang_up()
                for _ in range(round(PARTING_S * 50)):
                    if not self.core.legs:
                        break
                    await asyncio.sleep(1 / 50)

    def answer(self, invite: Request, flow: Flow) -> SipLine:
        """Raises RefusedError."""
        try:
            line, negotiation = self._new_line(flow)
        except OSError:
            raise RefusedError(486, ("Warning", '399 orderwire "No media port is free"')) from None
        try:
            line.release = self.core.answer(invite, flow, negotiation, line).hang_up
        except BaseException:
            line.ended()
            raise
        return line

    def dial(self, target: str, to: str, sender: str, flow: Flow, credentials: Credentials | None) -> SipLine:
        """Raises OSError."""
        line, negotiation = self._new_line(flow)

        def on_refusal(response: Response) -> None:
            line.refusal = f"{response.code} {response.phrase[:80]}"
            line.ended()

        invite = new_request("INVITE", target, f"<{sender}>;tag={token()}", f"<{to}>", token(), 1)
        line.release = self.core.dial(invite, flow, negotiation, line, on_refusal, credentials)
        return line

    def _new_line(self, flow: Flow) -> tuple[SipLine, Negotiation]:
        """Media listens only on the address that the signalling uses."""
        # The trunk's other machines may send the media of its own calls, and of no others.
        latch = Latch(self._is_trunk if self._is_trunk(flow.peer[0]) else lambda _: False)
        line = SipLine(self._network.bind(flow.local[0], 2), latch, self._media_timeout_s)
        return line, Negotiation((flow.announced[0], line.port), secure=flow.transport == "tls")
