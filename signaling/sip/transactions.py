"""Transactions (RFC 3261, 17, as mended by RFC 6026). No I/O: they are handed flows and a clock."""

from collections.abc import Callable
from dataclasses import dataclass

from sipmessage import CSeq, Request, Response

from signaling.sip.digest import Credentials
from signaling.sip.flow import Clock, Flow, Timer
from signaling.sip.messages import new_request, new_response, stamp, tag, top_via

T1_S, T2_S = 0.5, 4.0
TIMEOUT_S = 64 * T1_S
# How long an INVITE waits after a provisional response, as a proxy would (16.6, timer C).
_PROCEEDING_S = 180
_MAX_REMEMBERED = 4096
# A proxy's challenge, the far end's, and one for a stale nonce.
_MAX_CHALLENGES = 3

OnResponse = Callable[[Response], None]


class Repeater:
    """Sends now, and again at doubling intervals, until it is stopped or gives up."""

    def __init__(
        self,
        clock: Clock,
        send: Callable[[], None],
        longest_s: float | None,
        give_up: Callable[[], None] = lambda: None,
    ) -> None:
        """With no `longest_s`, it sends only once."""
        self._clock, self._send, self._longest_s = clock, send, longest_s
        self._give_up = give_up
        self._again: Timer | None = None
        self._deadline = clock.call_later(TIMEOUT_S, self._expire)
        self._repeat(T1_S)

    def stop(self) -> None:
        self._deadline.cancel()
        if self._again:
            self._again.cancel()

    def _repeat(self, wait_s: float) -> None:
        if longest_s := self._longest_s:
            self._again = self._clock.call_later(wait_s, lambda: self._repeat(min(2 * wait_s, longest_s)))
        self._send()

    def _expire(self) -> None:
        self.stop()
        self._give_up()


@dataclass
class _Served:
    response: Response
    flow: Flow
    forget: Timer
    repeater: Repeater | None


class Transactions:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.clients: dict[tuple[str, str], ClientTransaction] = {}
        self._served: dict[tuple[object, ...], _Served] = {}

    def __len__(self) -> int:
        return len(self.clients) + len(self._served)

    def request(
        self, request: Request, flow: Flow, on_response: OnResponse, credentials: Credentials | None = None
    ) -> "ClientTransaction":
        """`on_response` gets one final response, or each 2xx to an INVITE. No answer in time is a 408."""
        stamp(request, flow)
        return ClientTransaction(self, request, flow, on_response, credentials)

    def receive_response(self, response: Response, flow: Flow) -> None:
        key = top_via(response).parameters.get("branch", ""), response.cseq.method
        if transaction := self.clients.get(key):
            transaction.receive(response, flow)

    def absorb(self, request: Request) -> bool:
        """Deals with a request that was answered before, or with the ACK of a refusal."""
        served = self._served.get(_key(request, "INVITE" if request.method == "ACK" else request.method))
        if not served:
            return False
        if request.method != "ACK":
            served.flow.send(served.response)
        elif served.repeater:
            served.repeater.stop()
        return request.method != "ACK" or served.response.code >= 300

    def answer_to_cancelled(self, cancel: Request) -> Response | None:
        served = self._served.get(_key(cancel, "INVITE"))
        return served.response if served else None

    def respond(self, request: Request, response: Response, flow: Flow) -> None:
        """Every request gets its final response at once, so a server transaction is only that response."""
        if len(self._served) >= _MAX_REMEMBERED:
            self._forget(next(iter(self._served)))
        repeater = None
        if request.method == "INVITE" and response.code >= 300 and not flow.reliable:
            repeater = Repeater(self.clock, lambda: flow.send(response), T2_S)
        # A 2xx to an INVITE is sent and repeated by its dialog (13.3.1.4).
        elif request.method != "INVITE" or response.code >= 300:
            flow.send(response)
        key = _key(request, request.method)
        forget = self.clock.call_later(TIMEOUT_S, lambda: self._forget(key))
        self._served[key] = _Served(response, flow, forget, repeater)

    def _forget(self, key: tuple[object, ...]) -> None:
        served = self._served.pop(key)
        served.forget.cancel()
        if served.repeater:
            served.repeater.stop()


def _key(request: Request, method: str) -> tuple[object, ...]:
    """17.2.3. The last three serve peers whose branches are not unique."""
    via = top_via(request)
    branch = via.parameters.get("branch")
    return method, branch, via.sent_by, request.call_id, request.cseq.sequence, tag(request, "From")


class ClientTransaction:
    def __init__(
        self,
        owner: Transactions,
        request: Request,
        flow: Flow,
        on_response: OnResponse,
        credentials: Credentials | None,
        challenges: int = 0,
    ) -> None:
        self._owner, self._request, self._flow = owner, request, flow
        self._on_response, self._credentials, self._challenges = on_response, credentials, challenges
        self._is_invite = request.method == "INVITE"
        self._proceeding = self._cancelled = self._finished = False
        # The same request again, with the answer to a challenge.
        self._retry: ClientTransaction | None = None
        self._key = top_via(request).parameters["branch"], request.method
        owner.clients[self._key] = self
        longest_s = None if flow.reliable else TIMEOUT_S if self._is_invite else T2_S
        self._repeater = Repeater(owner.clock, lambda: flow.send(request), longest_s, self._time_out)

    def cancel(self) -> None:
        """A CANCEL may follow only a provisional response (9.1)."""
        if self._retry:
            self._retry.cancel()
        elif not self._cancelled and not self._finished:
            self._cancelled = True
            if self._proceeding:
                self._send_cancel()

    def receive(self, response: Response, flow: Flow) -> None:
        if response.code < 200:
            if self._is_invite and not self._proceeding and not self._finished:
                self._proceeding = True
                self._repeater.stop()
                self._owner.clock.call_later(_PROCEEDING_S, self._time_out)
                if self._cancelled:
                    self._send_cancel()
            return
        if self._is_invite and response.code >= 300:
            self._flow.send(self._sibling("ACK", response.headers["To"]))
        if self._finished:
            if self._is_invite and response.code < 300:
                self._on_response(response)
            return
        self._finish(TIMEOUT_S if self._is_invite else 0)
        if flow.peer[0] != self._flow.peer[0] or not self._answer_challenge(response):
            self._on_response(response)

    def _answer_challenge(self, response: Response) -> bool:
        if not self._credentials or self._cancelled or self._challenges == _MAX_CHALLENGES:
            return False
        if not (retry := self._credentials.answer(self._request, response)):
            return False
        retry.cseq = CSeq(retry.cseq.sequence + 1, retry.method)
        stamp(retry, self._flow)
        self._retry = ClientTransaction(
            self._owner, retry, self._flow, self._on_response, self._credentials, self._challenges + 1
        )
        return True

    def _send_cancel(self) -> None:
        cancel = self._sibling("CANCEL", self._request.headers["To"])
        ClientTransaction(self._owner, cancel, self._flow, lambda _: None, None)
        self._owner.clock.call_later(TIMEOUT_S, self._time_out)

    def _sibling(self, method: str, to: str) -> Request:
        """A CANCEL (9.1) or the ACK of a refusal (17.1.1.3)."""
        first = self._request
        sibling = new_request(
            method, str(first.uri), first.headers["From"], to, first.call_id, first.cseq.sequence
        )
        for name in ("Via", "Route"):
            sibling.headers.setlist(name, first.headers.getlist(name))
        return sibling

    def _time_out(self) -> None:
        if not self._finished:
            self._finish(0)
            self._on_response(new_response(self._request, 408))

    def _finish(self, linger_s: float) -> None:
        self._finished = True
        self._repeater.stop()
        self._owner.clock.call_later(linger_s, lambda: self._owner.clients.pop(self._key))
