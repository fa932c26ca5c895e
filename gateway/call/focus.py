"""Which chat a call is on."""

from gateway.chats.chat import Chat
from gateway.chats.turn import Turn


class CallChats:
    """The chats that a call has been on. The caller's words go to the one in focus, and only it is heard."""

    def __init__(self, first: Chat) -> None:
        # The one in focus is the last.
        self._chats = [first]

    @property
    def focus(self) -> Chat:
        return self._chats[-1]

    @property
    def previous(self) -> Chat | None:
        return self._chats[-2] if len(self._chats) > 1 else None

    def of(self, turn: Turn) -> Chat:
        return next(chat for chat in self._chats if chat.id == turn.chat_id)

    def turn_to(self, chat: Chat) -> None:
        self._chats = [*(other for other in self._chats if other is not chat), chat]
