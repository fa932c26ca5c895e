"""An outside caller: a stock aiortc peer on loopback that speaks arrays and notes when it hears what."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from fractions import Fraction
from pathlib import Path

import av
import httpx
import numpy as np
from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection, RTCRtpSender, RTCSessionDescription
from aiortc.mediastreams import MediaStreamError
from faster_whisper import decode_audio

from signaling.aiortc_internals import gather_only_on
from signaling.line import FRAME_SAMPLES, RATE, Pcm
from signaling.media.pcm import Resampler, silence, to_int16
from signaling.network import Network
from tests.harness.gateway import TOKEN
from tests.harness.speech import until_said
from tests.harness.waiting import until

# About -34 dB from full scale: over comfort noise and codec hiss, and under any syllable.
SPEECH_PEAK = 0.02
_STALL_S = 5
# Gives what a microphone picks up while the loudspeaker plays a frame.
Room = Callable[[Pcm], Pcm]


def recording(name: str) -> Pcm:
    samples: Pcm = decode_audio(str(Path(__file__).parents[2] / "fixtures/audio" / f"{name}.flac"))
    return samples


def is_cue(frame: Pcm) -> bool:
    """A single note above any voice's pitch. It never counts as the start of an answer."""
    power = np.abs(np.fft.rfft(frame * np.hanning(len(frame)), RATE // 50)) ** 2
    peak = int(power.argmax())
    return 550 <= peak * 50 <= 1000 and bool(power[peak - 2 : peak + 3].sum() > 0.95 * power.sum())


class Microphone(MediaStreamTrack):
    kind = "audio"

    def __init__(self, room: Room | None) -> None:
        super().__init__()
        self._room = room
        # What the loudspeaker has yet to play, with two frames in hand.
        self.loudspeaker = silence(2 * FRAME_SAMPLES)
        self.unsent = silence(0)
        # Like a sender that suppresses silence, it then sends no packets while it has nothing to say.
        self.only_speech = False
        self._started_at: float | None = None
        self._samples = 0

    @property
    def next_sample_at(self) -> float:
        """When the room sounds the next sample. A frame leaves once its last sample has sounded."""
        self._started_at = self._started_at or time.monotonic()
        return self._started_at + self._samples / RATE

    async def recv(self) -> av.AudioFrame:
        while True:
            part, self.unsent = self.unsent[:FRAME_SAMPLES], self.unsent[FRAME_SAMPLES:]
            self._samples += FRAME_SAMPLES
            await asyncio.sleep(self.next_sample_at - time.monotonic())
            if part.any() or not self.only_speech:
                break
        part = np.pad(part, (0, FRAME_SAMPLES - len(part)))
        played, self.loudspeaker = self.loudspeaker[:FRAME_SAMPLES], self.loudspeaker[FRAME_SAMPLES:]
        if self._room:
            part += self._room(np.pad(played, (0, FRAME_SAMPLES - len(played))))
        samples = to_int16(part)
        frame = av.AudioFrame.from_ndarray(np.repeat(samples, 2)[None], "s16", "stereo")
        frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), self._samples
        return frame


class Caller:
    def __init__(self, codec: str = "opus", room: Room | None = None) -> None:
        self.peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        self.microphone = Microphone(room)
        # Each frame that was received, with its time of arrival.
        self.frames: list[tuple[float, Pcm]] = []
        self.location = ""
        self._resample, self._quiet_samples = Resampler(), 0
        self._speech_at: list[float] = []
        self.peer.addTrack(self.microphone)
        (audio,) = self.peer.getTransceivers()
        offered = RTCRtpSender.getCapabilities("audio")
        assert offered
        audio.setCodecPreferences([known for known in offered.codecs if known.name.lower() == codec])
        gather_only_on(audio, Network(["127.0.0.1"]))

    async def offer(self) -> str:
        await self.peer.setLocalDescription()
        return self.peer.localDescription.sdp

    async def connect(self, answer: str) -> None:
        await self.peer.setRemoteDescription(RTCSessionDescription(answer, "answer"))
        self._receiving = asyncio.create_task(self._listen())
        await until(lambda: self.peer.connectionState == "connected")

    @property
    def hung_up(self) -> bool:
        return self._receiving.done()

    async def vanish(self) -> None:
        """Goes silent without a goodbye, as in a tunnel."""
        await self.peer.getSenders()[0].transport.transport.stop()

    async def say(self, audio: Pcm) -> float:
        """Returns once it is said, with the time of its first sample."""
        began_at, self.microphone.unsent = self.microphone.next_sample_at, audio
        await asyncio.sleep(began_at + len(audio) / RATE - time.monotonic())
        return began_at

    def speech_between(self, start: float, end: float = float("inf")) -> list[float]:
        """The time of the first loud sample in each frame that had one."""
        return [at for at in self._speech_at if start <= at < end]

    async def hear_start(self, since: float, timeout_s: float = 30) -> float:
        await until(lambda: self._speech_at and self._speech_at[-1] >= since, timeout_s)
        return self.speech_between(since)[0]

    async def hear(self, since: float, quiet_s: float = 1) -> Pcm:
        """Waits for speech after `since`, and gives it once it has ended."""
        began_at = await self.hear_start(since)
        await until(lambda: self._has_been_quiet(quiet_s), 300)
        return np.concatenate([frame for at, frame in self.frames if at >= began_at - 0.2])

    def received(self, since: float = 0, end: float = float("inf")) -> Pcm:
        return np.concatenate([silence(0), *(frame for at, frame in self.frames if since <= at < end)])

    async def hears(self, text: str, since: float = 0) -> None:
        """Waits until the gateway has said `text` and fallen silent. Silence alone may be a slow voice."""
        await until_said(text, lambda: self.received(since))
        await until(lambda: self._has_been_quiet(0.7), 300)

    async def _listen(self) -> None:
        track = self.peer.getReceivers()[0].track
        with contextlib.suppress(MediaStreamError):
            while True:
                self._take(await track.recv())

    def _take(self, frame: object) -> None:
        assert isinstance(frame, av.AudioFrame)
        now, samples = time.monotonic(), self._resample(frame)
        self.frames.append((now, samples))
        self.microphone.loudspeaker = np.concatenate([self.microphone.loudspeaker, samples])
        self._quiet_samples += len(samples)
        if len(loud := np.flatnonzero(np.abs(samples) > SPEECH_PEAK)) and not is_cue(samples):
            self._speech_at.append(now + loud[0] / RATE)
            self._quiet_samples = 0

    def _has_been_quiet(self, for_s: float) -> bool:
        """Judged by the audio that came, since none comes while a busy machine stalls either process."""
        waited_s = time.monotonic() - self._speech_at[-1]
        return self._quiet_samples > for_s * RATE or waited_s > for_s + (0 if self.hung_up else _STALL_S)


@contextlib.asynccontextmanager
async def dial(
    url: str, chat: str = "", codec: str = "opus", room: Room | None = None, token: str = TOKEN
) -> AsyncIterator[Caller]:
    caller = Caller(codec, room)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/sdp"}
    try:
        async with httpx.AsyncClient(base_url=url, headers=headers, trust_env=False, timeout=60) as http:
            answer = await http.post("/api/calls", params={"chat": chat}, content=await caller.offer())
        caller.location = answer.raise_for_status().headers["Location"]
        await caller.connect(answer.text)
        yield caller
    finally:
        await caller.peer.close()
