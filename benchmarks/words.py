"""Errors on a project's identifiers, and on ordinary speech, with and without its vocabulary.

uv run python -m benchmarks.words
"""

import argparse
import ast
import importlib.util
import itertools
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.clips import Clip, recorded, requests, synthetic
from benchmarks.targets import Row, report
from gateway.stt.vocabulary import Vocabulary
from gateway.stt.whisper.files import whisper_folder
from gateway.stt.whisper.model import Whisper, WhisperSetup
from gateway.tts.text import say_name
from signaling.line import RATE
from tests.harness.scoring import word_errors

_ABOUT_A_NAME = [
    "Who calls {} and why?",
    "Show me {}.",
    "When was {} last changed?",
    "Explain what {} is for.",
    "Are there any tests for {}?",
]
_ORDINARY = [
    f"{opening} {subject}?"
    for opening, subject in zip(
        itertools.cycle(["Where do we", "Why don't we", "How does it", "Can you"]),
        [
            *("close the connection", "read the config file", "handle a missing header", "send the response"),
            *("log the request", "get the client's address", "load the settings", "check the status code"),
            *("start the server", "parse the body", "set a time limit", "run all of the tests"),
            *("write the error message", "find the file name", "format the date", "build the package"),
        ],
    )
]


def identifiers(folder: Path, count: int) -> list[str]:
    """A seeded draw from its files, classes and functions. Single words are left out, as hardly names."""
    names = set()
    for file in folder.rglob("*.py"):
        nodes = ast.walk(ast.parse(file.read_bytes()))
        kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
        names |= {file.name, *(node.name for node in nodes if isinstance(node, kinds))}
    compound = sorted(name for name in names if name[0] != "_" and re.search(r"[._]|.[A-Z]", name))
    return [compound[index] for index in np.random.default_rng(0).permutation(len(compound))[:count]]


def about(names: list[str]) -> list[Clip]:
    return synthetic(
        [form.format(say_name(name)) for name, form in zip(names, itertools.cycle(_ABOUT_A_NAME))]
    )


def ordinary() -> list[Clip]:
    return synthetic(_ORDINARY) + requests() + recorded("hv_")[::2]


def has(text: str, name: str) -> bool:
    """Its letters are there, however they are spaced. So "get user" counts as get_user."""

    def letters(written: str) -> str:
        return re.sub(r"\bdot\b|[\W_]", "", written.lower())

    return letters(name) in letters(text)


def rows(package: str, count: int) -> Iterator[Row]:
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin, f"{package} is not installed."
    folder, whisper = Path(spec.origin).parent, Whisper(WhisperSetup(whisper_folder("base.en")))
    vocabulary, costs_ms = Vocabulary.of(folder, folder / "no-words.txt"), []

    def transcribe(clips: list[Clip]) -> tuple[list[str], list[str]]:
        plain, corrected = [whisper.transcribe(np.pad(clip.audio, (RATE // 3, 0))) for clip in clips], []
        for text in plain:
            began_s = time.thread_time()
            corrected.append(vocabulary.correct(text, whisper.is_common))
            costs_ms.append((time.thread_time() - began_s) * 1000)
            print(f"{text!r} -> {corrected[-1]!r}", file=sys.stderr)
        return plain, corrected

    names = identifiers(folder, count)
    without, with_it = (len(names) - sum(map(has, texts, names)) for texts in transcribe(about(names)))
    figure = f"{without} without, {with_it} with"
    yield Row(f"Misheard, of {len(names)} identifiers in {package}", figure, "halved", with_it <= without / 2)
    clips = ordinary()[:count]
    before, after = (word_errors([clip.text for clip in clips], texts) for texts in transcribe(clips))
    figure = f"{before:.1%} without, {after:.1%} with"
    yield Row(f"Word errors in {len(clips)} ordinary sentences", figure, "no more", after <= before)
    yield Row("Added to the gap, p50", f"{np.median(costs_ms):.1f} ms")


def building(files: int) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(files):
            word = "".join(chr(97 + int(digit)) for digit in str(number))
            file = Path(scratch, f"part{number % 40}/area{number % 1000}/{word}_store.py")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("".join(f"def {verb}_{word}(): ...\n" for verb in ("get", "put", "drop")))
        began_s = time.monotonic()
        vocabulary = Vocabulary.of(Path(scratch), Path(scratch, "no-words.txt"))
        built_s = time.monotonic()
        vocabulary.correct("Show me the tests that cover the parser in billing.", lambda _: True)
        figure = f"{built_s - began_s:.1f} s, then {(time.monotonic() - built_s) * 1000:.0f} ms a turn"
    return Row(f"Building the vocabulary of {files:,} files", figure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--package", default="uvicorn", help="the rules were tuned on aiortc and rich")
    parser.add_argument("--clips", type=int, default=80)
    parser.add_argument("--files", type=int, default=100_000)
    options = parser.parse_args()
    report(itertools.chain(rows(options.package, options.clips), map(building, [options.files])))


if __name__ == "__main__":
    main()
