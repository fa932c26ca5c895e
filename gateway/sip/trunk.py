"""The trunk: which addresses are its, and our registration with it."""

import asyncio
import logging
from ipaddress import ip_address, ip_network

from gateway.base.settings import SipSettings
from signaling.sip.agent import UserAgent
from signaling.sip.digest import Credentials
from signaling.sip.flow import Address, Flow
from signaling.sip.locate import locate
from signaling.sip.messages import uri_in
from signaling.sip.registration import Registration

log = logging.getLogger(__name__)

_LOOK_UP_EVERY_S, _LOOK_UP_AGAIN_S = 300, 5


class Trunk:
    def __init__(self, settings: SipSettings) -> None:
        self.uri = uri = uri_in(f"<{settings.voice_sip_trunk}>") if settings.voice_sip_trunk else None
        self._networks = [ip_network(each) for each in settings.voice_sip_trunk_addresses]
        self.addresses: list[Address] = []
        self.credentials: Credentials | None = None
        if uri and uri.user and (password := settings.voice_sip_trunk_password):
            realm = settings.voice_sip_trunk_realm or uri.host
            self.credentials = Credentials(settings.voice_sip_trunk_user or uri.user, password, {realm})
        self.registers = bool(self.credentials) and settings.voice_sip_trunk_register
        self._registration: Registration | None = None
        self._not_found = ""

    @property
    def flow(self) -> Flow | None:
        """The flow that we are registered on."""
        flow = self._registration.flow if self._registration else None
        return flow if flow and not flow.closed else None

    @property
    def problem(self) -> str:
        if self._registration:
            return self._registration.problem
        return self._not_found or ("not tried yet" if self.registers else "")

    def owns(self, host: str) -> bool:
        located = [*self.addresses, *([self.flow.peer] if self.flow else [])]
        is_located = any(host == address[0] for address in located)
        return is_located or any(ip_address(host) in network for network in self._networks)

    async def run(self, agent: UserAgent) -> None:
        """Keeps the trunk's addresses and our registration up to date, until it is cancelled."""
        if not self.uri:
            return
        async with asyncio.TaskGroup() as tasks:
            while True:
                try:
                    self.addresses, self._not_found = await locate(self.uri), ""
                except OSError as error:
                    if not self._not_found:
                        log.warning("The SIP trunk was not found: %s", error)
                    self._not_found = str(error)
                if self.addresses and self.registers and self.credentials and not self._registration:
                    self._registration = Registration(agent, self.uri, self.credentials, self._log)
                    tasks.create_task(self._registration.run(lambda: self.addresses))
                await asyncio.sleep(_LOOK_UP_AGAIN_S if self._not_found else _LOOK_UP_EVERY_S)

    async def unregister(self) -> None:
        if self._registration:
            await self._registration.unregister()

    def _log(self) -> None:
        if self.problem:
            log.warning("Not registered with the SIP trunk: %s. Trying again.", self.problem)
        else:
            log.info("Registered with the SIP trunk")
