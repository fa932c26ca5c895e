"""The gap from the caller's last word to the answer at their ear, beside Pipecat's.

uv run python -m benchmarks.gap [PART ...]
"""

import argparse
import asyncio
import itertools
import math
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import cases
from benchmarks.chart import gap_chart
from benchmarks.clips import Clip, long_requests, recorded, requests, short_requests
from benchmarks.stock import stock_transcript
from benchmarks.systems import Starter, orderwire, pipecat, quick_pipecat
from benchmarks.targets import Row, report
from gateway.replay.acoustics import Acoustics
from gateway.stt.whisper.files import whisper_folder
from gateway.stt.whisper.model import Whisper, WhisperSetup
from signaling.line import Pcm
from tests.harness.caller import Caller, Room, dial
from tests.harness.scoring import word_errors
from tests.harness.scripted_model import Answer, ScriptedModel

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


@dataclass(frozen=True)
class Call:
    clips: list[Clip]
    # An answer that never came, was not the answer, or began over the caller counts as the slowest.
    gaps_ms: list[float]
    exchanges: list[Exchange]
    stages_ms: list[dict[str, int]]

    def gap_ms(self, percentile: int, part: slice = slice(None)) -> float:
        return float(np.percentile(self.gaps_ms[part], percentile, method="nearest"))

    @property
    def errors(self) -> float:
        return word_errors([e.said for e in self.exchanges], [e.understood for e in self.exchanges])

    def __str__(self) -> str:
        return (
            f"p50 {self.gap_ms(50):.0f} ms, p90 {self.gap_ms(90):.0f} ms, {self.errors:.1%} word errors; "
            f"{sum(map(math.isfinite, self.gaps_ms))} of {len(self.clips)} answered well, "
            f"{sum(e.talked_over for e in self.exchanges)} talked over, "
            f"{sum(e.requests for e in self.exchanges)} model requests"
        )


def call(start: Starter, clips: list[Clip], delay_s: float = 0, room: Room | None = None) -> Call:
    async def converse(url: str) -> list[Exchange]:
        exchanges = []
        async with dial(url, room=room) as caller:
            await caller.hear(time.monotonic() - 1)
            for clip, reply in zip(clips, itertools.cycle(REPLIES)):
                last = await exchange(caller, model, clip, Answer(reply, delay_s=delay_s, words_per_s=60))
                print(f"{last.gap_ms:5.0f} ms  {last.said!r} -> {last.understood!r}", file=sys.stderr)
                exchanges.append(last)
        return exchanges

    with ScriptedModel() as model, start(model) as system:
        exchanges = asyncio.run(converse(system.url))
        stages_ms = [turn["stages_ms"] for turn in system.turns() if "wait" in turn["stages_ms"]]
    # What was heard is transcribed, to show that each timed sound was the answer and no filler.
    judge = Whisper(WhisperSetup(whisper_folder("base.en")))
    gaps_ms = [
        e.gap_ms
        if e.heard is not None
        and not e.talked_over
        and word_errors([e.reply], [judge.transcribe(e.heard)]) < 0.4
        else math.inf
        for e in exchanges
    ]
    return Call(clips, gaps_ms, exchanges, stages_ms)


def _share(what: str, ours: float, theirs: float, most: float) -> Row:
    figure = f"{ours / theirs:.2f}" if theirs else f"{ours:.2f} against 0"
    return Row(what, figure, f"at most {most:.2f}", ours <= most * theirs < math.inf)


def _stock_errors(clips: list[Clip], files: list[Pcm], model: str) -> float:
    return word_errors([clip.text for clip in clips], [stock_transcript(file, model) for file in files])


def clean(count: int = 32, chart: Path | None = None) -> Iterator[Row]:
    clips = requests()[:count]
    ours = call(orderwire, clips)
    yield Row("Orderwire", str(ours))
    medians = (
        f"{name} {np.median([turn[name] for turn in ours.stages_ms]):.0f}" for name in ours.stages_ms[0]
    )
    yield Row("Its stages, median ms", ", ".join(medians))
    theirs = call(pipecat, clips)
    yield Row("Pipecat", str(theirs))
    if chart:
        chart.write_text(gap_chart({"Orderwire": ours.gaps_ms, "Pipecat": theirs.gaps_ms}))
    yield _share("p50 as a share of Pipecat's", ours.gap_ms(50), theirs.gap_ms(50), 1 / 4)
    yield _share("p90 as a share of Pipecat's", ours.gap_ms(90), theirs.gap_ms(90), 1 / 3)
    if unseen := [at for at, clip in enumerate(clips) if cases.never_tuned_on(clip)]:
        figure = " and ".join(
            f"{np.median([each.gaps_ms[at] for at in unseen]):.0f} ms" for each in (ours, theirs)
        )
        yield Row(f"Both p50s on the {len(unseen)} clips that were not tuned on", figure)
    stock = _stock_errors(clips, [clip.audio for clip in clips], "base.en")
    yield Row("Word errors of stock base.en on the files", f"{stock:.1%}")
    yield _share("Word errors as a share of those", ours.errors, stock, 1)


def quick(count: int = 10) -> Iterator[Row]:
    yield Row("Pipecat, ending turns by silence alone", str(call(quick_pipecat, requests()[:count])))


def delay(count: int = 11) -> Iterator[Row]:
    ours, theirs = (call(start, requests()[:count], delay_s=0.6) for start in (orderwire, pipecat))
    yield Row("Orderwire, 600 ms of model delay", str(ours))
    yield Row("Pipecat, 600 ms of model delay", str(theirs))
    yield _share("p50 as a share of Pipecat's", ours.gap_ms(50), theirs.gap_ms(50), 0.45)


def long(count: int = 5) -> Iterator[Row]:
    pairs = zip(short_requests()[:count], long_requests(), strict=False)
    ours = call(orderwire, list(itertools.chain(*pairs)))
    short_ms, long_ms = (ours.gap_ms(50, slice(first, None, 2)) for first in (0, 1))
    figure = f"{short_ms:.0f} and {long_ms:.0f} ms, {ours.errors:.1%} word errors"
    yield Row("p50 after requests of 2 s and of 20 s", figure, "within 150 ms", long_ms <= short_ms + 150)


def noise(count: int = 10) -> Iterator[Row]:
    held_out = [clip for clip in recorded("hv_", "libri_") if cases.never_tuned_on(clip)]
    order = np.random.default_rng(0).permutation(len(held_out))[:count]
    clips = [cases.at_line_level(held_out[at]) for at in order]
    ours, theirs = (
        call(start, clips, room=Acoustics(noise=cases.engine()).hear) for start in (orderwire, pipecat)
    )
    yield Row("Orderwire, engine at 5 dB, mostly statements", str(ours))
    yield Row("Pipecat, the same", str(theirs))
    base, small = (
        _stock_errors(clips, list(map(cases.with_engine, clips)), size) for size in ("base.en", "small.en")
    )
    yield Row("Word errors of stock base.en and small.en on the files", f"{base:.1%} and {small:.1%}")
    yield _share("Word errors as a share of stock base.en's", ours.errors, base, 3 / 4)
    yield _share("Word errors as a share of Pipecat's", ours.errors, theirs.errors, 3 / 4)


def main() -> None:
    parts: dict[str, Callable[..., Iterator[Row]]] = {
        part.__name__: part for part in (clean, quick, delay, long, noise)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART", help=", ".join(parts))
    parser.add_argument("--clips", type=int, help="how many each part uses, in place of its own number")
    parser.add_argument("--chart", type=Path, help="an SVG file for the gaps of the part `clean`")
    options = parser.parse_args()
    parts["clean"] = partial(clean, chart=options.chart)
    size = [options.clips] if options.clips else []
    report(row for name in options.parts for row in parts[name](*size))


if __name__ == "__main__":
    main()
