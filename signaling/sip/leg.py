"""One call's signalling, from its 200 to its BYE (RFC 3261, 13 to 15; UPDATE is RFC 3311). No I/O."""

import enum
from collections.abc import Callable
from typing import Protocol

from sipmessage import URI, Message, Request, Response

from signaling.sip.dialog import Dialog
from signaling.sip.digest import Credentials
from signaling.sip.flow import Flow, is_elsewhere
from signaling.sip.keys import INFO_TYPES, key_in_info
from signaling.sip.messages import ALLOW, SDP, Header, RefusedError, content_type, new_response, stamp, values
from signaling.sip.negotiation import Agreement, Negotiation
from signaling.sip.session_timer import SessionTimer
from signaling.sip.transactions import T2_S, OnResponse, Repeater, Transactions

_GLARE_WAIT_S = 2


class State(enum.Enum):
    ANSWERED = "awaits its first ACK"
    # It may not send BYE before that ACK (15).
    ABANDONED = "was hung up before its first ACK"
    UP = "is up"
    ENDING = "has sent BYE"
    ENDED = "has ended"


class Party(Protocol):
    """Is told what the signalling settles."""

    def agreed(self, agreement: Agreement, flow: Flow) -> None: ...

    def began(self) -> None: ...

    def pressed(self, symbol: str) -> None: ...

    def ended(self) -> None:
        """May be told twice."""


def describe(message: Message, flow: Flow, sdp: bytes, *headers: Header) -> None:
    """Completes an INVITE, an UPDATE or the 200 to one."""
    for name, value in (("Contact", flow.contact()), ("Allow", ALLOW), ("Supported", "timer"), *headers):
        message.headers.add(name, value)
    if sdp:
        message.headers.set("Content-Type", SDP)
        message.body = sdp


class Leg:
    def __init__(
        self,
        dialog: Dialog,
        flow: Flow,
        negotiation: Negotiation,
        party: Party,
        transactions: Transactions,
        flow_to: Callable[[URI, Flow], Flow],
        forget: Callable[[], object],
        credentials: Credentials | None = None,
    ) -> None:
        self.dialog, self.flow, self.state = dialog, flow, State.ANSWERED
        self._negotiation, self._party, self._transactions = negotiation, party, transactions
        self._flow_to, self._forget, self._credentials = flow_to, forget, credentials
        self._timer = SessionTimer(transactions.clock, self._refresh, self.hang_up)
        # Our 200 that awaits its ACK, by the INVITE's sequence number.
        self._unacknowledged: tuple[int, Repeater] | None = None
        self._offering = self._answer_in_ack = self._may_update = self._past_proxy = False

    def accept(self, request: Request, flow: Flow) -> None:
        """Answers an INVITE, the first or a later one, or an UPDATE. Raises RefusedError."""
        invite, first = request.method == "INVITE", self._negotiation.agreement is None
        if (invite or request.body) and (self._offering or self._answer_in_ack):
            raise RefusedError(491)
        if request.body and content_type(request) != SDP:
            raise RefusedError(415, ("Accept", SDP))
        self._timer.check(request)
        if self.flow.local[0] == flow.local[0]:
            self._negotiation.address = flow.announced[0], self._negotiation.address[1]
        try:
            sdp = (
                self._negotiation.answer(request.body)
                if request.body
                else self._negotiation.offer()
                if invite
                else b""
            )
        except ValueError as error:
            raise RefusedError(488, ("Warning", f'304 orderwire "Unusable offer: {error}"')) from error
        self.flow = flow
        self.dialog.refresh_target(request)
        self._may_update |= "UPDATE" in values(request, "Allow")
        self._past_proxy |= first and len(values(request, "Via")) > 1 and not self.dialog.routes
        response = new_response(request, 200, to_tag=self.dialog.id[1])
        response.headers.setlist("Record-Route", request.headers.getlist("Record-Route"))
        describe(response, flow, sdp, *self._timer.accept(request))
        self._transactions.respond(request, response, flow)
        if request.body:
            self._tell_agreement()
        if invite:
            self._stop_repeating()
            self._answer_in_ack = not request.body
            repeater = Repeater(self._transactions.clock, lambda: flow.send(response), T2_S, self._say_bye)
            self._unacknowledged = request.cseq.sequence, repeater

    def answered(self, response: Response, wanted: bool) -> None:
        """Takes the 2xx to our INVITE."""
        self.state, self._may_update = State.UP, "UPDATE" in values(response, "Allow")
        self._past_proxy = not self.flow.reliable and is_elsewhere(self.dialog.next_hop, self.flow)
        self.acknowledge(response)
        self._timer.accepted(response)
        if not wanted:
            self._say_bye()
        elif self._take_answer(response):
            self._party.began()

    def acknowledge(self, response: Response) -> None:
        """13.2.2.4, but with no credentials: a proxy passes an ACK on unchecked, proof and all."""
        ack, flow = self.dialog.request("ACK", response.cseq.sequence), self._outlet()
        stamp(ack, flow)
        flow.send(ack)

    def receive(self, request: Request, flow: Flow) -> None:
        """Raises RefusedError."""
        if request.method == "ACK":
            return self._receive_ack(request)
        self.dialog.receive(request)
        if request.method != "BYE" and self.state not in (State.ANSWERED, State.UP):
            raise RefusedError(481)
        if request.method in ("INVITE", "UPDATE"):
            return self.accept(request, flow)
        if request.method == "INFO" and request.body:
            if content_type(request) not in INFO_TYPES:
                raise RefusedError(415, ("Accept", ", ".join(INFO_TYPES)))
            if symbol := key_in_info(request.body):
                self._party.pressed(symbol)
        self._transactions.respond(request, new_response(request, 200), flow)
        return self._end() if request.method == "BYE" else None

    def hang_up(self) -> None:
        if self.state is State.ANSWERED:
            self.state = State.ABANDONED
            self._party.ended()
        elif self.state is State.UP:
            self._say_bye()

    def _receive_ack(self, ack: Request) -> None:
        if not self._unacknowledged or self._unacknowledged[0] != ack.cseq.sequence:
            return
        self._stop_repeating()
        awaited, self._answer_in_ack = self._answer_in_ack, False
        if self.state is State.ABANDONED:
            self._say_bye()
        elif (not awaited or self._take_answer(ack)) and self.state is State.ANSWERED:
            self.state = State.UP
            self._party.began()

    def _take_answer(self, message: Message) -> bool:
        """An answer cannot be refused, so a useless one ends the call (13.2.2.4)."""
        try:
            self._negotiation.take_answer(message.body)
        except ValueError:
            self._say_bye()
            return False
        self._tell_agreement()
        return True

    def _tell_agreement(self) -> None:
        assert self._negotiation.agreement
        self._party.agreed(self._negotiation.agreement, self.flow)

    def _refresh(self) -> None:
        if self._unacknowledged or self._offering:
            return self._timer.retry(_GLARE_WAIT_S)
        request, self._offering = (
            self.dialog.request("UPDATE" if self._may_update else "INVITE"),
            not self._may_update,
        )
        sdp = self._negotiation.offer(unchanged=True) if self._offering else b""
        describe(request, self.flow, sdp, *self._timer.asking())
        pending = [request]

        def on_response(response: Response) -> None:
            if sdp and response.code < 300:
                self.acknowledge(response)
            if not pending or self.state is not State.UP:
                return
            pending.clear()
            self._offering = False
            if response.code < 300:
                self.dialog.refresh_target(response)
                self._timer.accepted(response)
                if sdp:
                    self._take_answer(response)
            # 12.2.1.2, and 14.1 for the rest.
            elif response.code in (408, 481):
                self._say_bye()
            elif response.code == 491:
                self._timer.retry(_GLARE_WAIT_S)

        return self._send(request, on_response)

    def _say_bye(self) -> None:
        if self.state not in (State.ENDING, State.ENDED):
            self._stop(State.ENDING)
            self._send(self.dialog.request("BYE"), lambda _: self._end())

    def _end(self) -> None:
        if self.state is not State.ENDED:
            self._stop(State.ENDED)
            self._forget()

    def _stop(self, state: State) -> None:
        self.state = state
        self._stop_repeating()
        self._timer.stop()
        self._party.ended()

    def _stop_repeating(self) -> None:
        if self._unacknowledged:
            self._unacknowledged[1].stop()
            self._unacknowledged = None

    def _send(self, request: Request, on_response: OnResponse) -> None:
        def counting(response: Response) -> None:
            # The answer to a challenge took a further number.
            self.dialog.local_sequence = max(self.dialog.local_sequence, response.cseq.sequence)
            on_response(response)

        self._transactions.request(request, self._outlet(), counting, self._credentials)

    def _outlet(self) -> Flow:
        """The flow that the peer uses, since only that crosses its NAT, unless it cannot serve."""
        return (
            self._flow_to(self.dialog.next_hop, self.flow)
            if self.flow.closed or self._past_proxy
            else self.flow
        )
