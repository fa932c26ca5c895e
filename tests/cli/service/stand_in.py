"""Stands in for systemctl, loginctl and launchctl, so that no test installs a real service.

It runs the installed definition as they would: with nothing of the installing shell's environment.
"""

import contextlib
import os
import plistlib
import shlex
import subprocess
import sys
from pathlib import Path

import psutil

HOME = Path(os.environ["HOME"])


def start(command, variables):
    with (HOME / "log").open("a") as log:
        process = subprocess.Popen(
            command,
            env={"HOME": str(HOME)} | variables,
            cwd=HOME,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    (HOME / "pid").write_text(str(process.pid))


def pid():
    with contextlib.suppress(FileNotFoundError, psutil.NoSuchProcess):
        process = psutil.Process(int((HOME / "pid").read_text()))
        return 0 if process.status() == "zombie" else process.pid
    return 0


def values(unit, key):
    return [shlex.split(line.removeprefix(key)) for line in unit.splitlines() if line.startswith(key)]


match sys.argv[1:]:
    case ["systemctl", "--user", "enable", "--now", file]:
        unit = Path(file).read_text()
        ((program, *arguments),) = values(unit, "ExecStart=")
        start([program[1:], *arguments], dict(pair.split("=", 1) for (pair,) in values(unit, "Environment=")))
    case ["launchctl", "bootstrap", _, file]:
        agent = plistlib.loads(Path(file).read_bytes())
        start(agent["ProgramArguments"], agent["EnvironmentVariables"])
    case ["systemctl", "--user", "stop", _]:
        if running := pid():
            psutil.Process(running).terminate()
        while pid():
            os.sched_yield()
    case ["launchctl", "bootout", _]:
        psutil.Process(pid() or sys.exit(3)).terminate()
    case ["systemctl", "--user", "show", "--property=MainPID", *_]:
        print(pid())
    case ["launchctl", "print", target] if target.count("/") == 2:
        print(f"{target} = {{\n\tstate = running\n\tpid = {pid() or sys.exit(113)}\n}}")
    case ["loginctl", *_]:
        print("no")
