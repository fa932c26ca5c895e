"""How pi is started: with our extensions and nothing else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gateway.agents import modes
from gateway.agents.agent import THINKING_LEVELS
from gateway.agents.pi.rpc import PiRpc, Record
from gateway.agents.watchdog import SLOW_S, STALL_S
from gateway.base.bundled import PI_EXTENSION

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
        # `--tools` is the fence: with `--no-builtin-tools` alone, a rollback brings the shell back.
        tools = ["--tools", ",".join(mode.tools)] if mode.tools else ["--no-tools"]
        command = [*self.command, *_FLAGS, *tools, "--system-prompt", mode.system_prompt, *flags]
        return await PiRpc.spawn(command, project, on_event, leashed=editing)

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
