"""A systemd user unit."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from platformdirs import user_config_path

from gateway.base.errors import StartError
from gateway.cli.service.supervisor import RESTART_AFTER_S, ask, tell

_UNIT = "orderwire.service"
_SYSTEMCTL = ("systemctl", "--user")
# How long running work has to end, before the kill.
_STOP_LIMIT_S = 300


class Systemd:
    log = f"journalctl --user --unit {_UNIT}"

    def __init__(self) -> None:
        self.file = user_config_path("systemd") / "user" / _UNIT

    def check_present(self) -> None:
        if ask(*_SYSTEMCTL, "show", "--property=Version") is None:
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
            f"RestartSec={RESTART_AFTER_S}",
            "# Only the gateway is told to stop, so that its agents can finish their work.",
            "KillMode=mixed",
            f"TimeoutStopSec={_STOP_LIMIT_S}",
            "OOMPolicy=continue",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return os.fsencode("\n".join([*lines, ""]))

    def start(self) -> None:
        # By its path, since the manager's XDG_CONFIG_HOME need not be this shell's.
        tell(*_SYSTEMCTL, "enable", "--now", str(self.file))

    def stop(self) -> None:
        if tell(*_SYSTEMCTL, "show", "--property=LoadState", "--value", _UNIT) != "not-found":
            tell(*_SYSTEMCTL, "stop", _UNIT)
            tell(*_SYSTEMCTL, "disable", _UNIT)

    def pid(self) -> int | None:
        return int(ask(*_SYSTEMCTL, "show", "--property=MainPID", "--value", _UNIT) or 0) or None

    def run_inside(self, command: Sequence[str], variables: Mapping[str, str]) -> int:
        """Read from the process, since systemd-run needs a session bus, and knows nothing of drop-ins."""
        try:
            entries = Path(f"/proc/{self.pid()}/environ").read_bytes().split(b"\0")
        except OSError as error:
            raise StartError(f"The service has stopped again. See `{self.log}`.") from error
        environment = dict(entry.partition(b"=")[::2] for entry in entries if entry)
        return subprocess.run(command, env=environment, cwd=Path.home(), stdin=subprocess.DEVNULL).returncode

    def caveat(self) -> str | None:
        if ask("loginctl", "show-user", str(os.getuid()), "--property=Linger", "--value") == "yes":
            return None
        return (
            "Lingering is off, so the service stops when you log out and does not start at boot. "
            "Run `loginctl enable-linger`."
        )


def _quoted(word: str) -> str:
    """As in "Quoting" of systemd.syntax(7), with % doubled so that it is no specifier."""
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda found: f"\\x{ord(found[0]):02x}", word)
    return f'"{escaped.replace("%", "%%")}"'
