"""What the benchmarks' callers say: public recordings of people, and synthetic requests about code."""

import itertools
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from faster_whisper import decode_audio
from faster_whisper.vad import VadOptions, get_speech_timestamps

from gateway.speech.voice import Voice
from gateway.speech.voice_files import voice_folder
from signaling.line import RATE, Pcm

RECORDINGS = Path(__file__).parents[2] / "shared/audio"

_RECORDED_QUESTIONS = (
    *("hv_0002f70f_a08", "hv_0002f70f_a11", "hv_0091a706_a07", "hv_00d676d7_a07", "hv_00d676d7_a09"),
    *("hv_01cefd6f_a05", "hv_01cefd6f_a07", "hv_01cefd6f_a11"),
)
_CODE_REQUESTS = [
    "What changed in the last commit?",
    "Summarize the billing module.",
    "Who wrote the retry logic, and when?",
    "Show me the tests that cover the parser.",
    "Is there anything uncommitted on this branch?",
    "Find every place where we open a database connection.",
    "How does the scheduler decide which job runs first?",
    "Read me the first paragraph of the change log.",
    "Why was the cache removed last week?",
    "Compare this branch with main and tell me what could break.",
    "Where do we validate the customer's address?",
]


@dataclass(frozen=True)
class Clip:
    text: str
    audio: Pcm
    speaker: str

    def speech_s(self) -> tuple[float, float]:
        """Where its speech starts and ends: the outermost 10 ms near Silero's segments that stand out."""
        segments = get_speech_timestamps(
            self.audio.copy(), VadOptions(speech_pad_ms=100, min_silence_duration_ms=200)
        )
        step = RATE // 100
        levels = self.audio[: len(self.audio) // step * step].reshape(-1, step).std(axis=1)
        first, last = (
            (segments[0]["start"] // step, segments[-1]["end"] // step) if segments else (0, len(levels))
        )
        limit = max(np.percentile(levels, 15) * 10 ** (8 / 20), levels[first:last].max() * 10 ** (-35 / 20))
        loud = first + np.flatnonzero(levels[first:last] > min(limit, levels[first:last].max() / 4))
        return loud[0] / 100, (loud[-1] + 1) / 100


def manifest(folder: str) -> list[dict[str, Any]]:
    """Its entries, each with its `audio`."""
    if not RECORDINGS.is_dir():
        sys.exit(f"The benchmarks need the public recordings in {RECORDINGS}. See docs/benchmarks.md.")
    entries = map(json.loads, (RECORDINGS / folder / "manifest.jsonl").read_text().splitlines())
    return [entry | {"audio": decode_audio(str(RECORDINGS / folder / entry["file"]))} for entry in entries]


def recorded(*prefixes: str, folder: str = "speech") -> list[Clip]:
    entries = (entry for entry in manifest(folder) if entry["file"].startswith(prefixes))
    return [Clip(entry["text"], entry["audio"], entry["speaker"]) for entry in entries]


def synthetic(texts: list[str]) -> list[Clip]:
    voices = [(name, Voice(voice_folder(name))) for name in ("en_US-ljspeech-medium", "en_GB-cori-high")]
    return [Clip(text, voice.say(text), name) for text, (name, voice) in zip(texts, itertools.cycle(voices))]


def recorded_questions() -> list[Clip]:
    """And commands."""
    return recorded("ha_", *_RECORDED_QUESTIONS)


def requests() -> list[Clip]:
    """40 questions and commands, in a fixed shuffled order."""
    clips = recorded_questions() + synthetic(_CODE_REQUESTS)
    return [clips[index] for index in np.random.default_rng(0).permutation(len(clips))]
