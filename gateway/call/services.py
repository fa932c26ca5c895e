"""What every call is given: the loaded engines, and its ways to the rest of the gateway."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from gateway.agents.sessions import Sessions
from gateway.audio.vad import Silero
from gateway.base.settings import Settings
from gateway.base.workers import Workers
from gateway.chats.chats import Chats
from gateway.floor.options import TurnOptions
from gateway.stt.recognizer import Recognizer
from gateway.stt.registry import load_recognizer
from gateway.stt.turn_detector import RuleTurnDetector, TurnDetector
from gateway.tts.fallback import FallbackTts
from gateway.tts.registry import load_tts


@dataclass(frozen=True)
class Engines:
    """The speech models. STT and TTS have their own workers, so that neither starves the other."""

    vad: Silero
    stt: Recognizer
    turn_detector: TurnDetector
    tts: FallbackTts
    stt_workers: Workers
    tts_workers: Workers


def load_engines(settings: Settings, stt_workers: Workers, tts_workers: Workers) -> Engines:
    """Loads the models side by side. Blocks, and raises StartError."""
    with ThreadPoolExecutor() as pool:
        tts = pool.submit(load_tts, settings, tts_workers)
        vad, stt = Silero(), load_recognizer(settings)
        return Engines(vad, stt, RuleTurnDetector(), tts.result(), stt_workers, tts_workers)


@dataclass(frozen=True)
class CallServices:
    chats: Chats
    options: TurnOptions
    # None where the terminal's sessions are out of reach, as in a replay.
    sessions: Sessions | None = None
    # The user's own vocabulary. Without it, not even the project's names are learnt.
    words_file: Path | None = None
    can_ring: Callable[[], bool] = lambda: False
