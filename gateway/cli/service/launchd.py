"""A launchd agent."""

import os
import plistlib
import re
import shlex
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from gateway.base.errors import StartError
from gateway.cli.service.supervisor import RESTART_AFTER_S, ask, tell

_LABEL = "local.orderwire"
# How long running work has to end, before the kill. launchd cuts any longer time down to this.
_STOP_LIMIT_S = 60
# What launchd gives each agent of its own accord.
_GIVEN = ("HOME", "USER", "LOGNAME", "SHELL", "TMPDIR")


class Launchd:
    def __init__(self) -> None:
        self.file = Path.home() / "Library/LaunchAgents" / f"{_LABEL}.plist"
        self._log_file = Path.home() / "Library/Logs/orderwire.log"
        self.log = f"tail {shlex.quote(str(self._log_file))}"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{_LABEL}"

    def check_present(self) -> None:
        if ask("launchctl", "print", self._domain) is None:
            raise StartError("launchd has no session for you. Log in at the Mac's screen, then try again.")

    def definition(self, command: Sequence[str], variables: Mapping[str, str]) -> bytes:
        return plistlib.dumps(
            {
                "Label": _LABEL,
                "ProgramArguments": list(command),
                "EnvironmentVariables": dict(variables),
                "WorkingDirectory": str(Path.home()),
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ThrottleInterval": RESTART_AFTER_S,
                "ExitTimeOut": _STOP_LIMIT_S,
                # Any other type has its CPU time and its timers throttled, which audio cannot bear.
                "ProcessType": "Interactive",
                "StandardOutPath": str(self._log_file),
                "StandardErrorPath": str(self._log_file),
            }
        )

    def start(self) -> None:
        self._log_file.parent.mkdir(parents=True, exist_ok=True)
        self._log_file.touch(mode=0o600)
        tell("launchctl", "enable", self._target)
        tell("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        """bootout may return while the job is still ending, and until then it cannot be loaded again."""
        ask("launchctl", "bootout", self._target)
        give_up_at = time.monotonic() + _STOP_LIMIT_S + 5
        while ask("launchctl", "print", self._target) is not None:
            if time.monotonic() > give_up_at:
                raise StartError(f"The service did not stop. Try `launchctl bootout {self._target}`.")
            time.sleep(0.2)

    def pid(self) -> int | None:
        found = re.search(r"^\s*pid = (\d+)$", ask("launchctl", "print", self._target) or "", re.MULTILINE)
        return int(found[1]) if found else None

    def run_inside(self, command: Sequence[str], variables: Mapping[str, str]) -> int:
        given = {name: os.environ[name] for name in _GIVEN if name in os.environ}
        environment = given | dict(variables)
        return subprocess.run(command, env=environment, cwd=Path.home(), stdin=subprocess.DEVNULL).returncode

    def caveat(self) -> str | None:
        return "A launchd agent runs while you are logged in, so after a restart it waits for your login."
