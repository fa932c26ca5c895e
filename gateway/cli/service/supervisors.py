"""The programs that keep the service running: systemd, with a user unit, and launchd, with an agent."""

import os
import plistlib
import re
import shlex
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from platformdirs import user_config_path

from gateway.base.errors import StartError

_RESTART_AFTER_S = 5

_UNIT = "orderwire.service"
_SYSTEMCTL = ("systemctl", "--user")
# How long running work has to end, before the kill.
_SYSTEMD_STOP_S = 300

_LABEL = "local.orderwire"
# How long running work has to end, before the kill. launchd cuts any longer time down to this.
_LAUNCHD_STOP_S = 60
# What launchd gives each agent of its own accord.
_LAUNCHD_VARIABLES = ("HOME", "USER", "LOGNAME", "SHELL", "TMPDIR")


class Supervisor(Protocol):
    file: Path
    # The command that shows the service's log.
    log: str

    def check_present(self) -> None:
        """Raises StartError if this user has no supervisor to talk to."""

    def definition(self, command: Sequence[str], variables: Mapping[str, str]) -> bytes: ...

    def start(self) -> None:
        """Starts the service now, and at each login."""

    def stop(self) -> None:
        """Stops and disables the service. Returns once the gateway has ended."""

    def pid(self) -> int | None: ...

    def run_inside(self, command: Sequence[str], variables: Mapping[str, str]) -> int:
        """Runs a command with the environment that the service gets, and gives its exit status."""

    def caveat(self) -> str | None:
        """A warning of the times when the service will not be running."""


def _try_run(*command: str) -> str | None:
    """The command's output, or None if it failed."""
    try:
        return _run(*command)
    except StartError:
        return None


def _run(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise StartError(f"Could not run {command[0]}: {error.strerror}.") from error
    if done.returncode:
        raise StartError(f"`{' '.join(command)}` failed: {' '.join(done.stderr.split())}")
    return done.stdout.strip()


class Systemd:
    log = f"journalctl --user --unit {_UNIT}"

    def __init__(self) -> None:
        self.file = user_config_path("systemd") / "user" / _UNIT

    def check_present(self) -> None:
        if _try_run(*_SYSTEMCTL, "show", "--property=Version") is None:
            raise StartError(
                "systemd's user manager cannot be reached. Log in as this user, not through su or sudo. "
                "Without systemd, have your own supervisor run `orderwire serve`."
            )

    def definition(self, command: Sequence[str], variables: Mapping[str, str]) -> bytes:
        lines = [
            "# Written by `orderwire service install`. For changes, use `systemctl --user edit orderwire`.",
            "[Unit]",
            "Description=Orderwire, a phone line to a coding agent",
            "# An address or a disk that comes up late must not make systemd give up.",
            "StartLimitIntervalSec=0",
            "",
            "[Service]",
            "Type=exec",
            # The colon turns off the expansion of $NAME (systemd.service(5), "Command lines").
            f"ExecStart={' '.join(map(_quoted, [f':{command[0]}', *command[1:]]))}",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()),
            "Restart=on-failure",
            f"RestartSec={_RESTART_AFTER_S}",
            "# Only the gateway is told to stop, so that its agents can finish their work.",
            "KillMode=mixed",
            f"TimeoutStopSec={_SYSTEMD_STOP_S}",
            "OOMPolicy=continue",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return os.fsencode("\n".join([*lines, ""]))

    def start(self) -> None:
        # By its path, since the manager's XDG_CONFIG_HOME need not be this shell's.
        _run(*_SYSTEMCTL, "enable", "--now", str(self.file))

    def stop(self) -> None:
        if _run(*_SYSTEMCTL, "show", "--property=LoadState", "--value", _UNIT) != "not-found":
            _run(*_SYSTEMCTL, "stop", _UNIT)
            _run(*_SYSTEMCTL, "disable", _UNIT)

    def pid(self) -> int | None:
        return int(_try_run(*_SYSTEMCTL, "show", "--property=MainPID", "--value", _UNIT) or 0) or None

    def run_inside(self, command: Sequence[str], variables: Mapping[str, str]) -> int:
        """Copies the process's environment, since systemd-run needs a session bus and ignores drop-ins."""
        try:
            entries = Path(f"/proc/{self.pid()}/environ").read_bytes().split(b"\0")
        except OSError as error:
            raise StartError(f"The service has stopped again. See `{self.log}`.") from error
        environment = dict(entry.partition(b"=")[::2] for entry in entries if entry)
        return subprocess.run(command, env=environment, cwd=Path.home(), stdin=subprocess.DEVNULL).returncode

    def caveat(self) -> str | None:
        if _try_run("loginctl", "show-user", str(os.getuid()), "--property=Linger", "--value") == "yes":
            return None
        return (
            "Lingering is off, so the service stops when you log out and does not start at boot. "
            "Run `loginctl enable-linger`."
        )


def _quoted(word: str) -> str:
    """As in "Quoting" of systemd.syntax(7), with % doubled so that it is not a specifier."""
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda found: f"\\x{ord(found[0]):02x}", word)
    return f'"{escaped.replace("%", "%%")}"'


class Launchd:
    def __init__(self) -> None:
        self.file = Path.home() / "Library/LaunchAgents" / f"{_LABEL}.plist"
        self._log_file = Path.home() / "Library/Logs/orderwire.log"
        self.log = f"tail {shlex.quote(str(self._log_file))}"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{_LABEL}"

    def check_present(self) -> None:
        if _try_run("launchctl", "print", self._domain) is None:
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
                "ThrottleInterval": _RESTART_AFTER_S,
                "ExitTimeOut": _LAUNCHD_STOP_S,
                # Any other type has its CPU time and its timers throttled, which audio cannot bear.
                "ProcessType": "Interactive",
                "StandardOutPath": str(self._log_file),
                "StandardErrorPath": str(self._log_file),
            }
        )

    def start(self) -> None:
        self._log_file.parent.mkdir(parents=True, exist_ok=True)
        self._log_file.touch(mode=0o600)
        _run("launchctl", "enable", self._target)
        _run("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        """bootout may return while the job is still ending, and until then it cannot be loaded again."""
        _try_run("launchctl", "bootout", self._target)
        give_up_at = time.monotonic() + _LAUNCHD_STOP_S + 5
        while _try_run("launchctl", "print", self._target) is not None:
            if time.monotonic() > give_up_at:
                raise StartError(f"The service did not stop. Try `launchctl bootout {self._target}`.")
            time.sleep(0.2)

    def pid(self) -> int | None:
        found = re.search(r"(?m)^\s*pid = (\d+)$", _try_run("launchctl", "print", self._target) or "")
        return int(found[1]) if found else None

    def run_inside(self, command: Sequence[str], variables: Mapping[str, str]) -> int:
        given = {name: os.environ[name] for name in _LAUNCHD_VARIABLES if name in os.environ}
        environment = given | dict(variables)
        return subprocess.run(command, env=environment, cwd=Path.home(), stdin=subprocess.DEVNULL).returncode

    def caveat(self) -> str | None:
        return "A launchd agent runs while you are logged in, so after a restart it waits for your login."
