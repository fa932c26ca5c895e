"""SIP calls to the real command: the reply gap beside WebRTC's, a bad line, an echo, and many calls.

uv run python -m benchmarks.sip [ROW ...]
"""

import argparse
import asyncio
import contextlib
import math
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from benchmarks.clips import Clip, requests
from benchmarks.gap import REPLIES, Exchange, exchange
from gateway.replay.acoustics import Acoustics
from gateway.replay.scenario import Echo
from gateway.stt.whisper.files import whisper_folder
from gateway.stt.whisper.model import Whisper, WhisperSetup
from signaling.sip.transactions import TIMEOUT_S
from tests.harness import caller as webrtc
from tests.harness.gateway import Gateway
from tests.harness.repos import make_repo
from tests.harness.scoring import word_errors
from tests.harness.scripted_model import Answer, ScriptedModel
from tests.harness.waiting import until
from tests.sip import phone, sipp

ROWS = ("gap", "loss", "echo", "calls")
_PROJECTS = ("billing", "garden", "weather")
_REPLY = Answer("That is noted in the file.", words_per_s=60)
# A hybrid at the far end returns our voice unchanged but for its level: 6, 12 and 20 dB down.
_ECHOES = [Echo(gain=0.5, delay_ms=60), Echo(gain=0.25, delay_ms=250), Echo(gain=0.1, delay_ms=500)]
# Enough for the models to have loaded, and for every worker to have run them.
_WARM_UP_CALLS = 200
# The heap fragments, and asyncio adds threads to its pool on demand.
_SLACK = {"MiB": 20, "threads": 4}


class Rows:
    """Each row prints its figures, and says whether it met its target."""

    def __init__(self, gateway: Gateway, model: ScriptedModel, clips: list[Clip], calls: int) -> None:
        self._gateway, self._model, self._calls = gateway, model, calls
        self._port, self._clips = phone.sip_port(gateway), clips
        self._clean: list[Exchange] = []

    async def gap(self) -> bool:
        """Both callers hear through aiortc's jitter buffer."""
        async with webrtc.dial(self._gateway.url, self._gateway.open_chat("billing")) as caller:
            by_webrtc = await self._talk(caller)
        by_sip, judge = await self._clean_line(), Whisper(WhisperSetup(whisper_folder("base.en")))

        def gap_ms(each: Exchange) -> float:
            """An answer that never came, or began over the caller, counts as the slowest."""
            whole = each.heard is not None and word_errors([each.reply], [judge.transcribe(each.heard)]) < 0.4
            return each.gap_ms if whole and not each.talked_over else math.inf

        ours, theirs = (
            np.percentile(list(map(gap_ms, run)), [50, 90], method="nearest") for run in (by_sip, by_webrtc)
        )
        print(f"Gap, p50 and p90: PCMU {ours.round()} ms, WebRTC {theirs.round()} ms, of {len(by_sip)} clips")
        return bool(ours[0] <= 1.1 * theirs[0] < math.inf)

    async def loss(self) -> bool:
        clean = await self._clean_line()
        async with phone.dial(self._port, "billing") as caller:
            caller.loss, caller.jitter_s = 0.05, 0.04
            lossy = await self._talk(caller)
        before, after = (
            word_errors([e.said for e in run], [e.understood for e in run]) for run in (clean, lossy)
        )
        words = sum(len(each.said.split()) for each in clean)
        print(
            f"Word errors: clean {before:.1%}, with 5% loss and 40 ms of jitter {after:.1%}, of {words} words"
        )
        return after - before <= 0.03

    async def echo(self) -> bool:
        chat, extra, cut = self._gateway.open_chat("garden"), 0, 0
        self._model.answers(Answer(" ".join(REPLIES[:2]), words_per_s=60))
        for echo, clip in zip(_ECHOES, self._clips, strict=False):
            before = len(self._gateway.turns(chat))
            async with phone.dial(self._port, "garden", Acoustics(echo).hear) as caller:
                await caller.hear(0)
                await caller.say(clip.audio)
                await caller.hear(time.monotonic(), quiet_s=2.5)
            turns = self._gateway.turns(chat)[before:]
            extra, cut = extra + abs(len(turns) - 1), cut + sum(turn["heard"] is not None for turn in turns)
        print(f"Line echo: {extra} turns more or fewer than were asked, and {cut} replies cut short")
        return not extra and not cut

    async def calls(self) -> bool:
        """Each proves the password, gets through to a chat, and echoes its RTP for 200 ms.

        A stall of a second fails some: they pile up, and are rightly told busy or taken over by the next.
        """
        for project in _PROJECTS:
            async with phone.dial(self._port, project) as caller:
                await caller.hear(0)
        await self._many(_WARM_UP_CALLS)
        before, began = self._held(), self._gateway.log.count("A call began")
        passed = await self._many(self._calls)
        began = self._gateway.log.count("A call began") - began
        with contextlib.suppress(TimeoutError):
            await until(lambda: not self._held()["transactions"], TIMEOUT_S + 5)
        after = self._held()
        print(
            f"Of {self._calls} SIPp calls, {began} reached a chat, and {'none' if passed else 'some'} failed"
        )
        print("Before and after:", ", ".join(f"{name} {before[name]} and {after[name]}" for name in before))
        allowed = {name: held + _SLACK.get(name, 0) for name, held in before.items()}
        allowed |= {"dialogs": 0, "transactions": 0}
        return passed and began >= 0.99 * self._calls and all(after[name] <= allowed[name] for name in after)

    async def _many(self, count: int) -> bool:
        with tempfile.TemporaryDirectory() as scratch:
            (names := Path(scratch, "names.csv")).write_text("\n".join(["SEQUENTIAL", *_PROJECTS, ""]))
            proved = sipp.request("INVITE", 2, sipp.AUTHENTICATION, body=sipp.sdp(), new=True)
            call = [proved, sipp.expect(200), sipp.request("ACK", 2), '<pause milliseconds="200"/>']
            steps = [
                step.replace("[service]", "[field0]") for step in (*sipp.refused(401), *call, *sipp.bye())
            ]
            options = "-inf", str(names), "-r", "10", "-m", str(count)
            try:
                async with sipp.sipp(
                    Path(scratch), steps, *options, to=self._port, timeout_s=count // 10 + 60
                ):
                    pass
            except AssertionError:
                return False
        # The gateway gives memory back a second after its last call.
        await asyncio.sleep(3)
        return True

    def _held(self) -> dict[str, int]:
        process, status = psutil.Process(self._gateway.process.pid), self._gateway.http.get("/api/sip").json()
        return {
            "MiB": process.memory_info().rss >> 20,
            "files and sockets": process.num_fds(),
            "threads": process.num_threads(),
            "processes": len(process.children(recursive=True)),
            "dialogs": status["dialogs"],
            "transactions": status["transactions"],
        }

    async def _clean_line(self) -> list[Exchange]:
        if not self._clean:
            async with phone.dial(self._port, "billing") as caller:
                self._clean = await self._talk(caller)
        return self._clean

    async def _talk(self, caller: webrtc.Caller) -> list[Exchange]:
        await caller.hear(0)
        exchanges = []
        for clip in self._clips:
            exchanges.append(last := await exchange(caller, self._model, clip, _REPLY))
            print(f"{last.gap_ms:5.0f} ms  {last.said!r} -> {last.understood!r}", file=sys.stderr)
        return exchanges


@contextlib.contextmanager
def _gateway() -> Iterator[tuple[Gateway, ScriptedModel]]:
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        home = Path(scratch)
        for project in _PROJECTS:
            make_repo(home / "projects" / project)
        model.configure_pi(home / "pi")
        settings = phone.SOFTPHONE | {"PI_CODING_AGENT_DIR": str(home / "pi"), "VOICE_MAX_CALLS": "8"}
        with Gateway(home, **settings) as gateway:
            yield gateway, model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=ROWS, metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--clips", type=int, default=20, help="how many of the requests to use")
    parser.add_argument("--calls", type=int, default=1000)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    clips = [] if options.rows == ["calls"] else requests()[: options.clips]
    with _gateway() as (gateway, model):
        rows = Rows(gateway, model, clips, options.calls)
        missed = [name for name in options.rows if not asyncio.run(getattr(rows, name)())]
    sys.exit(f"A target was missed: {', '.join(missed)}." if missed else 0)


if __name__ == "__main__":
    main()
