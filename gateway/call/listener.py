"""The caller's audio: where speech is in it, and what a span of it says."""

import itertools
from collections import deque
from functools import partial

import numpy as np

from gateway.audio.detector import Detector
from gateway.call.models import Models
from gateway.floor.events import Event, Span, SpeechBegan, SpeechPaused, Tick
from signaling.line import FRAME_MS, Pcm
from signaling.media.pcm import silence

# Longer than any span that the floor asks for.
_KEPT_FRAMES = 100_000 // FRAME_MS


class Listener:
    def __init__(self, models: Models) -> None:
        self.now_ms = 0
        self._models = models
        self._detector = Detector(models.silero)
        self._frames: deque[Pcm] = deque(maxlen=_KEPT_FRAMES)

    def hear(self, frame: Pcm) -> Event:
        self.now_ms += FRAME_MS
        self._frames.append(frame)
        if edge := self._detector.hear(frame):
            return SpeechBegan(edge.at_ms) if edge.speaking else SpeechPaused(edge.at_ms)
        return Tick()

    async def transcribe(self, span: Span) -> str:
        oldest_ms = self.now_ms - len(self._frames) * FRAME_MS
        first, last = (max(0, at_ms - oldest_ms) // FRAME_MS for at_ms in (span.start_ms, span.end_ms))
        audio = np.concatenate([silence(0), *itertools.islice(self._frames, first, last)])
        wanted = True
        try:
            return await self._models.listening.run(
                partial(self._models.whisper.transcribe, audio, lambda: wanted)
            )
        finally:
            wanted = False
