"""The kinds of agent, and which one a new chat gets."""

import contextlib
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from gateway.agents.agent import Agent, AgentKind
from gateway.agents.claude.agent import Claude
from gateway.agents.claude.install import claude_program, signed_in
from gateway.agents.claude.session import ClaudeSession, delete_sessions, move_sessions_here
from gateway.agents.pi.agent import Pi, PiSetup
from gateway.base.errors import StartError
from gateway.language.errors import SpokenError


@dataclass(frozen=True)
class AgentRegistry:
    # Claude Code needs it too: pi runs its tools.
    pi_setup: PiSetup

    def new(
        self, kind: str, project: Path, session_dir: Path, session_id: str, fork_of: Path | None = None
    ) -> Agent:
        """`session_id` is a UUID. A session that does not exist yet starts as a copy of `fork_of`."""
        if kind == "claude":
            return Claude(self.pi_setup, ClaudeSession(project, session_dir, session_id, fork_of))
        return Pi(self.pi_setup, project, session_dir, session_id, fork_of)

    def keep(self, session_dirs: Path) -> None:
        """Moves every chat's sessions out of reach of Claude Code's cleaning. It blocks."""
        for session_dir in session_dirs.glob("*/"):
            # It is tried again, and a failure is told, when the chat is next used.
            with contextlib.suppress(OSError):
                move_sessions_here(session_dir)

    def forget(self, session_dir: Path) -> None:
        """Deletes every session that the agents of this folder have had. It blocks."""
        with contextlib.suppress(OSError):
            delete_sessions(session_dir)
        shutil.rmtree(session_dir, ignore_errors=True)

    async def default_kind(self) -> AgentKind | None:
        """The first agent that has a model. Raises StartError if pi cannot start."""
        if await self._pi_has_model():
            return "pi"
        with contextlib.suppress(OSError):
            if (program := claude_program()) and await signed_in(program):
                return "claude"
        return None

    async def _pi_has_model(self) -> bool:
        with tempfile.TemporaryDirectory() as scratch:
            probe = Pi(self.pi_setup, Path(scratch), Path(scratch), "probe")
            try:
                return await probe.start()
            except SpokenError as error:
                cause = " ".join(error.detail.split())
                raise StartError(
                    f"pi could not start. Check PI_BIN, PI_PROVIDER and PI_MODEL. {cause}"
                ) from error
            finally:
                await probe.close()
