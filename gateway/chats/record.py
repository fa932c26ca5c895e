"""What is written down about one chat. Each change is stored, then told to those who follow it."""

import logging
import time
import uuid
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gateway.agents.agent import AgentEvent, MessageEnded, Text, ToolUsed
from gateway.agents.reply_text import closing_fence
from gateway.chats.events import Audience, Changed, ChatEvent, News, Reset, Updated
from gateway.chats.settings import ChatSettings
from gateway.chats.store import ChatRow, Origin, Store, Turn
from gateway.language.errors import SpokenError

log = logging.getLogger(__name__)

_KEPT_TOOLS, _SUBJECT_CHARACTERS = 200, 300


class Record:
    def __init__(
        self, row: ChatRow, store: Store, listening: Audience[Turn, ChatEvent], watching: Audience[str, News]
    ) -> None:
        self.id, self.name, self.folder = row.id, row.name, Path(row.folder)
        self.row, self.store = row, store
        self.deleted = False
        self.settings = ChatSettings.stored(row.settings)
        self.listening, self.watching = Audience(listening), Audience(watching)

    def settings_for(self, turn: Turn) -> ChatSettings:
        return self.settings.changed(turn.overrides) if turn.overrides else self.settings

    def configure(self, changes: Mapping[str, Any]) -> None:
        """Raises ValidationError."""
        settings = self.settings.changed(changes)
        self.update(settings=settings.model_dump(exclude_defaults=True))
        self.settings = settings
        self.announce(Updated())

    def update(self, **fields: Any) -> None:
        if self.deleted:
            raise SpokenError("That chat was deleted.")
        self.row = self.store.save_chat(replace(self.row, **fields))

    def touch(self) -> None:
        self.update(last_active=time.time())

    def reset(self, origin: Origin | None = None) -> None:
        """Later turns get a new session: an empty one, or a new fork of `origin`."""
        kept = self.row.origin and replace(self.row.origin, path="")
        last = max((turn.id for turn in self.store.turns(self.id, 1)), default=0)
        self.update(session_id=str(uuid.uuid4()), context_from=last, origin=origin or kept)
        self.announce(Reset())

    def announce(self, news: News) -> None:
        self.watching.tell(self.id, news)

    def keep_news(self, error: SpokenError) -> None:
        """For a failure that no reply is there to carry."""
        log.warning(error.sentence)
        log.debug(error.detail)
        if error.sentence not in self.row.news:
            self._set_news(f"{self.row.news} {error.sentence}".strip())
            self.announce(Updated())

    def take_news(self) -> str:
        if news := self.row.news:
            self.news_told(news)
        return news

    def news_told(self, news: str) -> None:
        """What was kept since the telling began is still to be told."""
        self._set_news(self.row.news.removeprefix(news).strip())

    def save(self, turn: Turn) -> None:
        self._write(turn)
        self.listening.tell(turn, Changed())

    def say(self, turn: Turn, sentence: str) -> None:
        """Adds a sentence of the gateway's own to the reply, outside any code block that was left open."""
        if fence := closing_fence(turn.messages()[-1]):
            self.take(turn, Text(fence))
        for event in (MessageEnded(), Text(sentence), MessageEnded()):
            self.take(turn, event)

    def take(self, turn: Turn, event: AgentEvent) -> None:
        match event:
            case Text(delta):
                turn.reply += delta
                self.store.add_to_reply(turn, delta)
            case MessageEnded() if turn.reply:
                if not turn.reply.endswith("\n\n"):
                    self.take(turn, Text("\n\n"))
                if turn.message_ends[-1:] != [len(turn.reply)]:
                    turn.message_ends.append(len(turn.reply))
            case ToolUsed(name, subject):
                event = ToolUsed(name, subject[:_SUBJECT_CHARACTERS])
                turn.tools = [*turn.tools, event][-_KEPT_TOOLS:]
                self._write(turn)
        self.listening.tell(turn, event)

    def _set_news(self, news: str) -> None:
        self.row = replace(self.row, news=news)
        try:
            if not self.deleted:
                self.store.save_chat(self.row, hold=True)
        except SpokenError as error:
            log.error("A chat could not be saved: %s", error.detail)

    def _write(self, turn: Turn) -> None:
        try:
            if self.deleted:
                self.store.delete(turn)
            else:
                self.store.save(turn, hold=True)
        except SpokenError as error:
            log.error("Turn %d could not be saved: %s", turn.id, error.detail)
