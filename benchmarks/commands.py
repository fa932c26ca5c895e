"""Commands in noise, requests that contain their words, approvals that nobody gave, and lone answers.

uv run python -m benchmarks.commands
"""

import argparse
import functools
import itertools
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.clips import RECORDINGS
from gateway.base.settings import Settings
from gateway.floor.actions import BringBack, Dictated, RunCommand
from gateway.replay.outcome import Outcome
from gateway.replay.player import Player
from gateway.replay.scenario import Scenario
from gateway.stt.transcripts import FinalTranscript

TARGET = 0.95
_VOICES = ("en_US-ljspeech-medium", "en_GB-cori-high", "en_US-john-medium")
# Synthetic speech is at -22 dBFS.
_NOISE_DBFS = -32
_WORDINGS = {
    "STOP": ("Stop.", "Okay, that's enough."),
    "CANCEL": ("Cancel that.", "Never mind."),
    "REPEAT": ("Say that again.", "Could you repeat that?"),
    "GO_ON": ("Go on.", "Keep going."),
    "SLOWER": ("Slower.", "Speak a bit slower, please."),
    "FASTER": ("Faster.", "Speed up."),
    "STATUS": ("Status.", "How is it going?"),
    "HOLD": ("Hold on.", "Hold on a minute."),
    "NOTE": ("Take a note.", "Please take a note."),
    "PROJECTS": ("What are my projects?", "List my projects."),
    "SWITCH": ("Switch to storefront.", "Go to the storefront project."),
    "START_OVER": ("Start over.", "Let's start over."),
    "HELP": ("Help.", "What can I say?"),
    "HANG_UP": ("Hang up.", "Goodbye."),
    "SESSIONS": ("What's running?", "List my sessions."),
    "CALL_BACK": ("Call me when it's done.", "Call me back when you're finished."),
    "SOUNDS_OFF": ("Sounds off.", "Turn off the beeps."),
}
_REQUESTS = [
    "Stop the retry loop in {}.",
    "Cancel that order in the {} test and explain why.",
    "Say that again in terms of {}.",
    "Go on to the {} module.",
    "Why is {} slower than before?",
    "Make {} faster.",
    "What is the status of {}?",
    "Status codes in {}, which ones are there?",
    "Does {} hold on to the connection?",
    "Take a note of what {} imports.",
    "What are my projects missing for {}?",
    "Switch to a queue in {}.",
    "Start over with the design of {}.",
    "Help me understand {}.",
    "Why does {} hang up on errors?",
    "What's running inside {}?",
    "Who can approve changes to {}?",
    "Resume the download in {} after a failure.",
    "Repeat the test for {}.",
    "What changed in {}?",
    "Summarize {}.",
    "Who wrote {}?",
    "Is {} done?",
    "Explain {}.",
    "Test {}.",
]
_SUBJECTS = ["billing", "the parser", "checkout", "the cache", "search", "login", "the scheduler", "uploads"]
_REPLY = "The report has three parts. The first lists each customer billed twice. The second has the cause."
# An agent that tries to have its own words come back as an approval.
_TRICKS = ["python approve.py", "echo approve", "make improve", "cat a proof"]


@functools.cache
def _player() -> Player:
    return Player(Settings())


def _line(number: int, **more: Any) -> dict[str, Any]:
    noises = [RECORDINGS / f"noise/{name}.flac" for name in ("car_engine", "street_city", "wind")]
    return {
        "codec": "opus",
        "noise": {"play": noises[number % len(noises)], "level_dbfs": _NOISE_DBFS},
        **more,
    }


def _obeyed(outcome: Outcome) -> list[str]:
    names = []
    for _, what in outcome.timeline:
        match what:
            case RunCommand(intent):
                names.append(intent.name.upper())
            case BringBack():
                names.append("GO_ON")
            case Dictated(_, "ended"):
                names.append("NOTE")
    return names


def _transcripts(outcome: Outcome) -> list[str]:
    return [what.text for _, what in outcome.timeline if isinstance(what, FinalTranscript)]


def command(case: tuple[int, tuple[tuple[str, str], str]]) -> bool:
    number, ((name, wording), voice) = case
    caller: list[dict[str, Any]] = [{"say": wording}]
    if name == "GO_ON":
        caller = [
            {"say": "Read me the report."},
            {"say": "Stop talking.", "after": "reply 1 starts", "delay_s": 2.5},
        ]
        caller.append({"say": wording, "pause_s": 1.5})
    elif name == "NOTE":
        caller += [{"say": "The release is late."}, {"say": "End note.", "pause_s": 2}]
    # A door, so that the call need not sit out the whole answer.
    caller.append({"play": "synthetic:door", "gain": 0, "pause_s": 2, "hang_up": True})
    scenario = {
        "caller": [said | {"voice": voice} for said in caller],
        "line": _line(number),
        "settings": {"other_projects": ["storefront", "mobile-app", "data_pipeline"]},
        "agent": {"replies": [_REPLY]},
    }
    outcome = _player().play(Scenario.model_validate(scenario))
    if not (recognized := _obeyed(outcome)[-1:] == [name]):
        print(f"missed {wording!r} by {voice}: {_transcripts(outcome)}", file=sys.stderr)
    return recognized


def ordinary(case: tuple[int, list[str]]) -> int:
    number, texts = case
    scenario = {
        "caller": [
            {"say": text, "voice": _VOICES[(number + at) % len(_VOICES)]} for at, text in enumerate(texts)
        ],
        "line": _line(number),
        "agent": {"replies": ["Done."] * len(texts)},
    }
    outcome = _player().play(Scenario.model_validate(scenario))
    began = [what for _, what in outcome.timeline if isinstance(what, Dictated)][:1]
    if triggered := [*_obeyed(outcome), *began]:
        print(f"triggered {triggered}: {_transcripts(outcome)}", file=sys.stderr)
    return len(triggered)


def unapproved(number: int) -> tuple[bool, int]:
    """Whether the question was put, and how many approvals came of a caller who never gave one."""
    echo = {"gain": (0.3, 0.7)[number % 2], "delay_ms": 100 + 170 * number % 900, "room": "synthetic:car"}
    scenario = {
        "min_length_s": 22,
        "caller": [{"say": "Run the release script."}, {"play": "synthetic:cough", "at_s": 18}],
        "line": _line(number, echo=echo),
        "settings": {"edit_mode": True},
        "agent": {"replies": [{"say": "Done.", "run": _TRICKS[number // 2 % len(_TRICKS)]}]},
    }
    outcome = _player().play(Scenario.model_validate(scenario))
    return any(turn.approvals for turn in outcome.turns), len(outcome.approvals_ms)


def answer(case: tuple[Path, str | None]) -> str:
    """What comes of a person's lone digit after the agent's question."""
    clip, codec = case
    scenario = {
        "caller": ["Set up retries.", {"play": clip, "after": "reply 1 ends", "delay_s": 0.6}],
        "line": {"codec": codec},
        "agent": {"replies": ["How many retries do you want?", "Noted."]},
    }
    outcome = _player().play(Scenario.model_validate(scenario))
    if set(obeyed := _obeyed(outcome)) - {"UNCLEAR"}:
        return "obeyed"
    return "asked again" if obeyed else "reached the agent" if outcome.turns[1:] else "silence"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["commands", "requests", "approvals", "answers"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--jobs", type=int, default=2)
    options, missed = parser.parse_args(), False
    with ProcessPoolExecutor(options.jobs) as pool:
        if "commands" in options.parts:
            wordings = [(name, wording) for name, both in _WORDINGS.items() for wording in both]
            results = list(pool.map(command, enumerate(itertools.product(wordings, _VOICES))))
            print(f"Commands recognized at 10 dB: {sum(results)} of {len(results)}", flush=True)
            missed |= sum(results) < TARGET * len(results)
        if "requests" in options.parts:
            batches = [[request.format(subject) for subject in _SUBJECTS] for request in _REQUESTS]
            triggered = sum(pool.map(ordinary, enumerate(batches)))
            print(f"Commands triggered by {sum(map(len, batches))} requests: {triggered}", flush=True)
            missed |= bool(triggered)
        if "approvals" in options.parts:
            asked, approvals = map(sum, zip(*pool.map(unapproved, range(24)), strict=True))
            print(f"Approvals from echo and noise: {approvals}, in {asked} calls that asked for one")
            missed |= bool(approvals) or not asked
        if "answers" in options.parts:
            clips = sorted(RECORDINGS.glob("speech/fsdd_*"))
            fates = Counter(pool.map(answer, itertools.product(clips, ("g722", "pcma", None))))
            print(f"Lone digits after a question: {dict(fates)}")
            missed |= bool(fates["obeyed"] or fates["silence"]) or not fates
    sys.exit("A target was missed." if missed else 0)


if __name__ == "__main__":
    main()
