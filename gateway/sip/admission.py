"""Who gets in: a softphone that proves the password, or a trunk's caller, who has yet to give the PIN."""

import logging
import re
from collections.abc import Callable
from ipaddress import ip_network

from sipmessage import Request

from gateway.base.settings import SipSettings
from gateway.sip.trunk import Trunk
from signaling.sip.digest import Challenger
from signaling.sip.flow import Clock, Flow
from signaling.sip.messages import Header, RefusedError, uri_in
from signaling.sip.registrar import Registrar

log = logging.getLogger(__name__)

# From one address. A nonce holds only for the address that got it, so nobody can use up another's.
WRONG_PASSWORDS, WRONG_PASSWORDS_WITHIN_S = 10, 600
_MAX_GUESSERS = 10_000


def caller_id(user: str | None) -> str:
    """A number without its punctuation, or a name in lower case."""
    name = (user or "").partition(";")[0].lower()[:64]
    return re.sub(r"\D", "", name) if re.fullmatch(r"[0-9+(). -]+", name) else name


def caller_of(request: Request) -> str:
    return caller_id(uri_in(request.headers["From"]).user)


class Door:
    def __init__(
        self, settings: SipSettings, trunk: Trunk, clock: Clock, let_in: Callable[[Request, Flow, bool], None]
    ) -> None:
        """`let_in` is also told whether the caller has proved who they are."""
        self._user, password = settings.voice_sip_user, settings.voice_sip_password
        self._challenger = Challenger(self._user, password, clock) if self._user and password else None
        self._allowed = set(map(caller_id, settings.voice_sip_callers))
        self._trunk, self._clock, self._let_in = trunk, clock, let_in
        self._wrong_at: dict[str, list[float]] = {}
        self.registrar = Registrar(clock)

    def check(self, request: Request, flow: Flow) -> None:
        if self._is_from_trunk(request, flow):
            return
        host = flow.peer[0]
        # One subscriber has a whole IPv6 network to guess from.
        guesser = str(ip_network(f"{host}/64", strict=False)) if ":" in host else host
        now = self._clock.time()
        wrong_at = [at for at in self._wrong_at.get(guesser, []) if now - at < WRONG_PASSWORDS_WITHIN_S]
        if not self._challenger or len(wrong_at) >= WRONG_PASSWORDS:
            log.debug("A SIP request from %s was refused", host)
            raise RefusedError(403)
        if not self._challenger.is_right(request, host):
            log.warning("A wrong SIP user or password came from %s", host)
            if len(self._wrong_at) >= _MAX_GUESSERS:
                del self._wrong_at[next(iter(self._wrong_at))]
            self._wrong_at[guesser] = [*wrong_at, now]
            raise RefusedError(403)

    def invited(self, invite: Request, flow: Flow) -> None:
        from_trunk = self._is_from_trunk(invite, flow)
        if from_trunk and self._allowed and caller_of(invite) not in self._allowed:
            log.info("A SIP call from %r was refused: it is not in VOICE_SIP_CALLERS", caller_of(invite))
            raise RefusedError(403)
        self._let_in(invite, flow, not from_trunk)

    def registered(self, request: Request, flow: Flow) -> list[Header]:
        return self.registrar.register(request, flow)

    def _is_from_trunk(self, request: Request, flow: Flow) -> bool:
        """The owner's softphone may share the address of a PBX, though not its port."""
        is_softphone = self._user and uri_in(request.headers["From"]).user == self._user
        if request.method == "REGISTER" or (is_softphone and flow.peer not in self._trunk.addresses):
            return False
        return self._trunk.owns(flow.peer[0])
