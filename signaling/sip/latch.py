"""Symmetric RTP (RFC 4961) that a stranger cannot take over (RFC 7362, 5). No I/O."""

from collections.abc import Callable

from signaling.sip.flow import Address, as_ip, may_send_to

# The old source's last packets may still be under way for this long after the peer has moved.
_STRAGGLING_S = 0.5
# A source that is quiet for this long may come back from another port, as when its NAT forgets it.
_REBINDING_S = 0.5


class Latch:
    """Media goes to where the peer's comes from. Without SRTP, only a host that we know can be that peer."""

    def __init__(self, is_trunk: Callable[[str], bool]) -> None:
        self._is_trunk = is_trunk
        self._stated: Address = ("", 0)
        self._signalling = ""
        self._source: Address | None = None
        self._left: tuple[Address | None, float] = (None, 0)
        self._ssrc, self._heard_at = 0, 0.0

    @property
    def target(self) -> Address:
        if self._source:
            return self._source
        return self._stated[0] if may_send_to(
            self._stated[0], self._signalling
        ) else self._signalling, self._stated[1]

    def expect(self, stated: Address, signalling: str, now: float) -> None:
        stated = as_ip(stated[0]) or stated[0], stated[1]
        if (stated, signalling) != (self._stated, self._signalling):
            self._left, self._source = (self._source, now + _STRAGGLING_S), None
            self._stated, self._signalling = stated, signalling

    def admits(self, source: Address, ssrc: int, authentic: bool, now: float) -> bool:
        """`authentic` is for a packet that SRTP has vouched for."""
        if source not in (self._source, self._stated):
            if source == self._left[0] and now < self._left[1]:
                return authentic
            known = source[0] in (self._stated[0], self._signalling) or self._is_trunk(source[0])
            free = not self._source or (ssrc == self._ssrc and now - self._heard_at > _REBINDING_S)
            if not authentic and not (known and free):
                return False
        self._source, self._ssrc, self._heard_at = source, ssrc, now
        return True
