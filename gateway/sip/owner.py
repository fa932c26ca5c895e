"""Rings the one address that the gateway may ever dial."""

import logging
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from sipmessage import URI

from gateway.base.settings import PHONE_NUMBER, SipSettings
from gateway.language.en import sip as sentences
from gateway.language.errors import SpokenError
from gateway.sip.admission import Ledger
from gateway.sip.trunk import Trunk
from signaling.sip.agent import UserAgent
from signaling.sip.flow import host_port
from signaling.sip.line import SipLine
from signaling.sip.locate import locate
from signaling.sip.messages import uri_in
from signaling.sip.registrar import Registrar

log = logging.getLogger(__name__)

_RING_LIMIT_S = 45


def owner_address(settings: SipSettings, trunk: Trunk) -> URI | None:
    if not (owner := settings.voice_sip_owner):
        return None
    if trunk.uri and re.fullmatch(PHONE_NUMBER, owner):
        return replace(trunk.uri, user=owner)
    return uri_in(f"<{owner}>")


@dataclass
class OwnerDialer:
    uri: URI
    settings: SipSettings
    agent: UserAgent
    trunk: Trunk
    registrar: Registrar
    ledger: Ledger
    last_ring: str = ""

    async def ring(self) -> tuple[SipLine, bool]:
        """Dials. Gives the line, and whether its far end has proved the password. Raises SpokenError."""
        if self.last_ring == "ringing":
            raise SpokenError(sentences.ALREADY_RINGING)
        if len(self.ledger.in_last_hour("rings")) >= self.settings.voice_sip_rings_per_hour:
            raise SpokenError(sentences.TOO_MANY_RINGS, "See VOICE_SIP_RINGS_PER_HOUR.")
        self.ledger.add("rings")
        self.last_ring = "ringing"
        try:
            # Stored first, so that a loop of crashes cannot get past the cap.
            if not await self.ledger.save():
                raise OSError("the count of rings could not be stored")
            return await self._dial()
        except BaseException as error:
            self.last_ring = str(error) or "no answer"
            if isinstance(error, OSError):
                raise SpokenError(sentences.COULD_NOT_RING, f"The cause: {self.last_ring}.") from error
            raise

    async def follow(self, line: SipLine, put_through: Callable[[], Awaitable[bool]]) -> None:
        """Waits for the owner to answer, puts the line through, and notes the outcome in `last_ring`."""
        limit = self.agent.core.transactions.clock.call_later(_RING_LIMIT_S, line.release)
        outcome = "no answer"
        try:
            if await line.established():
                limit.cancel()
                outcome = "answered, but not put through"
                if await put_through():
                    outcome = "connected"
        finally:
            limit.cancel()
            self.last_ring = line.refusal or outcome
            log.info("The call to the owner: %s", self.last_ring)
            if outcome != "connected":
                await line.hang_up()

    async def _dial(self) -> tuple[SipLine, bool]:
        agent, uri, trunk = self.agent, self.uri, self.trunk.uri
        is_softphone = bool(uri.user) and uri.user == self.settings.voice_sip_user
        if is_softphone and (phone := self.registrar.binding):
            sender = f"sip:orderwire@{host_port(phone.flow.announced)}"
            return agent.dial(phone.contact, str(uri), sender, phone.flow, None), True
        if trunk and uri.host.lower() == trunk.host.lower() and uri.port in (None, trunk.port):
            flow = self.trunk.flow or await agent.transports.reach(trunk)
            sender = str(URI(trunk.scheme, trunk.host, trunk.user or "orderwire"))
            return agent.dial(str(uri), str(uri), sender, flow, self.trunk.credentials), False
        # Whatever else answers on this machine has proved nothing.
        if is_softphone and any(map(agent.transports.is_ours, await locate(uri))):
            raise OSError("the softphone is not registered")
        flow = await agent.transports.reach(uri)
        if flow.peer in (flow.local, flow.announced):
            raise OSError("VOICE_SIP_OWNER is the gateway's own address")
        return agent.dial(str(uri), str(uri), f"sip:orderwire@{host_port(flow.announced)}", flow, None), False
