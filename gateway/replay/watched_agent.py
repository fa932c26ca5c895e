"""Notes in an Outcome what any agent is asked, what it knows by then, and its side effects."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Literal

from gateway.agents.agent import Agent, AgentEvent, Proposal, Request, Text
from gateway.replay.clock import now_ms
from gateway.replay.outcome import AgentRequest, Outcome, SideEffect
from gateway.replay.stand_in import StandIn


class Committed(asyncio.Event):
    """Stands in for `Request.firm`. An agent waits for that just before a side effect, and only then."""

    def __init__(self, wait: Callable[[], Awaitable[object]]) -> None:
        super().__init__()
        self._wait = wait

    async def wait(self) -> Literal[True]:
        await self._wait()
        return True


@dataclass
class _Exchange:
    words: str
    reply: str = ""
    heard: str | None = None


class WatchedAgent(StandIn):
    def __init__(self, agent: Agent, outcome: Outcome) -> None:
        self._agent, self._outcome = agent, outcome
        self._context: dict[int, _Exchange] = {}

    async def start(self) -> bool:
        return await self._agent.start()

    async def ask(self, request: Request, emit: Callable[[AgentEvent], None]) -> None:
        self._context = {turn: kept for turn, kept in self._context.items() if turn <= request.after_turn}
        for turn, earlier in self._context.items():
            earlier.heard = request.heard.get(turn, earlier.heard)
        context = [
            (each.words, each.reply if each.heard is None else each.heard) for each in self._context.values()
        ]
        self._outcome.requests.append(
            AgentRequest(round(now_ms()), request.turn, request.text, not request.committed.is_set(), context)
        )
        exchange = self._context[request.turn] = _Exchange(request.text)

        def take(event: AgentEvent) -> None:
            exchange.reply += event.delta if isinstance(event, Text) else "\n"
            emit(event)

        async def side_effect() -> None:
            await request.committed.wait()
            self._outcome.side_effects.append(SideEffect(round(now_ms()), request.text))

        async def approve(proposal: Proposal) -> bool:
            assert request.approve
            if approved := await request.approve(proposal):
                self._outcome.approvals_ms.append(round(now_ms()))
            return approved

        watched = replace(
            request, committed=Committed(side_effect), approve=approve if request.approve else None
        )
        await self._agent.ask(watched, take)

    async def steer(self, text: str) -> bool:
        return await self._agent.steer(text)

    async def close(self) -> None:
        await self._agent.close()
