"""The caller's audio: through the echo guard to the recognizer, and through the VAD to the floor."""

from gateway.audio.echo import LATE_NOTICE_MS, EchoFrame, EchoGuard
from gateway.audio.vad import Edge, Silero, Vad, VadState
from gateway.floor.events import Event, SoundBegan, SoundEnded, SpeechBegan, SpeechPaused
from gateway.stt.recognizer import RecognitionStream
from signaling.line import FRAME_MS, Pcm


class AudioInput:
    def __init__(self, silero: Silero, stt: RecognitionStream) -> None:
        # The call's audio time: how much has been received.
        self.now_ms = 0
        self._echo, self._vad, self._stt = EchoGuard(), Vad(silero), stt

    def hear(self, played: Pcm, heard: Pcm) -> list[Event]:
        """Takes a frame from the line, with the frame that was last sent on it."""
        self.now_ms += FRAME_MS
        return self._detect(self._echo.hear(played, heard))

    def flush(self) -> list[Event]:
        """Releases what the echo guard holds back during the greeting, for a call that ends then."""
        return self._detect(self._echo.flush())

    def _detect(self, frames: list[EchoFrame]) -> list[Event]:
        events: list[Event] = []
        for frame in frames:
            self._stt.push(frame)
            # The canceller would muffle a caller who cuts in, so they are listened for in the raw sound.
            edge = self._vad.hear(frame.cancelled if frame.echo_only else frame.heard, frame.echo_only)
            in_echo = frame.cancelled is not frame.heard
            match edge:
                case Edge(_, VadState.SPEECH, at_ms):
                    events.append(SpeechBegan(at_ms - LATE_NOTICE_MS if in_echo else at_ms))
                case Edge(VadState.SPEECH, _, at_ms):
                    events.append(SpeechPaused(at_ms))
                case Edge(_, VadState.SOUND) if frame.delay_frames is None and frame is frames[-1]:
                    events.append(SoundBegan())
                case Edge(VadState.SOUND):
                    events.append(SoundEnded())
        return events
