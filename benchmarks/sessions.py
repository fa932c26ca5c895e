"""The time to list and search 2,000 sessions, some of 100 MB and some damaged, from a cold start.

uv run python -m benchmarks.sessions
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from gateway.cli.client import ORDERWIRE

TARGET_S = 1

_WORDS = ["retry", "billing", "parser", "cache", "login", "deploy", "flaky", "schema", "invoice", "timeout"]
_LIBRARY = (sys.executable, "-c")
_SESSIONS = "from gateway.agents.sessions import Sessions; s = Sessions(); "


def _line(**entry: object) -> bytes:
    return json.dumps(entry, separators=(",", ":")).encode() + b"\n"


def _write(home: Path, number: int, size: int, chance: random.Random) -> None:
    key, cwd = str(uuid.UUID(int=chance.getrandbits(128))), f"/work/project{number % 40}"
    title = " ".join(chance.choices(_WORDS, k=8)) + (" zeppelin" if number == 0 else "")
    question = {"role": "user", "content": [{"type": "text", "text": title}]}
    answer = {"role": "assistant", "content": [{"type": "text", "text": "word " * 800}]}
    if number % 2:
        answer["stop_reason"] = "end_turn"
        file = home / f"claude/projects/project{number % 40}/{key}.jsonl"
        start, more = _line(type="user", message=question, cwd=cwd), _line(type="assistant", message=answer)
    else:
        answer["stopReason"] = "stop"
        file = home / f"pi/sessions/project{number % 40}/2027_{key}.jsonl"
        # pi stores its system prompt and tools ahead of the first question.
        system = _line(type="message", message={"role": "system", "content": "word " * 4000})
        start = _line(type="session", id=key, cwd=cwd) + system + _line(type="message", message=question)
        more = _line(type="message", message=answer)
    content = start + more * (size // len(more))
    if number % 20 == 19 or number % 20 == 18:
        content = chance.choice([b"", content[:40], chance.randbytes(len(content)), bytes(len(content))])
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


def _evict(home: Path) -> None:
    """Drops the files' contents from the page cache. Folders and inodes stay there."""
    for file in home.rglob("*.jsonl"):
        with file.open("rb") as opened:
            os.fsync(opened)
            if sys.platform == "linux":
                os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=2000)
    parser.add_argument("--large", type=int, default=6, help="how many are of 100 MB")
    parser.add_argument("--runs", type=int, default=5)
    options, chance, slowest_s = parser.parse_args(), random.Random(1), 0.0
    cases = {
        "`orderwire sessions`": (*ORDERWIRE, "sessions"),
        "The same, searching for the oldest": (*ORDERWIRE, "sessions", "zeppelin"),
        "Every session": (*_LIBRARY, f"{_SESSIONS}print(*s.recent(limit=10**6), sep='\\n')"),
        "A spoken search": (*_LIBRARY, f"{_SESSIONS}print(*s.best_match('the zeppelins one'), sep='\\n')"),
    }
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        for number in range(options.sessions):
            large = number >= options.sessions - 20 and number % 20 < options.large
            _write(home, number, 100 * 10**6 if large else int(chance.lognormvariate(11.5, 1)), chance)
        places = {
            "PI_CODING_AGENT_DIR": "pi",
            "CLAUDE_CONFIG_DIR": "claude",
            "PI_CODING_AGENT_SESSION_DIR": "none",
        }
        environment = os.environ | {name: str(home / folder) for name, folder in places.items()}
        print("| In a new process | Sessions given | Median | Slowest |\n| --- | --- | --- | --- |")
        for name, command in cases.items():
            times_s = []
            for _ in range(options.runs):
                _evict(home)
                start = time.perf_counter()
                listed = subprocess.check_output(command, env=environment, text=True).strip().splitlines()
                times_s.append(time.perf_counter() - start)
                if not listed:
                    sys.exit(f"{name} found nothing.")
            print(f"| {name} | {len(listed)} | {statistics.median(times_s):.2f} s | {max(times_s):.2f} s |")
            slowest_s = max(slowest_s, *times_s)
    print(f"Under {TARGET_S} s: {'met' if slowest_s < TARGET_S else 'MISSED'}")
    sys.exit(slowest_s >= TARGET_S)


if __name__ == "__main__":
    main()
