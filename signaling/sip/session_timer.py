"""Session timers (RFC 4028). We ask for none, since a media timeout does their job, but keep the peer's."""

from collections.abc import Callable

from sipmessage import Request, Response

from signaling.sip.flow import Clock, Timer
from signaling.sip.messages import Header, RefusedError, number, parameters, values

_SHORTEST_S = 90


class SessionTimer:
    def __init__(self, clock: Clock, refresh: Callable[[], None], expire: Callable[[], None]) -> None:
        self._clock, self._refresh, self._expire = clock, refresh, expire
        self._timers: list[Timer] = []
        self._interval_s = 0

    @staticmethod
    def check(request: Request) -> None:
        interval_s = number(request.headers.get("Session-Expires"))
        if interval_s is not None and interval_s < _SHORTEST_S and _supports_timers(request):
            raise RefusedError(422, ("Min-SE", str(_SHORTEST_S)))

    def accept(self, request: Request) -> list[Header]:
        """Starts anew on the peer's INVITE or UPDATE, and gives the headers of our 200 (section 9)."""
        value = request.headers.get("Session-Expires") or ""
        theirs = _supports_timers(request) and parameters(value).get("refresher", "uac").lower() == "uac"
        self._start(value, we_refresh=not theirs)
        if not self._interval_s:
            return []
        agreed = ("Session-Expires", f"{self._interval_s};refresher={'uac' if theirs else 'uas'}")
        return [agreed, ("Require", "timer")] if _supports_timers(request) else [agreed]

    def asking(self) -> list[Header]:
        """The headers of our refresh (7.4)."""
        return [("Session-Expires", f"{self._interval_s};refresher=uac")]

    def accepted(self, response: Response) -> None:
        """Starts anew on the 2xx to our request (7.2). A peer that knows no timers leaves ours running."""
        value = response.headers.get("Session-Expires") or str(self._interval_s)
        self._start(value, we_refresh=parameters(value).get("refresher", "uac").lower() == "uac")

    def retry(self, after_s: float) -> None:
        self._timers.append(self._clock.call_later(after_s, self._refresh))

    def stop(self) -> None:
        while self._timers:
            self._timers.pop().cancel()

    def _start(self, value: str, we_refresh: bool) -> None:
        """Section 10."""
        self.stop()
        self._interval_s = max(asked_s, _SHORTEST_S) if (asked_s := number(value)) else 0
        if self._interval_s:
            ends_s = self._interval_s - min(32, self._interval_s / 3)
            self._timers.append(
                self._clock.call_later(self._interval_s if we_refresh else ends_s, self._expire)
            )
            if we_refresh:
                self.retry(self._interval_s / 2)


def _supports_timers(request: Request) -> bool:
    return "timer" in (each.lower() for name in ("Supported", "Require") for each in values(request, name))
