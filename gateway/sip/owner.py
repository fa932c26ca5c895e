"""The way to the one address that the gateway may ever dial."""

import re
from dataclasses import dataclass, replace

from sipmessage import URI

from gateway.sip.settings import PHONE_NUMBER, SipSettings
from gateway.sip.trunk import Trunk
from signaling.sip.agent import UserAgent
from signaling.sip.flow import host_port
from signaling.sip.line import SipLine
from signaling.sip.messages import uri_in
from signaling.sip.registrar import Registrar


@dataclass(frozen=True)
class Owner:
    uri: URI
    settings: SipSettings
    trunk: Trunk
    registrar: Registrar

    @staticmethod
    def address(settings: SipSettings, trunk: Trunk) -> URI | None:
        owner = settings.voice_sip_owner
        if owner and trunk.uri and re.fullmatch(PHONE_NUMBER, owner):
            return replace(trunk.uri, user=owner)
        return uri_in(f"<{owner}>") if owner and not re.fullmatch(PHONE_NUMBER, owner) else None

    async def dial(self, agent: UserAgent) -> tuple[SipLine, bool]:
        """The line, and whether whoever answers it has proved who they are. Raises OSError."""
        uri, trunk = self.uri, self.trunk.uri
        if uri.user == self.settings.voice_sip_user and (phone := self.registrar.binding):
            sender = f"sip:orderwire@{host_port(phone.flow.announced)}"
            return agent.dial(phone.contact, str(uri), sender, phone.flow, None), True
        if trunk and uri.host.lower() == trunk.host.lower() and uri.port in (None, trunk.port):
            flow = self.trunk.flow or await agent.transports.reach(trunk)
            sender = str(URI(trunk.scheme, trunk.host, trunk.user or "orderwire"))
            return agent.dial(str(uri), str(uri), sender, flow, self.trunk.credentials), False
        flow = await agent.transports.reach(uri)
        if flow.peer in (flow.local, flow.announced):
            raise OSError("the softphone is not registered")
        return agent.dial(str(uri), str(uri), f"sip:orderwire@{host_port(flow.announced)}", flow, None), False
