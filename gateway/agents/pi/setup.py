"""How pi is started: with our extensions and nothing else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.agents import modes
from gateway.agents.agent import THINKING_LEVELS
from gateway.agents.pi.install import pi_command
from gateway.agents.pi.rpc import PiRpc, Record
from gateway.agents.turn import SLOW_S, STALL_S
from gateway.base.folders import PI_EXTENSION

if TYPE_CHECKING:
    from gateway.base.settings import Settings

COMMAND_TIMEOUT_S = 30
BASE_URL_FLAGS = ("--extension", str(PI_EXTENSION / "base-urls.ts"))

# The extension reads the project's AGENTS.md itself, since pi would follow a symlink to a secret.
_FLAGS = [
    *("--mode", "rpc", "--offline", "--no-approve", "--no-context-files"),
    *("--no-extensions", "--no-mcp", "--no-skills", "--no-prompt-templates", "--no-themes"),
    *("--extension", str(PI_EXTENSION / "index.ts")),
    *BASE_URL_FLAGS,
]


@dataclass(frozen=True)
class PiSetup:
    command: Sequence[str]
    provider: str | None = None
    model: str | None = None
    slow_s: float = SLOW_S
    stall_s: float = STALL_S

    async def spawn(
        self, project: Path, editing: bool, flags: Sequence[str], on_event: Callable[[Record], None]
    ) -> PiRpc:
        mode = modes.of(project, editing)
        # With `--no-builtin-tools` in place of `--tools`, a rollback would bring the shell back.
        tools = ["--tools", ",".join(mode.tools)] if mode.tools else ["--no-tools"]
        command = [*self.command, *_FLAGS, *tools, "--system-prompt", mode.system_prompt, *flags]
        return await PiRpc.spawn(command, project, on_event, has_shell=editing)

    def model_flags(self) -> list[str]:
        flags = ["--model", self.model] if self.model else []
        if self.provider:
            flags += ["--provider", self.provider] if self.model else ["--models", f"{self.provider}/**"]
        return [*flags, "--thinking", self.thinking]

    @property
    def thinking(self) -> str:
        """The level that `model` ends in, as in "sonnet:low"."""
        level = (self.model or "").rpartition(":")[2]
        return level if level in THINKING_LEVELS else "off"


def pi_setup(settings: "Settings") -> PiSetup:
    """Installs pi if it is missing."""
    return PiSetup(pi_command(settings.pi_bin), settings.pi_provider, settings.pi_model)
