"""Key presses: as RTP events (RFC 4733), as INFO bodies, and as the tones that may come with either."""

import re
from collections import deque

import numpy as np

from signaling.line import FRAME_MS, FRAME_SAMPLES, RATE, Pcm

INFO_TYPES = ("application/dtmf-relay", "application/dtmf")
# By event code (RFC 4733, 3.2).
_SYMBOLS = "0123456789*#ABCD"
# A phone that sends a press both ways sends them within this time.
_SAME_PRESS_MS = 200
# ITU-T Q.23: a key sounds one of the first four and one of the last four.
_TONES_HZ = (697, 770, 852, 941, 1209, 1336, 1477, 1633)
_WAVES = np.exp(2j * np.pi * np.outer(_TONES_HZ, np.arange(FRAME_SAMPLES)) / RATE).astype(np.complex64)


def key_in_info(body: bytes) -> str | None:
    found = re.match(rb"\s*(?:Signal *= *)?(1[0-5]|[0-9*#A-D])(?!\w)", body, re.I)
    text = found[1].decode().upper() if found else ""
    return _SYMBOLS[int(text)] if text.isdigit() else text or None


def is_key_tone(frame: Pcm) -> bool:
    if (energy := float(frame @ frame)) < 1e-4:
        return False
    shares = np.abs(_WAVES @ frame) ** 2 * 2 / FRAME_SAMPLES / energy
    low, high = shares[:4].max(), shares[4:].max()
    return bool(low + high > 0.8 and min(low, high) > 0.12)


class Keypad:
    """Gives each press once. It has no clock: each `tick` is 20 ms."""

    def __init__(self) -> None:
        self._events: deque[tuple[int, int, int]] = deque(maxlen=16)
        # The symbol last seen by each of the two ways, and when.
        self._latest = {"event": ("", 0), "info": ("", 0)}
        self._now_ms = 0

    def tick(self) -> None:
        self._now_ms += FRAME_MS

    def event(self, source: int, timestamp: int, payload: bytes) -> str | None:
        """A press's packets share a timestamp (2.5.1.2). Any may be lost, and the marker may be missing."""
        if len(payload) < 4 or payload[0] >= len(_SYMBOLS):
            return None
        symbol = self._once(_SYMBOLS[payload[0]], "event", "info")
        if (press := (source, timestamp, payload[0])) in self._events:
            return None
        self._events.append(press)
        return symbol

    def info(self, symbol: str) -> str | None:
        return self._once(symbol, "info", "event")

    def _once(self, symbol: str, way: str, other_way: str) -> str | None:
        other, at_ms = self._latest[other_way]
        if other == symbol and self._now_ms - at_ms <= _SAME_PRESS_MS:
            return None
        self._latest[way] = symbol, self._now_ms
        return symbol
