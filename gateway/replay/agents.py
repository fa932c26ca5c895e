"""The agents of a replayed call: one that follows a script, and one that watches any other."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Literal

from gateway.agents.agent import Agent, AgentEvent, MessageEnded, Proposal, Request, Text, ToolUsed
from gateway.replay.clock import now_ms
from gateway.replay.outcome import AgentRequest, Outcome, SideEffect
from gateway.replay.scenario import AgentSetup, Reply


class StandIn(Agent):
    """The base of every agent in a replay."""

    can_roll_back = True

    async def steer(self, text: str) -> bool:
        """A call steers only a running turn. One that follows a script takes the words, and goes on."""
        return True


_UNSCRIPTED = Reply(say="That is all I know.")


class ScriptedAgent(StandIn):
    def __init__(self, setup: AgentSetup) -> None:
        self._setup = setup
        self._turns: list[int] = []

    async def start(self) -> bool:
        return True

    async def ask(self, request: Request, emit: Callable[[AgentEvent], None]) -> None:
        # A withdrawn draft does not use up its reply.
        earlier = [turn for turn in self._turns if turn <= request.after_turn]
        self._turns = [*earlier, request.turn]
        reply = next(iter(self._setup.replies[len(earlier) :]), _UNSCRIPTED)
        await asyncio.sleep(self._setup.delay_s if reply.delay_s is None else reply.delay_s)
        if reply.side_effect:
            emit(ToolUsed("write_file"))
            await request.committed.wait()
        if reply.run and request.approve:
            emit(ToolUsed("bash", reply.run))
            await request.committed.wait()
            await request.approve(Proposal("command", command=reply.run))
        # As with real tokenizers, a word brings the space before it.
        for word in re.findall(r"\s*\S+", reply.say):
            emit(Text(word))
            await asyncio.sleep(1 / self._setup.words_per_s)
        emit(MessageEnded())


class Committed(asyncio.Event):
    """Stands in for `Request.committed`. An agent waits for that just before a side effect, and only then."""

    def __init__(self, wait: Callable[[], Awaitable[object]]) -> None:
        super().__init__()
        self._wait = wait

    async def wait(self) -> Literal[True]:
        await self._wait()
        return True


@dataclass
class _PastTurn:
    words: str
    reply: str = ""
    heard: str | None = None


class WatchedAgent(StandIn):
    """Notes in an Outcome what an agent is asked, what it knows by then, and its side effects."""

    def __init__(self, agent: Agent, outcome: Outcome) -> None:
        self._agent, self._outcome = agent, outcome
        self._context: dict[int, _PastTurn] = {}

    async def start(self) -> bool:
        return await self._agent.start()

    async def ask(self, request: Request, emit: Callable[[AgentEvent], None]) -> None:
        self._context = {turn: kept for turn, kept in self._context.items() if turn <= request.after_turn}
        for turn, earlier in self._context.items():
            earlier.heard = request.heard.get(turn, earlier.heard)
        known = self._context.values()
        context = [(each.words, each.reply if each.heard is None else each.heard) for each in known]
        at_ms, draft = round(now_ms()), not request.committed.is_set()
        self._outcome.requests.append(AgentRequest(at_ms, request.turn, request.text, draft, context))
        remembered = self._context[request.turn] = _PastTurn(request.text)

        def on_output(event: AgentEvent) -> None:
            remembered.reply += event.delta if isinstance(event, Text) else "\n"
            emit(event)

        async def side_effect() -> None:
            await request.committed.wait()
            self._outcome.side_effects.append(SideEffect(round(now_ms()), request.text))

        async def approve(proposal: Proposal) -> bool:
            assert request.approve
            if approved := await request.approve(proposal):
                self._outcome.approvals_ms.append(round(now_ms()))
            return approved

        watched_approve = approve if request.approve else None
        watched = replace(request, committed=Committed(side_effect), approve=watched_approve)
        await self._agent.ask(watched, on_output)

    async def steer(self, text: str) -> bool:
        return await self._agent.steer(text)

    async def close(self) -> None:
        await self._agent.close()
