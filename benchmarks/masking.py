"""Lists what masking hides in published source, which holds no real secret, so that each mask can be judged.

uv run python -m benchmarks.masking PACKAGE_OR_PATH...
"""

import argparse
import importlib.util
import json
import time
from collections.abc import Iterator
from pathlib import Path

from gateway.agents.pi.install import mask_history, pi_command

_SHOWN_CHARS = 160


def _texts(name: str) -> Iterator[tuple[Path, str]]:
    """The UTF-8 files of a path, or else of an installed Python package."""
    top = Path(name)
    if not top.exists():
        spec = importlib.util.find_spec(name)
        if not spec or not spec.submodule_search_locations:
            raise SystemExit(f"{name} is neither a path nor an installed package.")
        top = Path(next(iter(spec.submodule_search_locations)))
    for path in sorted(top.rglob("*")) if top.is_dir() else [top]:
        try:
            yield path, path.read_text("utf-8")
        except (OSError, UnicodeDecodeError):
            continue


def _measure(name: str) -> str:
    """Prints each changed line, and gives the row of the table."""
    texts = dict(_texts(name))
    start = time.perf_counter()
    masked = mask_history(b"\n".join(json.dumps(text).encode() for text in texts.values()))
    elapsed_s = time.perf_counter() - start
    lines = changed = 0
    for (path, text), record in zip(texts.items(), masked.split(b"\n"), strict=True):
        pairs = zip(text.split("\n"), json.loads(record).split("\n"), strict=True)
        for number, (before, after) in enumerate(pairs, 1):
            lines += 1
            if before != after:
                changed += 1
                differs = next(
                    at for at, (a, b) in enumerate(zip(f"{before}\n", after, strict=False)) if a != b
                )
                print(f"{path.name}:{number}: {before[max(0, differs - 60) :].strip()[:_SHOWN_CHARS]}")
    megabytes = sum(map(len, texts.values())) / 1e6
    return f"| {Path(name).name} | {lines:,} | {changed} | {megabytes:.1f} MB in {elapsed_s:.1f} s |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", metavar="PACKAGE_OR_PATH")
    names = parser.parse_args().names
    pi_command()
    rows = [_measure(name) for name in names]
    print("\n| Source | Lines | Lines with a mask | Time |\n| --- | --- | --- | --- |", *rows, sep="\n")


if __name__ == "__main__":
    main()
