"""The time that each reading tool takes, through real pi, on repos of 10,000 and 100,000 files.

uv run python -m benchmarks.tools
"""

import argparse
import asyncio
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from gateway.agents.pi.install import pi_command
from gateway.agents.pi.setup import PiSetup
from gateway.agents.pi.tools import ToolHost
from tests.harness.repos import git

_FILE = "package0/module0/file0.py"
# Each with something that its result must hold.
_USES: list[tuple[str, dict[str, object], str]] = [
    ("read_file", {"path": _FILE}, "def handler"),
    ("grep_search", {"pattern": "needle_in_the_last"}, "zz.py"),
    ("grep_search", {"pattern": r"NEEDLE_\w+ *=", "case_insensitive": True}, "zz.py"),
    ("grep_search", {"pattern": "def handler"}, _FILE),
    ("glob_find", {"pattern": "zz.*"}, "zz.py"),
    ("list_dir", {}, "package0/"),
    ("tree", {}, "module0/"),
    ("git_log", {}, "Add everything"),
    ("git_show", {"ref": "HEAD"}, "needle_in_the_last"),
    ("git_blame", {"path": _FILE}, "def handler"),
    ("git_diff", {}, "edited"),
    ("git_branch", {}, "main"),
    ("git_show_file", {"ref": "HEAD", "path": _FILE}, "def handler"),
]


def _make_repo(folder: Path, files: int) -> None:
    """Files of 2 kB, twenty to a folder, packed as in a clone."""
    folder.mkdir()
    git(folder, "init", "--initial-branch=main")
    stream = ["commit refs/heads/main\ncommitter Test <test@example.com> 0 +0000\ndata 14\nAdd everything\n"]
    for number in range(files):
        text = "".join(f"def handler_{n}(request):\n    return request.value + {number}\n" for n in range(36))
        path = f"package{number // 1000}/module{number // 20 % 50}/file{number % 20}.py"
        stream.append(f"M 644 inline {path}\ndata {len(text)}\n{text}\n")
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=folder, input="".join(stream), text=True, check=True
    )
    git(folder, "reset", "--hard")
    (folder / "zz.py").write_text("needle_in_the_last = 1\n")
    git(folder, "add", "zz.py")
    git(folder, "-c", "gc.auto=0", "commit", "-m", "Add the last file")
    (folder / "zz.py").write_text("needle_in_the_last = 'edited'\n")


async def _time_tools(repo: Path, runs: int) -> list[float]:
    tools, medians_ms = ToolHost(lambda _: None), []
    await tools.start(PiSetup(pi_command()), repo, editing=False)
    try:
        await tools.offer()
        for name, arguments, expected in _USES:
            times_ms = []
            for _ in range(runs):
                start = time.perf_counter()
                result = str(await tools.use(name, arguments))
                times_ms.append(1000 * (time.perf_counter() - start))
                if expected not in result:
                    raise SystemExit(f"{name} gave a wrong result: {result[:300]}")
            medians_ms.append(statistics.median(times_ms))
    finally:
        await tools.rpc.close()
    return medians_ms


def _time_git_grep(repo: Path, runs: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        git(repo, "grep", "--untracked", "needle_in_the_last")
        return 1000 * (time.perf_counter() - start)

    return statistics.median(once() for _ in range(runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--runs", type=int, default=3)
    options, columns = parser.parse_args(), []
    for files in options.files:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["PI_CODING_AGENT_DIR"] = f"{scratch}/pi"
            _make_repo(repo := Path(scratch, "repo"), files)
            columns.append(
                [*asyncio.run(_time_tools(repo, options.runs)), _time_git_grep(repo, options.runs)]
            )
    print("| Median, with the files cached |", " | ".join(f"{files:,} files" for files in options.files), "|")
    print("| --- " * (len(columns) + 1) + "|")
    labels = [f"{name} {arguments.get('pattern', '')}".strip() for name, arguments, _ in _USES]
    for label, *times_ms in zip([*labels, "git grep, for comparison"], *columns, strict=True):
        print(f"| `{label}` |", " | ".join(f"{time_ms:,.0f} ms" for time_ms in times_ms), "|")


if __name__ == "__main__":
    main()
