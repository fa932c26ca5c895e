"""Push-to-talk: the wait for a reply beside the usual way's, long uploads, and a long history.

uv run python -m benchmarks.talk
"""

import argparse
import contextlib
import io
import itertools
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from benchmarks.clips import recorded, requests
from benchmarks.gap import REPLIES
from benchmarks.talk_baseline import Baseline
from gateway.audio.files import decode
from gateway.chats.store import Store
from gateway.chats.turn import State, Turn
from gateway.stt.whisper.files import whisper_folder
from gateway.stt.whisper.model import Whisper, WhisperSetup
from signaling.line import RATE
from signaling.media.pcm import silence
from tests.harness.gateway import Gateway
from tests.harness.repos import make_repo
from tests.harness.scoring import word_errors
from tests.harness.scripted_model import Answer, ScriptedModel
from tests.push_to_talk.samples import encode

T = TypeVar("T")

# Orderwire's median wait as a share of the baseline's.
WAIT_TARGET = 1 / 3
# A long upload's cost for each minute, as a multiple of a short one's.
LENGTH_TARGET = 1.25
# For the usual request, and for the first after a start.
INSTANT_MS, FIRST_MS = 100, 1000
_SENTENCES_IN_A_REPLY = 4


def timed(work: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    result = work()
    return (time.perf_counter() - began) * 1000, result


def post(gateway: Gateway, upload: bytes, **fields: str) -> Any:
    data = {"chat_id": gateway.open_chat("billing"), **fields}
    return (
        gateway.http.post("/api/talk", data=data, files={"audio": upload}, timeout=900)
        .raise_for_status()
        .json()
    )


def waits(gateway: Gateway, model: ScriptedModel, options: argparse.Namespace) -> bool:
    """Both take the same uploads in turn, and neither works while the other is timed."""
    baseline = Baseline(gateway.home / "projects/billing", gateway.home / "pi")
    judge, clips, met = Whisper(WhisperSetup(whisper_folder("base.en"))), requests()[: options.clips], True
    uploads, rest = [encode(clip.audio, "iOS") for clip in clips], list[str]()

    def ours(upload: bytes) -> tuple[str, bytes]:
        reply = post(gateway, upload, chunked_audio="true")
        first, *rest[:] = reply["audio_urls"]
        return reply["transcript"], gateway.http.get(first).content

    print("| Model | | p50 | p90 | Word errors | Replies that begin rightly |\n" + "| --- " * 6 + "|")
    for delay_ms in options.delays:
        results: dict[str, list[tuple[float, str, bool]]] = {"Orderwire": [], "Baseline": []}
        # The first round only warms both up.
        for number, upload in enumerate([uploads[0], *uploads]):
            sentences = [REPLIES[(number + at) % len(REPLIES)] for at in range(_SENTENCES_IN_A_REPLY)]
            model.answers(
                Answer(" ".join(sentences), delay_s=delay_ms / 1000, words_per_s=options.words_per_s)
            )
            for name, talk in (("Baseline", baseline.talk), ("Orderwire", ours)):
                wait_ms, (transcript, audio) = timed(partial(talk, upload))
                while rest:
                    gateway.http.get(rest.pop()).raise_for_status()
                opening = judge.transcribe(decode(io.BytesIO(audio))[: 5 * RATE]).split()[:6]
                right = word_errors([" ".join(sentences[0].split()[:6])], [" ".join(opening)]) < 0.4
                results[name] += [(wait_ms, transcript, right)] if number else []
        medians = {}
        for name, rows in results.items():
            times_ms, transcripts, rights = zip(*rows, strict=True)
            medians[name], p90 = np.percentile(times_ms, [50, 90])
            errors = word_errors([clip.text for clip in clips], transcripts)
            figures = f"{medians[name]:.0f} ms | {p90:.0f} ms | {errors:.1%} | {sum(rights)} of {len(rows)}"
            print(f"| {delay_ms} ms | {name} | {figures} |")
        share = medians["Orderwire"] / medians["Baseline"]
        print(f"| {delay_ms} ms | Share | {share:.2f} | | | |", flush=True)
        met &= share <= WAIT_TARGET
    return met


def lengths(gateway: Gateway, model: ScriptedModel, options: argparse.Namespace) -> bool:
    """The long upload is the short one's speech over and over, so that a minute of each is the same work."""
    clips, parts, texts = itertools.cycle(recorded("libri_")), [silence(0)], []
    while sum(map(len, parts)) + len((clip := next(clips)).audio) <= 60 * RATE:
        parts.append(clip.audio)
        texts.append(clip.text)
    minute = np.concatenate([*parts, silence(60 * RATE - sum(map(len, parts)))])
    model.answers("Noted.")
    post(gateway, encode(parts[1], "iOS"), audio_response="false")
    print("\n| Upload | To the reply | Word errors |\n| --- | --- | --- |")
    costs_ms = []
    for minutes in (1, options.minutes):
        upload = encode(np.tile(minute, minutes), "iOS")
        cost_ms, reply = timed(partial(post, gateway, upload, audio_response="false"))
        errors = word_errors([" ".join(texts * minutes)], [reply["transcript"]])
        print(f"| {minutes} min | {cost_ms / 1000:.1f} s | {errors:.1%} |")
        costs_ms.append(cost_ms)
    print(f"{options.minutes} minutes cost {costs_ms[1] / costs_ms[0]:.1f} times one minute.", flush=True)
    return bool(costs_ms[1] / costs_ms[0] <= LENGTH_TARGET * options.minutes)


def write_history(home: Path, chats: int, turns: int) -> tuple[str, str]:
    """Each chat has a repo. One has half of the turns. Gives that one, and an ordinary one."""
    (home / "state").mkdir()
    repo = make_repo(home / "repo")
    with contextlib.closing(Store(home / "state/orderwire.db")) as store:
        ids = []
        for name in (f"project{number}" for number in range(chats)):
            folder = shutil.copytree(repo, home / "projects" / name, ignore=shutil.ignore_patterns("hooks"))
            ids.append(store.default_chat(name, folder).id)
        reply = " ".join(REPLIES[:_SENTENCES_IN_A_REPLY])
        for number in range(turns):
            chat = ids[0] if number % 2 else ids[number // 2 % chats]
            store.save(Turn(chat, "What changed in the last commit?", State.DONE, reply=reply))
    return ids[0], ids[-1]


def history(home: Path, options: argparse.Namespace) -> bool:
    longest, ordinary = write_history(home, options.chats, options.turns)
    paths = {
        "List the chats": "/api/chats",
        "Open a chat": f"/api/chats/{ordinary}/turns",
        "Open the longest, at its last 50 turns": f"/api/chats/{longest}/turns?limit=50",
    }
    print(f"\n| {options.chats} chats, {options.turns} turns | Items | First | p50 |\n" + "| --- " * 4 + "|")
    met = True
    with Gateway(home, PI_CODING_AGENT_DIR=str(home / "pi")) as gateway:
        for name, path in paths.items():
            times_ms, answers = zip(*(timed(partial(gateway.http.get, path)) for _ in range(21)), strict=True)
            body = answers[0].raise_for_status().json()
            items = len(body.get("chats") or body["turns"])
            print(f"| {name} | {items} | {times_ms[0]:.0f} ms | {np.median(times_ms):.0f} ms |", flush=True)
            met &= np.median(times_ms) <= INSTANT_MS and times_ms[0] <= FIRST_MS
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["waits", "lengths", "history"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--clips", type=int, default=10, help="how many of the requests to use")
    parser.add_argument("--delays", type=int, nargs="+", default=[0, 600], metavar="MS")
    parser.add_argument("--words-per-s", type=float, default=5000, help="the model's pace after its delay")
    parser.add_argument("--minutes", type=int, default=10, help="of the long upload")
    parser.add_argument("--chats", type=int, default=1000)
    parser.add_argument("--turns", type=int, default=100_000)
    options, met = parser.parse_args(), []
    with ScriptedModel() as model, tempfile.TemporaryDirectory() as scratch:
        make_repo((home := Path(scratch)) / "projects/billing")
        model.configure_pi(home / "pi")
        with Gateway(home, PI_CODING_AGENT_DIR=str(home / "pi")) as gateway:
            met += [
                part(gateway, model, options) for part in (waits, lengths) if part.__name__ in options.parts
            ]
    if "history" in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            met.append(history(Path(scratch), options))
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
