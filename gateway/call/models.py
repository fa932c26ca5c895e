from dataclasses import dataclass

from gateway.audio.detector import Silero
from gateway.speech.voices import Voices
from gateway.speech.whisper import Whisper
from gateway.workers import Workers


@dataclass(frozen=True)
class Models:
    """What all calls share. Listening and speaking have their own workers, so neither starves the other."""

    silero: Silero
    whisper: Whisper
    voices: Voices
    listening: Workers
    speaking: Workers
