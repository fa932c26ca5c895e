"""The user agent's core (RFC 3261, 8): takes a message to its transaction, its call or the door. No I/O."""

import dataclasses
from collections.abc import Callable
from typing import Protocol

from sipmessage import URI, Request, Response

from signaling.sip import messages
from signaling.sip.dialog import Dialog, DialogId, dialog_id
from signaling.sip.digest import Credentials
from signaling.sip.flow import Clock, Flow, as_ip
from signaling.sip.leg import Leg, Party, State, describe
from signaling.sip.messages import ALLOW, SDP, Header, RefusedError, new_response, tag, top_via, values
from signaling.sip.negotiation import Negotiation
from signaling.sip.transactions import Transactions

MAX_HALF_OPEN = 32
_KNOWN_ELSEWHERE = ("REFER", "SUBSCRIBE", "NOTIFY", "MESSAGE", "PUBLISH", "PRACK")


class Door(Protocol):
    """Decides who gets in. Each method may raise RefusedError."""

    def check(self, request: Request, flow: Flow) -> None:
        """Comes before any state is kept for a request."""

    def invited(self, invite: Request, flow: Flow) -> None:
        """Refuses, or has the core `answer`."""

    def registered(self, request: Request, flow: Flow) -> list[Header]: ...


class Core:
    def __init__(self, door: Door, clock: Clock, flow_to: Callable[[URI, Flow], Flow]) -> None:
        self._door, self._flow_to = door, flow_to
        self.transactions = Transactions(clock)
        self.legs: dict[DialogId, Leg] = {}

    def receive(self, data: bytes, flow: Flow) -> None:
        try:
            message = messages.parse(data)
        except ValueError:
            return None
        if isinstance(message, Request):
            flow = _flow_back(message, flow)
        try:
            messages.check(message)
        except ValueError:
            return _refuse_statelessly(message, flow, RefusedError(400))
        if isinstance(message, Response):
            self.transactions.receive_response(message, flow)
        elif not self.transactions.absorb(message):
            self._receive_request(message, flow)
        return None

    def answer(self, invite: Request, flow: Flow, negotiation: Negotiation, party: Party) -> Leg:
        """Raises RefusedError."""
        try:
            leg = self._leg(Dialog.answering(invite), flow, negotiation, party)
        except ValueError:
            raise RefusedError(400) from None
        leg.accept(invite, flow)
        self.legs[leg.dialog.id] = leg
        return leg

    def dial(
        self,
        invite: Request,
        flow: Flow,
        negotiation: Negotiation,
        party: Party,
        on_refusal: Callable[[Response], None],
        credentials: Credentials | None,
    ) -> Callable[[], None]:
        """Gives the way to hang up. A 3xx is a refusal like any other, and is never followed."""
        describe(invite, flow, negotiation.offer())
        # Each phone that answered: a proxy may fork the call, and only the first is kept (13.2.2.4).
        answers: dict[str, Leg] = {}
        wanted = True

        def refused(response: Response) -> None:
            # A proxy passes a 2xx on even after its own refusal (16.7, step 5).
            nonlocal wanted
            wanted = False
            on_refusal(response)

        def on_response(response: Response) -> None:
            if response.code >= 300:
                return refused(response)
            if leg := answers.get(tag(response, "To")):
                return leg.acknowledge(response)
            try:
                dialog = Dialog.calling(invite, response)
            except ValueError:
                return None if answers else refused(response)
            keep = wanted and not answers
            leg = self._leg(dialog, flow, negotiation, party if keep else _Nobody(), credentials)
            self.legs[dialog.id] = answers[dialog.id[2]] = leg
            return leg.answered(response, keep)

        def hang_up() -> None:
            nonlocal wanted
            wanted = False
            transaction.cancel()
            for leg in answers.values():
                leg.hang_up()
            party.ended()

        transaction = self.transactions.request(invite, flow, on_response, credentials)
        return hang_up

    def _leg(
        self,
        dialog: Dialog,
        flow: Flow,
        negotiation: Negotiation,
        party: Party,
        credentials: Credentials | None = None,
    ) -> Leg:
        def forget() -> None:
            del self.legs[dialog.id]

        return Leg(dialog, flow, negotiation, party, self.transactions, self._flow_to, forget, credentials)

    def _receive_request(self, request: Request, flow: Flow) -> None:
        # A CANCEL belongs to a transaction, and has no place in its dialog's sequence (9.2).
        leg = None if request.method == "CANCEL" else self.legs.get(dialog_id(request))
        try:
            if not leg:
                self._check_newcomer(request)
            # A phone that has moved to another network proves itself again.
            if not leg or flow.peer[0] not in (leg.flow.peer[0], as_ip(leg.dialog.next_hop.host)):
                self._door.check(request, flow)
        except RefusedError as refusal:
            return _refuse_statelessly(request, flow, refusal)
        flow.kept = True
        try:
            self._serve(request, flow, leg)
        except RefusedError as refusal:
            self.transactions.respond(request, new_response(request, refusal.code, *refusal.headers), flow)
        return None

    def _check_newcomer(self, request: Request) -> None:
        """Raises the answer to anything but a new call or a registration."""
        if request.method == "CANCEL":
            # Its INVITE has its answer already, so it has no effect (9.2).
            answer = self.transactions.answer_to_cancelled(request)
            raise RefusedError(200, ("To", answer.headers["To"])) if answer else RefusedError(481)
        _check_method(request)
        if tag(request, "To") or request.method not in ("INVITE", "REGISTER", "OPTIONS"):
            raise RefusedError(481)
        if request.method == "OPTIONS":
            raise RefusedError(200, ("Allow", ALLOW), ("Accept", SDP), ("Supported", "timer"))

    def _serve(self, request: Request, flow: Flow, leg: Leg | None) -> None:
        _check_method(request)
        unknown = [each for each in values(request, "Require") if each.lower() != "timer"]
        if unknown and request.method != "ACK":
            raise RefusedError(420, ("Unsupported", ", ".join(unknown)))
        if leg:
            leg.receive(request, flow)
        elif request.method == "REGISTER":
            response = new_response(request, 200, *self._door.registered(request, flow))
            self.transactions.respond(request, response, flow)
        # The same INVITE by a second path (8.2.2.2).
        elif any(
            (call_id, remote) == (request.call_id, tag(request, "From")) for call_id, _, remote in self.legs
        ):
            raise RefusedError(482)
        elif sum(each.state is not State.UP for each in self.legs.values()) >= MAX_HALF_OPEN:
            raise RefusedError(486)
        else:
            self._door.invited(request, flow)


class _Nobody:
    def agreed(self, *_: object) -> None: ...

    def began(self) -> None: ...

    def pressed(self, symbol: str) -> None: ...

    def ended(self) -> None: ...


def _check_method(request: Request) -> None:
    """8.2.1."""
    if request.method not in ALLOW.split(", "):
        raise RefusedError(405 if request.method in _KNOWN_ELSEWHERE else 501, ("Allow", ALLOW))


def _flow_back(request: Request, flow: Flow) -> Flow:
    """To the port in the Via (18.2.2), unless the peer asks for its source port or is behind a NAT."""
    via = top_via(request)
    messages.note_source(request, flow.peer)
    if flow.reliable or "rport" in via.parameters or via.sent_by[0] != flow.peer[0]:
        return flow
    return dataclasses.replace(flow, peer=via.sent_by)


def _refuse_statelessly(message: Request | Response, flow: Flow, refusal: RefusedError) -> None:
    """Once, and with nothing kept, so that strangers cost no memory and amplify nothing (8.2.7, 26.3.2.4)."""
    if isinstance(message, Request) and message.method != "ACK":
        response = new_response(message, refusal.code, to_tag=messages.fingerprint(message))
        for name, value in refusal.headers:
            response.headers.set(name, value)
        flow.send(response)
