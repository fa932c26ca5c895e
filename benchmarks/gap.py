"""The gap from the caller's last word to the answer at their ear, beside Pipecat's.

uv run python -m benchmarks.gap
"""

import argparse
import asyncio
import itertools
import math
import sys
import time
from dataclasses import dataclass

import numpy as np

from benchmarks.clips import Clip, requests
from benchmarks.systems import SYSTEMS
from gateway.speech.whisper import Whisper, WhisperSetup
from gateway.speech.whisper_files import whisper_folder
from signaling.line import Pcm
from tests.harness.caller import Caller, dial
from tests.harness.scoring import word_errors
from tests.harness.scripted_model import Answer, ScriptedModel

# Orderwire's gap as a share of Pipecat's, with no model delay.
TARGETS = {50: 1 / 3, 90: 1 / 2}
_NO_ANSWER_S = 10

_SUBJECTS = [
    "The last commit",
    "That function",
    "Your branch",
    "A small helper",
    "It",
    "The second test",
    "Nothing there",
]
_PREDICATES = [
    "moves the retry logic into the billing module.",
    "reads the settings from a file on disk.",
    "has been unchanged since the start of May.",
    "checks the address before an order is saved.",
    "calls the payment service twice for each order.",
    "needs a new index on the customer table.",
]
# Each is one clause of nine words or more. Pipecat speaks by the sentence, so short ones favour it.
REPLIES = [
    f"{subject} {rest}" for subject, rest in zip(_SUBJECTS * len(_PREDICATES), itertools.cycle(_PREDICATES))
]


@dataclass(frozen=True)
class Exchange:
    said: str
    understood: str
    reply: str
    heard: Pcm | None
    gap_ms: float
    talked_over: bool
    requests: int


async def exchange(caller: Caller, model: ScriptedModel, clip: Clip, answer: Answer) -> Exchange:
    start_s, end_s = clip.speech_s()
    earlier = len(model.prompts[-1].texts("user")) if model.prompts else 0
    first_request = len(model.prompts)
    model.answers(answer)
    began_at = await caller.say(clip.audio)
    ended_at = began_at + end_s
    try:
        gap_ms = (await caller.hear_start(ended_at, _NO_ANSWER_S) - ended_at) * 1000
        heard = await caller.hear(ended_at, quiet_s=0.6)
    except TimeoutError:
        gap_ms, heard = math.inf, None
    understood = " ".join(model.prompts[-1].texts("user")[earlier:]) if model.prompts else ""
    talked_over = bool(caller.speech_between(began_at + start_s, ended_at))
    return Exchange(
        clip.text, understood, answer.text, heard, gap_ms, talked_over, len(model.prompts) - first_request
    )


async def call(name: str, clips: list[Clip], delay_ms: int) -> tuple[list[Exchange], list[dict[str, int]]]:
    with ScriptedModel() as model, SYSTEMS[name](model) as system:
        async with dial(system.url) as caller:
            await caller.hear(time.monotonic() - 1)
            exchanges = []
            for clip, reply in zip(clips, REPLIES, strict=False):
                answer = Answer(reply, delay_s=delay_ms / 1000, words_per_s=60)
                exchanges.append(last := await exchange(caller, model, clip, answer))
                print(f"{name} {last.gap_ms:5.0f} ms  {last.said!r} -> {last.understood!r}", file=sys.stderr)
        return exchanges, [turn["stages_ms"] for turn in system.turns()]


def report(name: str, exchanges: list[Exchange], judge: Whisper) -> dict[int, float]:
    """Transcribes what was heard, to show that each timed sound was the answer and no filler."""
    answered = [
        e.heard is not None and word_errors([e.reply], [judge.transcribe(e.heard)]) < 0.4 for e in exchanges
    ]
    # An answer that never came, or began over the caller, counts as the slowest.
    gaps_ms = [
        e.gap_ms if whole and not e.talked_over else math.inf
        for e, whole in zip(exchanges, answered, strict=True)
    ]
    gaps = {share: float(np.percentile(gaps_ms, share, method="nearest")) for share in TARGETS}
    errors = word_errors([e.said for e in exchanges], [e.understood for e in exchanges])
    print(
        f"| {name} | {gaps[50]:.0f} ms | {gaps[90]:.0f} ms | {errors:.1%} "
        f"| {sum(answered)} of {len(exchanges)} | {sum(e.talked_over for e in exchanges)} "
        f"| {sum(e.requests for e in exchanges)} |"
    )
    return gaps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delays", type=int, nargs="+", default=[0, 600], metavar="MS")
    parser.add_argument("--clips", type=int, default=32, help="how many of the 40 requests to use")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    options = parser.parse_args()
    clips, judge = requests()[: options.clips], Whisper(WhisperSetup(whisper_folder("base.en")))
    missed = False
    for delay_ms in options.delays:
        calls = {name: asyncio.run(call(name, clips, delay_ms)) for name in options.systems}
        print(f"\nModel delay {delay_ms} ms\n")
        print("| | p50 | p90 | Word errors | Answers heard whole | Talked over | Model requests |")
        print("| --- " * 7 + "|")
        gaps = {name: report(name, exchanges, judge) for name, (exchanges, _) in calls.items()}
        for share, target in TARGETS.items() if len(gaps) == len(SYSTEMS) else ():
            ours, theirs = gaps["Orderwire"][share], gaps["Pipecat"][share]
            missed |= not delay_ms and not ours <= target * theirs < math.inf
            print(f"p{share}: {ours / theirs:.2f} of Pipecat's, or {theirs / ours:.1f} times sooner")
        if stages := [turn for _, turns in calls.values() for turn in turns if "wait" in turn]:
            medians = (f"{stage} {np.median([turn[stage] for turn in stages]):.0f}" for stage in stages[0])
            print("Orderwire's stages, median ms:", ", ".join(medians), flush=True)
    sys.exit("A target was missed." if missed else 0)


if __name__ == "__main__":
    main()
