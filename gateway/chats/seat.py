"""Which agent answers a chat. A reset, or a login to another kind of agent, puts a new one in its place."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from gateway.agents.agent import Agent
from gateway.chats.store import ChatRow

MODEL_ALIASES = ("small", "medium", "large")


@dataclass(frozen=True)
class Agency:
    new: Callable[[ChatRow], Agent]
    # Tried in turn when a project's chat finds that its own agent has no model.
    kinds: tuple[str, ...] = ()
    aliases: Mapping[str, str | None] = field(default_factory=dict)
    # Removes what the agents have stored for a chat.
    forget: Callable[[ChatRow], None] = lambda _: None

    def model(self, name: str | None) -> str | None:
        """An alias that the user has not mapped means the default model."""
        return self.aliases.get(name.lower()) if name and name.lower() in MODEL_ALIASES else name


class Seat:
    def __init__(self, agency: Agency, row: ChatRow) -> None:
        self.agent = agency.new(row)
        self._agency, self._row = agency, row
        self._changing = asyncio.Lock()

    async def fill(self, row: ChatRow | None) -> str | None:
        """Starts the agent of `row`, or else the present one. Gives its kind, or None if it has no model."""
        async with self._changing:
            if row and row.session_id != self._row.session_id:
                await self.agent.close()
                self.agent, self._row = self._agency.new(row), row
            if await self.agent.start():
                return self._row.agent
            for kind in () if self._row.origin else self._agency.kinds:
                other = replace(self._row, agent=kind)
                if kind != self._row.agent and await (agent := self._agency.new(other)).start():
                    self.agent, self._row = agent, other
                    return kind
            return None
