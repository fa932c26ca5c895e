"""Many calls over WebRTC and SIP, with dropped peers and killed agents, then a long call that drifts.

uv run python -m benchmarks.soak    # about 45 minutes
"""

import argparse
import asyncio
import contextlib
import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.clips import Clip
from benchmarks.processes import PROJECTS, megabytes, prepared, settled
from benchmarks.targets import Row, report
from tests.harness.caller import Caller, dial, recording
from tests.harness.gateway import Gateway
from tests.harness.scripted_model import Answer, ScriptedModel
from tests.sip import phone

_TRANSPORTS = ("webrtc", "sip")
# Five, so that every ten calls meet each fate on each transport.
_FATES = ("hangs up", "drops", "hangs up", "loses its agent", "hangs up")
# Each with a word that its turn must hold. The model is slow over the second, so it can be killed at work.
_QUESTION, _SLOW_QUESTION = ("last_commit", "commit"), ("which_branch", "branch")
_WAIT_S, _ASK_EVERY_S = 45, 20
# Left alone, 200 ppm adds up to 360 ms in half an hour.
_SAME_GAP_MS = 75


@dataclass(frozen=True)
class Holdings:
    megabytes: float
    threads: int
    sockets: int
    agents: list[psutil.Process]


class Soak:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._process = gateway, psutil.Process(gateway.process.pid)
        self._chats = {name: gateway.open_chat(name) for name in PROJECTS}
        self._sip_port = phone.sip_port(gateway)
        self.asked = 0
        self.faults = Counter[str]()

    async def many_calls(self, numbers: range) -> None:
        async def one_after_another(project: str) -> None:
            for number in left:
                transport, fate = _TRANSPORTS[number % len(_TRANSPORTS)], _FATES[number % len(_FATES)]
                print(f"Call {number + 1}, over {transport}, {fate}", file=sys.stderr)
                with self._counting(f"a call over {transport} that {fate}"):
                    await self._short_call(project, transport, fate)

        left = iter(numbers)
        await asyncio.gather(*map(one_after_another, PROJECTS))

    async def long_call(self, transport: str, minutes: float, ppm: float) -> list[float]:
        """The gap after each question, in ms. It is the same question each time."""
        project, audio, gaps_ms = PROJECTS[0], recording(_QUESTION[0]), []
        end_s = Clip("", audio, "").speech_s()[1]
        async with self._dial(project, transport) as caller:
            drifting = asyncio.create_task(_drift(caller, ppm))
            await caller.hear(0, quiet_s=3)
            began_at = time.monotonic()
            for number in range(math.ceil(minutes * 60 / _ASK_EVERY_S)):
                await asyncio.sleep(began_at + number * _ASK_EVERY_S - time.monotonic())
                caller.frames.clear()
                gaps_ms.append(math.inf)
                with self._counting("the long call"):
                    after = self._last_turn(project)
                    ended_at = await caller.say(audio) + end_s
                    self.asked += 1
                    gap_s = await caller.hear_start(ended_at) - ended_at
                    await self._turn(project, after, _QUESTION[1], "done")
                    gaps_ms[-1] = gap_s * 1000
                print(f"Long call, gap {gaps_ms[-1]:.0f} ms", file=sys.stderr)
            drifting.cancel()
        return gaps_ms

    async def at_rest(self) -> Holdings:
        for project in PROJECTS:
            await self._line_is_free(project)
        await asyncio.sleep(3)
        # Not the connection over which this benchmark asks for turns.
        ours = {one.laddr for one in psutil.Process().net_connections("tcp")}
        sockets = [one for one in self._process.net_connections() if not one.raddr or one.raddr not in ours]
        agents = self._process.children(recursive=True)
        return Holdings(megabytes(self._process), self._process.num_threads(), len(sockets), agents)

    async def _short_call(self, project: str, transport: str, fate: str) -> None:
        clip, word = _SLOW_QUESTION if fate == "loses its agent" else _QUESTION
        after = self._last_turn(project)
        async with self._dial(project, transport) as caller:
            await caller.hear(0, quiet_s=1.2)
            await caller.say(recording(clip))
            self.asked += 1
            said_at = time.monotonic()
            if fate == "drops":
                await self._turn(project, after, word, "running", "done", draft=True)
                await caller.vanish()
                await self._turn(project, after, word, "done")
                await self._line_is_free(project)
                return
            if fate == "loses its agent":
                await self._turn(project, after, word, "running")
                self._kill_agent(project)
                said_at = time.monotonic()
            await caller.hear(said_at, quiet_s=0.5)
            await self._turn(project, after, word, "failed" if fate == "loses its agent" else "done")

    def _dial(self, project: str, transport: str) -> contextlib.AbstractAsyncContextManager[Caller]:
        if transport == "sip":
            return phone.dial(self._sip_port, project)
        return dial(self._gateway.url, self._chats[project])

    def _kill_agent(self, project: str) -> None:
        (agent,) = (child for child in self._process.children() if _folder_of(child) == project)
        agent.kill()

    def _latest(self, project: str) -> list[dict[str, Any]]:
        found = self._gateway.http.get(f"/api/chats/{self._chats[project]}/turns", params={"limit": 5})
        return list(found.raise_for_status().json()["turns"])

    def _last_turn(self, project: str) -> int:
        return max((int(turn["id"]) for turn in self._latest(project)), default=0)

    async def _turn(self, project: str, after: int, word: str, *states: str, draft: bool = False) -> None:
        def fits(turn: dict[str, Any]) -> bool:
            is_ours = int(turn["id"]) > after and word in turn["transcript"].lower()
            return is_ours and turn["state"] in states and (draft or not turn["draft"])

        await _until(lambda: any(map(fits, self._latest(project))), f"no turn that was {states[0]}")

    async def _line_is_free(self, project: str) -> None:
        path = f"/api/chats/{self._chats[project]}"
        await _until(lambda: not self._gateway.http.get(path).json()["on_call"], "the call never ended")

    @contextlib.contextmanager
    def _counting(self, where: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.faults[fault := f"{where}: {error!r}"] += 1
            print(fault, file=sys.stderr)


def _folder_of(process: psutil.Process) -> str | None:
    with contextlib.suppress(psutil.NoSuchProcess):
        return Path(process.cwd()).name
    return None


async def _until(condition: Callable[[], bool], failure: str) -> None:
    give_up_at = time.monotonic() + _WAIT_S
    while not await asyncio.to_thread(condition):
        if time.monotonic() > give_up_at:
            raise TimeoutError(failure)
        await asyncio.sleep(0.3)


async def _drift(caller: Caller, ppm: float) -> None:
    """The microphone's clock runs fast, and its timestamps do not show it."""
    while True:
        await asyncio.sleep(1)
        if caller.microphone._started_at:
            caller.microphone._started_at -= ppm / 1e6


def _compare(when: str, first: Holdings, now: Holdings) -> Iterator[Row]:
    growth = now.megabytes / first.megabytes - 1
    figure = f"{first.megabytes:.0f} to {now.megabytes:.0f} MB, {growth:+.1%}"
    yield Row(f"Memory {when}", figure, "within 10%", growth <= 0.1)
    for what, before, after in (
        ("Threads", first.threads, now.threads),
        ("Sockets", first.sockets, now.sockets),
    ):
        yield Row(f"{what} {when}", f"{before} to {after}", "no more", after <= before)
    folders = [_folder_of(agent) for agent in now.agents]
    one_each = len(set(folders) & set(PROJECTS)) == len(folders)
    yield Row(f"Processes {when}", str(len(folders)), "an idle agent for a chat at most", one_each)


def _rows(options: argparse.Namespace) -> Iterator[Row]:
    settings = phone.SOFTPHONE | {"VOICE_MAX_CALLS": "8", "VOICE_SIP_MEDIA_TIMEOUT": "10"}
    with ScriptedModel() as model, prepared(model, **settings) as gateway:
        model.script = lambda prompt: Answer(
            "It doubles the retry delay.", delay_s=8 * (_SLOW_QUESTION[1] in prompt.question.lower())
        )
        with settled(gateway):
            soak, warm_up = Soak(gateway), min(options.calls, options.warm_up)
            asyncio.run(soak.many_calls(range(warm_up)))
            first = last = asyncio.run(soak.at_rest())
            if options.calls > warm_up:
                asyncio.run(soak.many_calls(range(warm_up, options.calls)))
                last = asyncio.run(soak.at_rest())
                yield from _compare(f"from call {warm_up} to {options.calls}", first, last)
            if options.minutes:
                gaps_ms = asyncio.run(soak.long_call(options.long_over, options.minutes, options.ppm))
                last = asyncio.run(soak.at_rest())
                yield from _compare("after the long call", first, last)
                fifth = math.ceil(len(gaps_ms) / 5)
                early, late = np.median(gaps_ms[:fifth]), np.median(gaps_ms[-fifth:])
                same = abs(late - early) <= _SAME_GAP_MS
                what = f"Median gap in the first and last fifth of {options.minutes:g} minutes"
                yield Row(what, f"{early:.0f} ms, {late:.0f} ms", f"within {_SAME_GAP_MS} ms", bool(same))
        failed = soak.faults.total()
        yield Row(f"Calls or turns that went wrong, of {soak.asked} asked", str(failed), "0", not failed)
        yield from (Row(fault, str(count)) for fault, count in soak.faults.items())
        _, alive = psutil.wait_procs(last.agents, 5)
        yield Row("Processes that outlived the gateway", str(len(alive)), "0", not alive)
        tracebacks = gateway.log.count("Traceback")
        yield Row("Tracebacks in its log", str(tracebacks), "0", not tracebacks)
        if failed or tracebacks:
            print(gateway.log, file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=200)
    parser.add_argument("--warm-up", type=int, default=20, help="the calls before the first measurement")
    parser.add_argument("--minutes", type=float, default=30, help="of the long call")
    parser.add_argument("--ppm", type=float, default=200, help="how fast the caller's clock runs")
    parser.add_argument("--long-over", choices=_TRANSPORTS, default="webrtc")
    report(_rows(parser.parse_args()))


if __name__ == "__main__":
    main()
