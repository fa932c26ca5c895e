"""One direction of a call, as packets that may come late or never."""

import heapq

import numpy as np

from gateway.replay.scenario import LineSetup
from signaling.line import FRAME_MS, Pcm
from signaling.media.codecs import CODECS, Encoder
from signaling.media.jitter import JitterBuffer


class Network:
    def __init__(self, setup: LineSetup, direction: int) -> None:
        self._setup = setup
        self._perfect = not (setup.codec or setup.loss or setup.jitter_ms)
        codec = CODECS[setup.codec or "opus"]
        self._encode, self._jitter = Encoder(codec), JitterBuffer(codec)
        self._ticks_per_packet = codec.rtp_clock_rate * FRAME_MS // 1000
        self._random = np.random.default_rng([setup.seed, direction])
        self._under_way: list[tuple[float, int, bytes]] = []
        self._now_ms = self._timestamp = 0

    def carry(self, frame: Pcm) -> Pcm:
        """Takes a frame at one end, and gives the one that comes out of the other meanwhile."""
        if self._perfect:
            return frame
        self._now_ms += FRAME_MS
        for payload in self._encode(frame):
            self._timestamp += self._ticks_per_packet
            luck, lateness = self._random.random(2)
            if luck >= self._setup.loss:
                arrives_ms = self._now_ms + lateness * self._setup.jitter_ms
                heapq.heappush(self._under_way, (arrives_ms, self._timestamp, payload))
        while self._under_way and self._under_way[0][0] <= self._now_ms:
            _, timestamp, payload = heapq.heappop(self._under_way)
            self._jitter.push(0, timestamp, payload)
        return self._jitter.pull()
