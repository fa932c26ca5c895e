"""A table of figures beside their targets."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    what: str
    figure: str
    target: str = ""
    met: bool = True


def report(rows: Iterable[Row]) -> None:
    """Prints each row as it comes. The exit status is 1 if a target was missed."""
    print("| | Figure | Target |\n| --- | --- | --- |")
    missed = False
    for row in rows:
        print(f"| {row.what} | {row.figure} | {row.target}{'' if row.met else ' (missed)'} |", flush=True)
        missed |= not row.met
    sys.exit("A target was missed." if missed else 0)
