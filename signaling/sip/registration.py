"""Keeps us registered with a trunk (RFC 3261, 10.2), and the way through our NAT open (RFC 5626, 4.4)."""

import asyncio
import contextlib
import random
from collections.abc import Callable

from sipmessage import URI, Response

from signaling.sip.agent import PARTING_S, UserAgent
from signaling.sip.digest import Credentials
from signaling.sip.flow import Address, Flow, as_ip
from signaling.sip.messages import new_request, number, parameters, token, top_via, uri_in, values

# A registrar that has restarted may have forgotten us, and only the next refresh mends that.
_ASKED_S = 120
_LONGEST_REFRESH_S = 300
# NATs forget an idle UDP mapping after 30 s.
_KEEP_ALIVE_S = 25
_FIRST_RETRY_S, _LONGEST_RETRY_S = 2, 120
# Trunks ban an address that keeps sending a wrong password.
_REFUSED_RETRY_S = 60


class _FailedError(Exception):
    def __init__(self, why: str, wait_s: float = 0) -> None:
        super().__init__(why)
        self.wait_s = wait_s


class Registration:
    def __init__(
        self, agent: UserAgent, trunk: URI, credentials: Credentials, on_change: Callable[[], None]
    ) -> None:
        self._agent, self._trunk, self._credentials, self._on_change = agent, trunk, credentials, on_change
        self._call_id, self._tag, self._sequence, self._asked_s = token(), token(), 0, _ASKED_S
        # The Contact that the registrar holds, as far as we know.
        self._contact = ""
        # The flow that we are registered on, or why there is none.
        self.flow: Flow | None = None
        self.problem = "not tried yet"

    async def run(self, addresses: Callable[[], list[Address]]) -> None:
        """Until it is cancelled."""
        wait_s = _FIRST_RETRY_S
        while True:
            least_s = 0.0
            for address in addresses():
                try:
                    await self._stay_registered(await self._agent.transports.connect(self._trunk, address))
                except (OSError, _FailedError) as error:
                    wait_s = _FIRST_RETRY_S if self.flow else wait_s
                    least_s = max(least_s, getattr(error, "wait_s", 0))
                    self._change(None, str(error) or "no answer")
            # At random, so that its clients do not all come back at once (RFC 5626, 4.5).
            await self._sleep(max(least_s, wait_s * random.uniform(0.5, 1)))
            wait_s = min(2 * wait_s, _LONGEST_RETRY_S)

    async def unregister(self) -> None:
        if self.flow:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._send(self.flow, 0), PARTING_S)

    async def _stay_registered(self, flow: Flow) -> None:
        while True:
            granted_s = await self._register(flow)
            self._change(flow, "")
            for second in range(1, max(1, min(granted_s // 2, _LONGEST_REFRESH_S)) + 1):
                await self._sleep(1)
                if flow.closed:
                    raise _FailedError("the connection was closed")
                if second % _KEEP_ALIVE_S == 0:
                    flow.write(b"\r\n\r\n", flow.peer)

    async def _register(self, flow: Flow) -> int:
        response = await self._send(flow, self._asked_s)
        if response.code == 423 and (least_s := number(response.headers.get("Min-Expires"))):
            self._asked_s = least_s
            response = await self._send(flow, least_s)
        if response.code < 300 and self._learn_address(flow, response):
            response = await self._send(flow, self._asked_s)
        if response.code == 408:
            # A NAT that has forgotten a connection drops its packets, and TCP takes minutes to give up.
            self._agent.transports.drop(flow)
        if response.code >= 300:
            refused_s = _REFUSED_RETRY_S * (response.code in (401, 403, 407))
            wait_s = min(number(response.headers.get("Retry-After")) or refused_s, 3600)
            raise _FailedError(
                "no answer" if response.code == 408 else f"{response.code} {response.phrase[:80]}", wait_s
            )
        ours = (each for each in values(response, "Contact") if _same_place(each, self._contact))
        granted = parameters(next(ours, "")).get("expires") or response.headers.get("Expires")
        return number(granted) or self._asked_s

    def _learn_address(self, flow: Flow, response: Response) -> bool:
        """Behind a NAT, the registrar's answer shows our public address (RFC 3581). True if it is news."""
        via, before, transports = top_via(response).parameters, flow.announced, self._agent.transports
        if host := as_ip(via.get("received", "")):
            transports.seen_at = {
                flow.local: (flow.peer[0], (host, number(via.get("rport")) or flow.local[1]))
            }
            flow.announced = transports.announced(flow.local, flow.peer[0])
        return flow.announced != before

    async def _send(self, flow: Flow, expires_s: int) -> Response:
        trunk, self._sequence = self._trunk, self._sequence + 1
        record = f"<{URI(trunk.scheme, trunk.host, trunk.user)}>"
        registrar = str(URI(trunk.scheme, trunk.host, port=trunk.port, parameters=trunk.parameters))
        request = new_request(
            "REGISTER", registrar, f"{record};tag={self._tag}", record, self._call_id, self._sequence
        )
        request.headers.set("Contact", contact := flow.contact(trunk.user or ""))
        if self._contact not in ("", contact):
            request.headers.add("Contact", f"{self._contact};expires=0")
        request.expires = expires_s
        answered: asyncio.Queue[Response] = asyncio.Queue(1)
        # Past the numbers that answers to challenges may take, even if this is cancelled meanwhile.
        self._sequence += 3
        self._agent.core.transactions.request(request, flow, answered.put_nowait, self._credentials)
        response = await answered.get()
        self._sequence = max(request.cseq.sequence, min(self._sequence, response.cseq.sequence))
        self._contact = contact if response.code < 300 else self._contact
        return response

    async def _sleep(self, seconds: float) -> None:
        due = asyncio.Event()
        timer = self._agent.core.transactions.clock.call_later(seconds, due.set)
        try:
            await due.wait()
        finally:
            timer.cancel()

    def _change(self, flow: Flow | None, problem: str) -> None:
        changed = problem != self.problem
        self.flow, self.problem = flow, problem
        if changed:
            self._on_change()


def _same_place(contact: str, other: str) -> bool:
    with contextlib.suppress(ValueError):
        first, second = uri_in(contact), uri_in(other)
        return (first.host, first.port) == (second.host, second.port)
    return False
