"""Where the time goes between the caller's last word and the first sound of the reply."""

import asyncio

from gateway.chats.chat import Chat
from gateway.chats.turn import Turn
from gateway.stt.transcripts import Span


class Stopwatch:
    """Times the call's latest turn. The stages' names are public, in a turn's `stages_ms`."""

    def __init__(self) -> None:
        self._timed: tuple[Chat, Turn] | None = None
        # The end of the audio that was last given to the recognizer, when that was, and how long it took.
        self._audio_end_ms = self._stt_ms = 0
        self._stt_began_s = self._lap_s = 0.0

    def transcribing(self, utterance: Span) -> None:
        self._audio_end_ms, self._stt_began_s = utterance.end_ms, _now_s()

    def transcribed(self) -> None:
        self._stt_ms = round((_now_s() - self._stt_began_s) * 1000)

    def start(self, chat: Chat, turn: Turn, speech_ended_ms: int, now_ms: int) -> None:
        """Records the stages that came before the turn existed."""
        chat.record_stage(turn, "pause", self._audio_end_ms - speech_ended_ms)
        chat.record_stage(turn, "whisper", self._stt_ms)
        chat.record_stage(turn, "held", max(0, now_ms - self._audio_end_ms - self._stt_ms))
        self._timed, self._lap_s = (chat, turn), _now_s()

    def lap(self, turn: Turn | None, stage: str, last: bool = False) -> None:
        """Ends a stage, unless it has ended already."""
        if self._timed and turn is self._timed[1] and stage not in turn.stages_ms:
            began_s, self._lap_s = self._lap_s, _now_s()
            self._timed[0].record_stage(turn, stage, round((self._lap_s - began_s) * 1000), last)


def _now_s() -> float:
    return asyncio.get_running_loop().time()
