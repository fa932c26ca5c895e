"""The caller's audio: where speech is in it, and the last minute and a half of it."""

import itertools
from collections import deque

from gateway.audio.echo import LATE_NOTICE_MS, EchoFrame, EchoGuard
from gateway.audio.span import LEAD_FRAMES, AudioSpan
from gateway.audio.vad import Edge, Silero, Vad, VadState
from gateway.floor.events import Event, SoundBegan, SoundEnded, Span, SpeechBegan, SpeechPaused
from signaling.line import FRAME_MS, Pcm

# Longer than any span that the floor asks for, with its lead.
_KEPT_FRAMES = 90_000 // FRAME_MS


class AudioInput:
    def __init__(self, silero: Silero) -> None:
        self.now_ms = 0
        self._echo = EchoGuard()
        self._detector = Vad(silero)
        self._moments: deque[EchoFrame] = deque(maxlen=_KEPT_FRAMES)

    def hear(self, played: Pcm, heard: Pcm) -> list[Event]:
        """`played` is the frame that was last sent."""
        self.now_ms += FRAME_MS
        return self._detect(self._echo.hear(played, heard))

    def flush(self) -> list[Event]:
        """For a call that ends during its greeting."""
        return self._detect(self._echo.flush())

    def _detect(self, moments: list[EchoFrame]) -> list[Event]:
        self._moments.extend(moments)
        events: list[Event] = []
        for moment in moments:
            # The canceller would muffle a caller who cuts in, so they are listened for in the raw sound.
            edge = self._detector.hear(
                moment.cancelled if moment.echo_only else moment.heard, moment.echo_only
            )
            in_echo = moment.cancelled is not moment.heard
            match edge:
                case Edge(_, VadState.SPEECH, at_ms):
                    events.append(SpeechBegan(at_ms - LATE_NOTICE_MS * in_echo))
                case Edge(VadState.SPEECH, _, at_ms):
                    events.append(SpeechPaused(at_ms))
                case Edge(_, VadState.SOUND) if moment.delay_frames is None and moment is moments[-1]:
                    events.append(SoundBegan())
                case Edge(VadState.SOUND):
                    events.append(SoundEnded())
        return events

    def excerpt(self, span: Span) -> AudioSpan:
        oldest_ms = self.now_ms - len(self._moments) * FRAME_MS
        first, last = (max(0, at_ms - oldest_ms) // FRAME_MS for at_ms in (span.start_ms, span.end_ms))
        lead = min(first, LEAD_FRAMES)
        return AudioSpan(list(itertools.islice(self._moments, first - lead, last)), lead)
