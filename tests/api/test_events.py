import asyncio
import contextlib
import json
from types import SimpleNamespace

from gateway.agents.agent import Text
from gateway.api.events import stream
from gateway.chats.events import AgentOutput, EventBus
from gateway.chats.turn import Turn


async def test_events_that_have_piled_up_go_out_together_and_in_order():
    chat = SimpleNamespace(id="chat", bus=EventBus(), queue=[], calls=0)
    words = [f"word {number} " for number in range(300)]
    async with contextlib.aclosing(stream(chat, asyncio.Event())) as chunks:
        await anext(chunks)
        for word in words:
            chat.bus.publish(AgentOutput("chat", Turn("chat", "Go on"), Text(word)))
        events = (await anext(chunks)).removesuffix("\n\n").split("\n\n")
    assert [json.loads(event.removeprefix("data: "))["delta"] for event in events] == words
