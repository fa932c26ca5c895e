"""Calling back: rings the owner once, when a chat's work ends or waits for a decision."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from gateway.chats.chat import Chat
from gateway.chats.chats import Chats
from gateway.language.errors import SpokenError

_EXPIRES_S = 4 * 3600
_LOOK_EVERY_S = 1


def request_call_back(chat: Chat) -> None:
    chat.update(ring_until=time.time() + _EXPIRES_S)
    for turn in chat.queue:
        turn.owe()
        chat.save(turn)


async def call_back(chats: Chats, ring: Callable[[Chat], Awaitable[None]]) -> None:
    """Runs until it is cancelled."""
    for row in chats.store.chats():
        if row.ring_until:
            chats.get(row.id)
    while True:
        await asyncio.sleep(_LOOK_EVERY_S)
        for chat in chats.opened():
            done, wanted_until = not chat.queue, chat.row.ring_until
            # A decision that is made on the line does not use the request up.
            if not wanted_until or not (done or (chat.consent.pending and not chat.calls)):
                continue
            try:
                # Stored first, so that no restart can ring a second time.
                chat.update(ring_until=0)
                if not chat.calls and time.time() < wanted_until:
                    await ring(chat)
            except Exception as error:
                cause = SpokenError.of(error)
                chat.keep_news(SpokenError(f"I could not call you back. {cause.sentence}", cause.detail))
