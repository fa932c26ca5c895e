"""A dialog's state, and the requests made from it (RFC 3261, 12). No I/O."""

from dataclasses import dataclass
from typing import Self

from sipmessage import URI, Message, Request, Response

from signaling.sip.messages import RefusedError, new_request, parameters, tag, token, uri_in, uri_text, values

# The Call-ID, our tag and the peer's.
DialogId = tuple[str, str, str]


def dialog_id(request: Request) -> DialogId:
    return request.call_id, tag(request, "To"), tag(request, "From")


@dataclass
class Dialog:
    call_id: str
    # Our address and the peer's, each with its tag.
    local: str
    remote: str
    target: str
    routes: list[str]
    local_sequence: int
    remote_sequence: int

    @classmethod
    def answering(cls, invite: Request) -> Self:
        """12.1.1. Raises ValueError."""
        local, remote = f"{invite.headers['To']};tag={token()}", invite.headers["From"]
        if "tag" not in parameters(local):
            raise ValueError("an unclosed quote")
        return cls(invite.call_id, local, remote, _target(invite), _routes(invite), 0, invite.cseq.sequence)

    @classmethod
    def calling(cls, invite: Request, answer: Response) -> Self:
        """12.1.2. Raises ValueError."""
        local, remote, routes = invite.headers["From"], answer.headers["To"], _routes(answer)[::-1]
        return cls(invite.call_id, local, remote, _target(answer), routes, answer.cseq.sequence, -1)

    @property
    def id(self) -> DialogId:
        return self.call_id, parameters(self.local)["tag"], parameters(self.remote).get("tag", "")

    @property
    def next_hop(self) -> URI:
        return uri_in(self.routes[0] if self.routes else f"<{self.target}>")

    def receive(self, request: Request) -> None:
        """12.2.2."""
        if request.cseq.sequence <= self.remote_sequence:
            raise RefusedError(500)
        self.remote_sequence = request.cseq.sequence

    def refresh_target(self, message: Message) -> None:
        """A missing or unreadable Contact leaves it as it was."""
        try:
            self.target = _target(message)
        except ValueError:
            return

    def request(self, method: str, sequence: int | None = None) -> Request:
        """12.2.1.1. An ACK is given the sequence number of its INVITE."""
        if sequence is None:
            sequence = self.local_sequence = self.local_sequence + 1
        target, routes = self.target, self.routes
        if routes and "lr" not in self.next_hop.parameters:
            target, routes = uri_text(routes[0]), [*routes[1:], f"<{target}>"]
        request = new_request(method, target, self.local, self.remote, self.call_id, sequence)
        request.headers.setlist("Route", list(routes))
        return request


def _target(message: Message) -> str:
    contact = next(iter(values(message, "Contact")), "")
    uri_in(contact)
    return uri_text(contact)


def _routes(message: Message) -> list[str]:
    return [route for route in values(message, "Record-Route") if uri_in(route)]
