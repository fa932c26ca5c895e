"""Tells loss and tunnels from a sender that suppresses silence. It has no clock: each `tick` is 20 ms."""

from collections import deque

from signaling.line import FRAME_MS, Outage, Signal

_SHORTEST_TUNNEL_MS = 1500
# Fewer than this is ordinary loss, at the edge of a silence.
_LOST_IN_A_TUNNEL = 10
# A packet may still come this long after the next one.
_OVERTAKEN_MS = 200
# A sequence number further off than these starts a new count (RFC 3550, A.1).
_MAX_MISORDER, _MAX_DROPOUT = 100, 3000
_UNREAD_SIGNALS = 100


class Reception:
    def __init__(self) -> None:
        self._signals: deque[Signal] = deque(maxlen=_UNREAD_SIGNALS)
        # Since the last packet. None while no packet is expected: before the first, and on hold.
        self._silent_ms: int | None = None
        self.suppresses_silence = False
        self._latest: tuple[int, int] | None = None
        # Packets that were skipped and have not come since, and how long they are still awaited.
        self._missing = self._awaited_ms = 0

    def tick(self) -> None:
        self._awaited_ms -= FRAME_MS
        if self._missing and self._awaited_ms <= 0:
            self.add(Outage(min(self._missing * FRAME_MS, _SHORTEST_TUNNEL_MS - FRAME_MS)))
            self._missing = 0
        if self._silent_ms is not None:
            self._silent_ms += FRAME_MS

    def arrived(self, source: int, sequence: int) -> None:
        """Sequence numbers count packets sent, so silence leaves no hole in them (RFC 3550, 5.1)."""
        step = (sequence - self._latest[1]) % 2**16 if self._latest and self._latest[0] == source else 1
        if step > 2**16 - _MAX_MISORDER:
            self._missing = max(0, self._missing - 1)
            return
        self._latest = source, sequence
        lost = step - 1 if 0 < step < _MAX_DROPOUT else 0
        tunnel = lost >= _LOST_IN_A_TUNNEL and (self._silent_ms or 0) >= _SHORTEST_TUNNEL_MS
        if lost and not tunnel and self._silent_ms is not None:
            self._awaited_ms = self._awaited_ms if self._missing else _OVERTAKEN_MS
            self._missing += lost
        self.resumed(after_loss=tunnel)

    def resumed(self, after_loss: bool) -> None:
        if after_loss:
            self._report(self._silent_ms)
        elif (self._silent_ms or 0) >= _SHORTEST_TUNNEL_MS:
            self.suppresses_silence = True
        self._silent_ms = 0

    def pause(self) -> None:
        self._silent_ms = None

    def timed_out(self, after_s: float) -> None:
        """A sender that suppresses silence was there until its reports stopped too."""
        waited_ms = round(after_s * 1000)
        self._report(waited_ms if self.suppresses_silence else max(waited_ms, self._silent_ms or 0))

    def end(self) -> None:
        """The call may be ending in mid-outage, as when a redial takes over."""
        self._report(None if self.suppresses_silence else self._silent_ms)

    def add(self, signal: Signal) -> None:
        self._signals.append(signal)

    def signals(self) -> list[Signal]:
        return [self._signals.popleft() for _ in range(len(self._signals))]

    def _report(self, lasted_ms: int | None) -> None:
        if lasted_ms and lasted_ms >= _SHORTEST_TUNNEL_MS:
            self.add(Outage(lasted_ms))
            self._silent_ms = None
