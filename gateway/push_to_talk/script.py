"""From a turn's reply to the phrases of its reading."""

from gateway.agents.agent import MessageEnded, Text
from gateway.chats.chat import Chat
from gateway.chats.events import Changed, ChatEvent
from gateway.chats.store import State, Turn
from gateway.push_to_talk.rendered_reply import RenderedReply
from gateway.tts.text import NOTHING_TO_READ, Phrase, TextNormalizer


async def follow(chat: Chat, turn: Turn, reading: RenderedReply) -> None:
    """Gives the reading each phrase as the agent writes it, until the turn ends."""
    ear = TextNormalizer()

    def take(each: Turn, event: ChatEvent) -> None:
        if each is not turn or reading.written.is_set():
            return
        match event:
            case Text(delta):
                reading.add(ear.feed(delta))
            case MessageEnded():
                reading.add(ear.flush())
            case Changed() if not turn.state.open:
                finish(reading, turn, ear.flush())

    with chat.listening(take):
        reading.add(ear.feed_messages(turn.messages()))
        take(turn, Changed())
        await reading.written.wait()


def phrases_of(turn: Turn) -> list[Phrase]:
    """Of an ended turn."""
    return TextNormalizer().feed_messages([*turn.messages(), ""])


def finish(reading: RenderedReply, turn: Turn, last: list[Phrase]) -> None:
    reading.add(last)
    if not reading.chunks:
        stopped = turn.state in (State.CANCELLED, State.UNFINISHED)
        reading.add([Phrase("That was stopped." if stopped else NOTHING_TO_READ, len(turn.reply))])
    reading.end()
