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

from gateway.language.en.grammar import parse
from gateway.tts.piper.files import voice_folder
from gateway.tts.piper.model import PiperModel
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
# Each takes about 20 s to say.
_LONG_REQUESTS = [
    "We had an outage last night, and I think it started in the payment service. The logs show a lot of "
    "timeouts just after midnight, and then the workers began to restart one after another. Nobody had "
    "deployed anything since Friday, as far as I know, and the database looked healthy the whole time. "
    "Can you find out which part of the code sets those timeouts?",
    "I am reviewing a change from one of the new people on the team, and it touches more files than I "
    "expected. Most of it seems to be renaming, but somewhere in there the order of two checks was swapped, "
    "and I could not tell from the description whether that was on purpose. Tell me which of the changes "
    "could alter what a customer sees.",
    "Our tests have been getting slower every month, and by now the whole suite takes almost half an hour. "
    "I suspect that many of them start a real server when they could share one, and that a few simply sleep "
    "for a fixed time instead of waiting for something to happen. Which of the test files would you look at "
    "first, if you only had one afternoon?",
    "A customer wrote in this morning to say that their invoice had the wrong total. They had changed their "
    "plan twice in the same week, once up and once down, and they also had a discount from last year that "
    "should have ended in March. I have never worked on that part of the system. Explain how the amount is "
    "worked out when a plan changes.",
    "Next week we want to move the search feature to its own service, so that it can be released separately. "
    "Before we start, I need to know how tangled it is with everything else, especially the user accounts "
    "and the permissions, because those are going to stay where they are for at least another year. What "
    "does the search code import from the rest of the project?",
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
    voices = [(name, PiperModel(voice_folder(name))) for name in ("en_US-ljspeech-medium", "en_GB-cori-high")]
    return [Clip(text, voice.say(text), name) for text, (name, voice) in zip(texts, itertools.cycle(voices))]


def recorded_questions() -> list[Clip]:
    """People's questions, and their commands to a smart home."""
    return recorded("ha_", *_RECORDED_QUESTIONS)


def short_requests() -> list[Clip]:
    """About 2 s each, in the voices of the long ones."""
    return synthetic([text for text in _CODE_REQUESTS if len(text) < 45])


def long_requests() -> list[Clip]:
    return synthetic(_LONG_REQUESTS)


def requests() -> list[Clip]:
    """Questions and commands for the agent, in a fixed shuffled order. Orderwire would obey some itself."""
    clips = recorded_questions() + synthetic(_CODE_REQUESTS)
    shuffled = (clips[index] for index in np.random.default_rng(0).permutation(len(clips)))
    return [clip for clip in shuffled if not parse(clip.text).command]
