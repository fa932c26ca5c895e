"""A WebRTC caller on loopback, which says what it is given and notes when it hears speech."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from fractions import Fraction

import av
import numpy as np
from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.mediastreams import MediaStreamError

from gateway.cli.client import Client
from signaling.aiortc_internals import gather_only_on
from signaling.line import FRAME_SAMPLES, RATE, Pcm
from signaling.media.pacing import frame_ticks
from signaling.media.pcm import Resampler, silence, to_int16
from signaling.network import Network

# About -34 dB from full scale: over comfort noise and codec hiss, and under any syllable.
_SPEECH_PEAK = 0.02


class Caller(MediaStreamTrack):
    kind = "audio"

    def __init__(self) -> None:
        super().__init__()
        self.spoke_at = 0.0
        self.heard_at: list[float] = []
        self.unsaid = silence(0)
        self._ticks, self._samples = frame_ticks(), 0

    async def recv(self) -> av.AudioFrame:
        await anext(self._ticks)
        part, self.unsaid = self.unsaid[:FRAME_SAMPLES], self.unsaid[FRAME_SAMPLES:]
        if _is_speech(part):
            self.spoke_at = time.monotonic()
        samples = to_int16(np.pad(part, (0, FRAME_SAMPLES - len(part))))
        frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
        frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), self._samples
        self._samples += FRAME_SAMPLES
        return frame

    async def listen(self, track: MediaStreamTrack) -> None:
        resample = Resampler()
        with contextlib.suppress(MediaStreamError):
            while isinstance(frame := await track.recv(), av.AudioFrame):
                if _is_speech(resample(frame)):
                    self.heard_at.append(time.monotonic())


@contextlib.asynccontextmanager
async def dial(client: Client, chat: str) -> AsyncIterator[Caller]:
    caller, peer = Caller(), RTCPeerConnection(RTCConfiguration(iceServers=[]))
    audio = peer.addTransceiver(caller)
    gather_only_on(audio, Network(["127.0.0.1"]))
    try:
        await peer.setLocalDescription()
        offer = peer.localDescription.sdp.encode()
        answer = await asyncio.to_thread(
            client.send, "POST", f"/api/calls?chat={chat}", offer, "application/sdp"
        )
        await peer.setRemoteDescription(RTCSessionDescription(answer.body.decode(), "answer"))
        ear = asyncio.create_task(caller.listen(audio.receiver.track))
        try:
            yield caller
        finally:
            ear.cancel()
    finally:
        await peer.close()


def _is_speech(samples: Pcm) -> bool:
    return bool(np.any(np.abs(samples) > _SPEECH_PEAK))
