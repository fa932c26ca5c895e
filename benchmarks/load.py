"""What the gateway takes of the machine: four calls at once, a silent call, memory, and the start.

uv run python -m benchmarks.load
"""

import argparse
import asyncio
import contextlib
import itertools
import math
import subprocess
import sys
import time
from collections.abc import Iterator

import numpy as np
import psutil

from benchmarks import systems
from benchmarks.clips import Clip, requests
from benchmarks.counting_gateway import UNDERRUN
from benchmarks.gap import REPLIES
from benchmarks.processes import PROJECTS, cpu_meter, megabytes, prepared, server_at, settled
from benchmarks.targets import Row, report
from gateway.stt.whisper.files import whisper_folder
from gateway.stt.whisper.model import Whisper, WhisperSetup
from signaling.line import RATE, Pcm
from tests.harness.caller import Caller, dial
from tests.harness.gateway import ORDERWIRE, Gateway
from tests.harness.scoring import word_errors
from tests.harness.scripted_model import Answer, ScriptedModel

# Each caller asks this often, and the four take their turns evenly in between.
_PERIOD_S, _LONGEST_REQUEST_S = 10, 4.5
# A packet that is later than this would have emptied a phone's jitter buffer.
_LATE_S = 0.06
# A quiet room, 60 dB below full scale. Digital silence would be cheaper to decode.
_ROOM_RMS = 0.001


def _answering(model: ScriptedModel) -> None:
    replies = itertools.cycle(REPLIES)
    model.script = lambda _: Answer(next(replies), words_per_s=60)


def _clips(count: int) -> list[Clip]:
    return [clip for clip in requests() if len(clip.audio) <= _LONGEST_REQUEST_S * RATE][:count]


async def _converse(
    caller: Caller, clips: list[tuple[Clip, float]], first_at: float | None
) -> list[tuple[float, Pcm | None]]:
    """Each turn's gap in ms, and its answer. With `first_at`, the requests end then and a period apart."""
    turns: list[tuple[float, Pcm | None]] = []
    for number, (clip, end_s) in enumerate(clips):
        if first_at:
            await asyncio.sleep(first_at + number * _PERIOD_S - end_s - time.monotonic())
        ended_at = await caller.say(clip.audio) + end_s
        try:
            gap_s = await caller.hear_start(ended_at, _PERIOD_S) - ended_at
            turns.append((gap_s * 1000, await caller.hear(ended_at, quiet_s=0.6)))
        except TimeoutError:
            turns.append((math.inf, None))
    return turns


def _stalls(caller: Caller, since: float) -> int:
    """How often packets began to come late."""
    times, frames = zip(*((at, frame) for at, frame in caller.frames if at >= since), strict=True)
    behind_s = np.array(times) - np.cumsum([len(frame) for frame in frames]) / RATE
    late = behind_s - behind_s.min() > _LATE_S
    return int(np.count_nonzero(np.diff(late.astype(int), prepend=0) == 1))


async def _conversations(gateway: Gateway, count: int, clips: list[Clip]) -> tuple[float, list[Row]]:
    timed = [(clip, clip.speech_s()[1]) for clip in clips]
    async with contextlib.AsyncExitStack() as calls:
        callers = []
        for name in PROJECTS[:count]:
            callers.append(await calls.enter_async_context(dial(gateway.url, gateway.open_chat(name))))
            await callers[-1].hear(0)
        process, began_at, dry_before = server_at(gateway.url), time.monotonic(), gateway.log.count(UNDERRUN)
        meters = [cpu_meter(*group) for group in ([process], process.children(), [psutil.Process()])]
        first_at = began_at + _LONGEST_REQUEST_S
        talks = await asyncio.gather(
            *(
                _converse(
                    caller, timed[n:] + timed[:n], first_at + n * _PERIOD_S / count if count > 1 else None
                )
                for n, caller in enumerate(callers)
            )
        )
        cpu = ", ".join(f"{meter():.0%}" for meter in meters)
    dry, stalls = gateway.log.count(UNDERRUN) - dry_before, sum(_stalls(c, began_at) for c in callers)
    # A sound that was no whole answer counts as the slowest.
    judge = Whisper(WhisperSetup(whisper_folder("base.en")))
    gaps_ms = [
        gap_ms if _is_an_answer(judge, heard) else math.inf for gap_ms, heard in itertools.chain(*talks)
    ]
    p50, p90 = np.percentile(gaps_ms, [50, 90], method="nearest")
    whole = f"{np.isfinite(gaps_ms).sum()} of {len(gaps_ms)} answers heard whole"
    who = "One call" if count == 1 else f"{count} calls"
    return float(p50), [
        Row(f"{who}: gap p50, p90", f"{p50:.0f} ms, {p90:.0f} ms; {whole}"),
        Row(
            f"{who}: frames with the voice dry, and stalls at the ear",
            f"{dry}, {stalls}",
            "0",
            dry + stalls == 0,
        ),
        Row(f"{who}: share of a core for gateway, agents, harness", cpu),
    ]


def _is_an_answer(judge: Whisper, heard: Pcm | None) -> bool:
    text = "" if heard is None else judge.transcribe(heard)
    return min(word_errors([reply], [text]) for reply in REPLIES) < 0.4


def four_calls(options: argparse.Namespace) -> Iterator[Row]:
    clips, medians = _clips(options.turns), []
    command = [sys.executable, "-m", "benchmarks.counting_gateway"]
    with ScriptedModel() as model, prepared(model, command, VOICE_MAX_CALLS="4") as gateway, settled(gateway):
        _answering(model)
        for count in (1, len(PROJECTS)):
            median, rows = asyncio.run(_conversations(gateway, count, clips))
            medians.append(median)
            yield from rows
    one, four = medians
    yield Row(
        "Four calls' p50 gap over one's", f"{four / one:.2f}", "at most 1.5", four <= 1.5 * one < math.inf
    )


def silent_call(options: argparse.Namespace) -> Iterator[Row]:
    noise = np.random.default_rng(0)

    def room(played: Pcm) -> Pcm:
        return noise.normal(0, _ROOM_RMS, len(played)).astype(np.float32)

    async def share(url: str) -> float:
        async with dial(url, room=room) as caller:
            await caller.hear_start(0)
            # The greeting ends, and the agent collects the garbage of its start.
            await asyncio.sleep(15)
            process = server_at(url)
            meter = cpu_meter(process, *process.children())
            await asyncio.sleep(options.silent_s)
            assert not caller.hung_up, "The call ended."
            return meter()

    with ScriptedModel() as model, prepared(model) as gateway, settled(gateway):
        used = asyncio.run(share(gateway.url))
    yield Row("An open, silent call, with its agent", f"{used:.1%} of a core", "under 5%", used < 0.05)
    with ScriptedModel() as model, systems.pipecat(model) as pipecat:
        yield Row("Pipecat's", f"{asyncio.run(share(pipecat.url)):.1%} of a core")


def memory(options: argparse.Namespace) -> Iterator[Row]:
    async def in_a_call(url: str) -> tuple[float, float]:
        async with dial(url) as caller:
            await caller.hear(0)
            turns = await _converse(caller, timed, None)
            assert any(heard is not None for _, heard in turns), "Nothing was answered."
            process = server_at(url)
            return megabytes(process), megabytes(*process.children(recursive=True))

    def ours(model: ScriptedModel, second: str) -> tuple[float, float]:
        with prepared(model, WHISPER_SECOND_MODEL=second) as gateway, settled(gateway):
            return asyncio.run(in_a_call(gateway.url))

    timed = [(clip, clip.speech_s()[1]) for clip in _clips(min(options.turns, 3))]
    with ScriptedModel() as model:
        _answering(model)
        (alone, agent), (with_second, _) = ours(model, "off"), ours(model, "auto")
        with systems.pipecat(model) as pipecat:
            theirs, _ = asyncio.run(in_a_call(pipecat.url))
    target = f"under Pipecat's {theirs:.0f} MB"
    yield Row("Resident memory in a call, with Pipecat's models", f"{alone:.0f} MB", target, alone < theirs)
    yield Row("With the second Whisper model, as by default", f"{with_second:.0f} MB")
    yield Row("The agent's process", f"{agent:.0f} MB")


def start(options: argparse.Namespace) -> Iterator[Row]:
    def until_healthy() -> float:
        with ScriptedModel() as model, prepared(model) as gateway:
            began_at = time.monotonic()
            with gateway:
                gateway.http.get("/healthz").raise_for_status()
                return time.monotonic() - began_at

    def for_help() -> float:
        began_at = time.monotonic()
        subprocess.run([ORDERWIRE, "--help"], check=True, capture_output=True)
        return time.monotonic() - began_at

    for what, measure, limit_s in (("From start to /healthz", until_healthy, 3), ("--help", for_help, 0.3)):
        median_s = float(np.median([measure() for _ in range(options.starts)]))
        yield Row(f"{what}, median", f"{median_s:.2f} s", f"under {limit_s} s", median_s < limit_s)


_PARTS = {"start": start, "silent": silent_call, "memory": memory, "four": four_calls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=list(_PARTS))
    parser.add_argument("--turns", type=int, default=8, help="for each caller")
    parser.add_argument("--silent-s", type=float, default=20)
    parser.add_argument("--starts", type=int, default=5)
    options = parser.parse_args()
    report(itertools.chain.from_iterable(_PARTS[part](options) for part in options.parts))


if __name__ == "__main__":
    main()
