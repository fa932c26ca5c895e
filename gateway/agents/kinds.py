"""The kinds of agent, and which one a new chat gets."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from gateway.agents.agent import Agent, AgentKind
from gateway.agents.pi import Pi, PiSetup
from gateway.errors import SpokenError, StartError


@dataclass(frozen=True)
class ClaudeSetup:
    pass


@dataclass(frozen=True)
class Agents:
    pi_setup: PiSetup
    claude_setup: ClaudeSetup = ClaudeSetup()

    def new(
        self, kind: str, project: Path, session_dir: Path, session_id: str, fork_of: Path | None = None
    ) -> Agent:
        """`session_id` is a UUID. A session that does not exist yet starts as a copy of `fork_of`."""
        return Pi(self.pi_setup, project, session_dir, session_id, fork_of)

    async def default_kind(self) -> AgentKind | None:
        """The first agent that has a model. Raises StartError if pi cannot start."""
        try:
            return "pi" if await self._has_model("pi") else None
        except SpokenError as error:
            cause = " ".join(error.detail.split())
            raise StartError(
                f"pi could not start. Check PI_BIN, PI_PROVIDER and PI_MODEL. {cause}"
            ) from error

    async def _has_model(self, kind: AgentKind) -> bool:
        with tempfile.TemporaryDirectory() as scratch:
            probe = self.new(kind, Path(scratch), Path(scratch), "probe")
            try:
                return await probe.start()
            finally:
                await probe.close()
