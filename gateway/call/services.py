from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gateway.agents.sessions import Sessions
from gateway.audio.vad import Silero
from gateway.base.workers import Workers
from gateway.chats.chats import Chats
from gateway.floor.manners import TurnOptions
from gateway.stt.whisper.model import Whisper
from gateway.tts.fallback import FallbackTts


@dataclass(frozen=True)
class CallServices:
    """What a call can reach beyond its own chat."""

    chats: Chats
    manners: TurnOptions
    # None where the terminal's sessions are out of reach, as in a replay.
    sessions: Sessions | None = None
    words_file: Path | None = None
    can_ring: Callable[[], bool] = lambda: False


@dataclass(frozen=True)
class Engines:
    """What all calls share. Listening and speaking have their own workers, so neither starves the other."""

    silero: Silero
    whisper: Whisper
    voices: FallbackTts
    listening: Workers
    speaking: Workers
