"""A registrar for one phone (RFC 3261, 10.3): the one that registered last. No I/O."""

from dataclasses import dataclass

from sipmessage import Request

from signaling.sip.flow import Clock, Flow
from signaling.sip.messages import Header, RefusedError, number, parameters, uri_in, uri_text, values

_LONGEST_S = 3600


@dataclass(frozen=True)
class Binding:
    contact: str
    # Calls go back the way that it came, whatever its Contact says.
    flow: Flow
    expires_at: float


class Registrar:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._binding: Binding | None = None

    @property
    def binding(self) -> Binding | None:
        binding = self._binding
        return (
            binding
            if binding and binding.expires_at > self._clock.time() and not binding.flow.closed
            else None
        )

    def register(self, request: Request, flow: Flow) -> list[Header]:
        """Gives the headers of the 200. Raises RefusedError."""
        for contact in values(request, "Contact"):
            asked_s = number(parameters(contact).get("expires") or request.headers.get("Expires"))
            if asked_s == 0:
                if contact == "*" or (self._binding and self._binding.contact == uri_text(contact)):
                    self._binding = None
                continue
            try:
                uri_in(contact)
            except ValueError:
                raise RefusedError(400) from None
            expires_at = self._clock.time() + min(asked_s or _LONGEST_S, _LONGEST_S)
            self._binding = Binding(uri_text(contact), flow, expires_at)
        if not (binding := self.binding):
            return []
        return [("Contact", f"<{binding.contact}>;expires={round(binding.expires_at - self._clock.time())}")]
