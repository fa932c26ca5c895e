"""What the service needs of systemd or launchd."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from gateway.base.errors import StartError

RESTART_AFTER_S = 5


class Supervisor(Protocol):
    file: Path
    # The command that shows the service's log.
    log: str

    def check_present(self) -> None:
        """Raises StartError if this user has no supervisor to talk to."""

    def definition(self, command: Sequence[str], variables: Mapping[str, str]) -> bytes: ...

    def start(self) -> None:
        """Now, and at each login."""

    def stop(self) -> None:
        """Now and for good. Returns once the gateway has ended."""

    def pid(self) -> int | None: ...

    def run_inside(self, command: Sequence[str], variables: Mapping[str, str]) -> int:
        """Runs a command with the environment that the service gets, and gives its exit status."""

    def caveat(self) -> str | None:
        """When the service will not be running."""


def ask(*command: str) -> str | None:
    """Its output, or None if it failed."""
    try:
        return tell(*command)
    except StartError:
        return None


def tell(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise StartError(f"Could not run {command[0]}: {error.strerror}.") from error
    if done.returncode:
        raise StartError(f"`{' '.join(command)}` failed: {' '.join(done.stderr.split())}")
    return done.stdout.strip()
