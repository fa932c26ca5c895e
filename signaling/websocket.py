"""A Line over a WebSocket, for a browser whose WebRTC cannot reach us.

A browser never gathers a loopback candidate (RFC 8445, 5.1.1.1), so with no network it has none at all.
Each message is 20 ms of 16-bit little-endian mono, at the browser's own sample rate.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from starlette.websockets import WebSocket, WebSocketDisconnect

from signaling.line import Pcm, Signal
from signaling.media.codecs import Codec, Encoder
from signaling.media.jitter import JitterBuffer
from signaling.media.pacing import UNSENT_PACKETS, frame_ticks
from signaling.media.reception import Reception


class WebSocketLine:
    def __init__(self, socket: WebSocket, sample_rate: int) -> None:
        codec = Codec("pcm_s16le", sample_rate, sample_rate)
        self._socket, self._encode, self._jitter = socket, Encoder(codec), JitterBuffer(codec)
        self._unsent: asyncio.Queue[bytes] = asyncio.Queue(UNSENT_PACKETS)
        self._reception = Reception()
        self._ended = asyncio.Event()

    async def carry(self) -> None:
        """Moves the audio until either side hangs up."""
        ends = [asyncio.create_task(end) for end in (self._receive(), self._transmit(), self._ended.wait())]
        try:
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._ended.set()
            for end in ends:
                end.cancel()

    async def frames(self) -> AsyncIterator[Pcm]:
        try:
            async for _ in frame_ticks():
                if self._ended.is_set():
                    return
                self._reception.tick()
                yield self._jitter.pull()
        finally:
            self._reception.end()

    def send(self, frame: Pcm) -> None:
        for payload in self._encode(frame):
            with contextlib.suppress(asyncio.QueueFull):
                self._unsent.put_nowait(payload)

    def signals(self) -> list[Signal]:
        return self._reception.signals()

    async def hang_up(self) -> None:
        self._reception.end()
        self._ended.set()

    async def _receive(self) -> None:
        samples = 0
        while payload := (await self._socket.receive()).get("bytes"):
            self._reception.resumed(after_loss=True)
            self._jitter.push(0, samples, payload)
            samples += len(payload) // 2

    async def _transmit(self) -> None:
        with contextlib.suppress(WebSocketDisconnect):
            while True:
                await self._socket.send_bytes(await self._unsent.get())
