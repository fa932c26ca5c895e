"""The kinds of agent. To add one, name its folder in `KINDS`.

In that folder, `agent.backend(setup)` gives a `Backend`, and `session.FORMAT` is a `SessionFormat`. Listing
sessions imports only this module and each `session`, so those import nothing that is slow.
"""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from gateway.agents.agent import Agent, Backend, SessionSpec
from gateway.agents.session_files import SessionFormat
from gateway.language.en import agents as sentences
from gateway.language.errors import SpokenError

if TYPE_CHECKING:
    from gateway.agents.pi.setup import PiSetup
    from gateway.base.settings import Settings

# In the order in which they are tried.
KINDS = ("pi", "claude")
DEFAULT_KIND = KINDS[0]
FORMATS: dict[str, SessionFormat] = {
    kind: import_module(f"gateway.agents.{kind}.session").FORMAT for kind in KINDS
}


class AgentRegistry:
    """Makes each chat's agent. Its sessions are stored in `folder`, below the chat's id."""

    def __init__(self, backends: Iterable[Backend], folder: Path) -> None:
        self._backends = {backend.name: backend for backend in backends}
        self._folder = folder
        # The kinds to try, in order, when a chat's own has no model.
        self.installed = tuple(name for name, backend in self._backends.items() if backend.installed)

    @classmethod
    def of(cls, new: Callable[[SessionSpec], Agent]) -> "AgentRegistry":
        """For replay and tests. It has only the default kind, and nothing can be stored in its folder."""
        return cls([Backend(DEFAULT_KIND, new)], Path(os.devnull))

    def new(
        self, kind: str, project: Path, chat_id: str, session_id: str, fork_of: Path | None = None
    ) -> Agent:
        """Starts no process. An unknown kind gives an agent that fails each turn, so the chat still opens."""
        if kind not in self._backends:
            return _UnknownAgent(f"The chat's agent is {kind}. Orderwire has {', '.join(self._backends)}.")
        return self._backends[kind].new(SessionSpec(project, self._folder / chat_id, session_id, fork_of))

    def keep(self) -> None:
        """Moves every chat's sessions to where no agent's own clean-up deletes them. It blocks."""
        for folder in self._folder.glob("*/"):
            for backend in self._backends.values():
                # It is tried again when the chat is next used, and a failure is reported then.
                with contextlib.suppress(OSError):
                    backend.keep(folder)

    def forget(self, chat_id: str) -> None:
        """Deletes every session that the chat has had. It blocks."""
        for backend in self._backends.values():
            with contextlib.suppress(OSError):
                backend.forget(self._folder / chat_id)
        shutil.rmtree(self._folder / chat_id, ignore_errors=True)

    async def default_kind(self) -> str | None:
        """The first kind that has a model. Raises StartError if one that is needed cannot start."""
        for name, backend in self._backends.items():
            if not backend.has_model or await backend.has_model():
                return name
        return None


def load_agents(settings: "Settings", folder: Path | None = None) -> AgentRegistry:
    """Installs what is missing. The sessions go in the state folder, unless another `folder` is given."""
    from gateway.agents.pi.setup import pi_setup

    return AgentRegistry(backends(pi_setup(settings)), folder or settings.voice_state_dir / "sessions")


def backends(setup: "PiSetup") -> list[Backend]:
    """Every kind gets pi's setup, since a pi process runs its tools."""
    return [import_module(f"gateway.agents.{kind}.agent").backend(setup) for kind in KINDS]


def agent_homes() -> list[Path]:
    """The folders in which the agents keep their settings and logins."""
    return [each.home() for each in FORMATS.values()]


@dataclass
class _UnknownAgent(Agent):
    detail: str

    async def _fail(self, *_: object, **__: object) -> NoReturn:
        raise SpokenError(sentences.UNKNOWN_AGENT, self.detail)

    start = ask = models = _fail
