"""The time and memory that `orderwire replay` takes, for a call and for one ten times as long.

uv run python -m benchmarks.replay
"""

import argparse
import itertools
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.gap import REPLIES
from benchmarks.targets import Row, report
from tests.harness.gateway import ORDERWIRE

_QUESTIONS = ["Which test failed?", "Who added the search page?", "Where are the prices stored?"]
# The long call's cost for each turn, as a multiple of the short one's.
_GROWTH_TARGET = 1.25


def _scenario(turns: int) -> str:
    questions, replies = (
        list(itertools.islice(itertools.cycle(each), turns)) for each in (_QUESTIONS, REPLIES)
    )
    said = "".join(f'[[caller]]\nsay = "{question}"\n' for question in questions)
    return f'{said}[agent]\nreplies = {replies}\n[line]\ncodec = "opus"\n[expect]\nturns = {questions}\n'


def sizes(turns: int) -> Iterator[Row]:
    playing_s = []
    for count in (turns, 10 * turns):
        with tempfile.TemporaryDirectory() as scratch:
            (file := Path(scratch, "call.toml")).write_text(_scenario(count))
            began_at = time.monotonic()
            with subprocess.Popen([ORDERWIRE, "replay", file], stdout=subprocess.PIPE, text=True) as process:
                assert process.stdout
                printed, (_, _, usage) = process.stdout.read(), os.wait4(process.pid, 0)
        if not (played := re.match(r"pass.*\((.+ of call in ([\d.]+) s)\)", printed, re.IGNORECASE)):
            raise SystemExit(printed)
        playing_s.append(float(played[2]))
        whole = f"{time.monotonic() - began_at:.1f} s with the start; {usage.ru_maxrss / 1000:.0f} MB at most"
        yield Row(f"{count} turns", f"{played[1]}, {whole}")
    growth = playing_s[1] / playing_s[0] / 10
    yield Row(
        "A long call's cost for each turn",
        f"{growth:.2f} of a short one's",
        f"at most {_GROWTH_TARGET}",
        growth <= _GROWTH_TARGET,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=6, help="of the short call")
    report(sizes(parser.parse_args().turns))


if __name__ == "__main__":
    main()
