"""An agent that writes a scenario's replies."""

import asyncio
import re
from collections.abc import Callable

from gateway.agents.agent import AgentEvent, MessageEnded, Proposal, Request, Text, ToolUsed
from gateway.replay.scenario import AgentSetup, Reply
from gateway.replay.stand_in import StandIn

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
