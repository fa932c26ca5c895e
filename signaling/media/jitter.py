"""An adaptive jitter buffer. It has no clock: each `pull` is 20 ms."""

import heapq
from collections import deque

import numpy as np

from signaling.line import FRAME_SAMPLES, RATE, SAMPLES_PER_MS, Pcm
from signaling.media.codecs import Codec, Decoder
from signaling.media.concealment import Concealer
from signaling.media.pcm import rms, silence

# The delay covers all but the slowest few of the last three seconds' packets, up to a limit.
_REMEMBERED_PACKETS = 150
_ON_TIME_SHARE = 0.98
_MAX_DELAY_SAMPLES = 200 * SAMPLES_PER_MS
# After a stall, this much speech is played late rather than lost.
_MAX_PACKETS = 500
# A timestamp this far behind is a new timeline, not a late packet.
_RESTART_SAMPLES = 2 * RATE


class JitterBuffer:
    """Holds packets, not samples, so that the decoder sees them in order.

    Positions count the sender's samples at the line's rate. A packet is due when the samples pulled
    reach its position plus `_transit`. That delay changes only in quiet stretches or holes, so no
    speech is cut or stretched.
    """

    def __init__(self, codec: Codec) -> None:
        self._decode = Decoder(codec)
        self._samples_per_tick = RATE / codec.rtp_clock_rate
        self._concealer = Concealer()
        self._packets: list[tuple[int, bytes]] = []
        self._transits: deque[int] = deque(maxlen=_REMEMBERED_PACKETS)
        self._levels: deque[float] = deque(maxlen=_REMEMBERED_PACKETS)
        self._transit = 0
        self._pulled = 0
        self._ready = silence(0)
        # The latest packet to arrive, which places the next one.
        self._source: int | None = None
        self._timestamp = 0
        self._position = 0.0
        # The span of the last packet decoded.
        self._started, self._ended = -1, 0

    def push(self, source: int, timestamp: int, payload: bytes) -> None:
        step = ((timestamp - self._timestamp + 2**31) % 2**32 - 2**31) * self._samples_per_tick
        if source != self._source or step < -_RESTART_SAMPLES:
            newest = max([self._started, *(position for position, _ in self._packets)])
            self._position = max(self._pulled - min(self._transits, default=0), newest + FRAME_SAMPLES)
        else:
            self._position += step
        self._source, self._timestamp = source, timestamp
        position = round(self._position)

        self._transits.append(self._pulled - position)
        transits = sorted(self._transits)
        self._transit = min(transits[int(len(transits) * _ON_TIME_SHARE)], transits[0] + _MAX_DELAY_SAMPLES)
        if len(self._packets) == _MAX_PACKETS:
            heapq.heappop(self._packets)
        heapq.heappush(self._packets, (position, payload))

    def pull(self) -> Pcm:
        while len(self._ready) < FRAME_SAMPLES:
            self._ready = np.concatenate([self._ready, self._next()])
        frame, self._ready = self._ready[:FRAME_SAMPLES], self._ready[FRAME_SAMPLES:]
        self._pulled += FRAME_SAMPLES
        return frame

    def _next(self) -> Pcm:
        while self._packets and self._packets[0][0] <= self._started:
            heapq.heappop(self._packets)
        if self._packets:
            position, payload = self._packets[0]
            overdue = self._pulled + len(self._ready) - position - self._transit
            # A resampler holds back a few samples, so neighbours need not touch exactly.
            follows = position - self._ended < FRAME_SAMPLES // 4
            if overdue >= 0 or (follows and not self._quiet()):
                if not follows and not self._quiet() and overdue >= FRAME_SAMPLES:
                    self._ended = position
                    return self._concealer.conceal(FRAME_SAMPLES)
                heapq.heappop(self._packets)
                was_quiet = self._quiet()
                samples = self._decode(payload)
                self._started, self._ended = position, position + len(samples)
                if not len(samples):
                    return samples
                self._levels.append(rms(samples))
                catch_up = overdue >= len(samples) and self._packets and was_quiet and self._quiet()
                return silence(0) if catch_up else self._concealer.real(samples)
        return self._concealer.conceal(FRAME_SAMPLES - len(self._ready))

    def _quiet(self) -> bool:
        """Whether the last packet held only the line's background."""
        return not self._levels or self._levels[-1] <= 2 * min(self._levels) + 1e-3
