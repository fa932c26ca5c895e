"""Finds projects and sessions by what they sound like, and puts the call through to them."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from gateway.agents.sessions import Session, last_reply
from gateway.call import reports
from gateway.call.output import SpeechOutput
from gateway.call.reply import Segment
from gateway.call.services import CallServices
from gateway.chats.chat import Chat
from gateway.chats.store import Origin
from gateway.floor.events import Event, LookedUp, Offered, YesOrNoAsked
from gateway.language.en.grammar import Command, Intent
from gateway.language.en.syntax import words
from gateway.stt.vocabulary import sounds_like
from gateway.tts.text import say_name

# How alike a name must sound to be offered, and to be taken without asking if no other comes near.
_PERHAPS, _SURE, _CLEAR_LEAD = 0.7, 0.85, 0.05
_OFFERS = 2
_LATEST = ("last", "latest", "most recent")


class ChatSwitcher:
    def __init__(
        self,
        office: CallServices,
        mouth: SpeechOutput,
        tell: Callable[[Event], None],
        move: Callable[[Chat], None],
        ask_agent: Callable[[str], None],
    ) -> None:
        self._office, self._mouth, self._tell, self._move = office, mouth, tell, move
        self._ask_agent = ask_agent
        self.projects: list[str] = []
        # The session that fits some words, from when they were looked up until they are obeyed.
        self._found: dict[str, Session] = {}
        self._answers: tuple[Callable[[], None], Callable[[], None]] | None = None
        self._question, self._phrases = "", list[Segment]()

    async def look_around(self) -> None:
        def look() -> list[str]:
            names = list(self._office.chats.projects.by_name())
            # Their sounds are remembered, so that the floor's question costs no frame.
            sounds_like("project", names)
            return names

        self.projects = await asyncio.to_thread(look)

    def ask(self, question: str, yes: Callable[[], None], no: Callable[[], None] | None = None) -> None:
        self._answers = yes, no or (lambda: self._say("All right."))
        self._question = question
        self.ask_again()

    def ask_again(self) -> None:
        self._phrases = self._mouth.say(self._question, lambda: self._tell(YesOrNoAsked()))

    @property
    def asking(self) -> bool:
        """Whether the last thing said is a question that is still open."""
        return bool(self._answers) and self._mouth.latest in self._phrases

    def answer(self, yes: bool) -> None:
        answers, self._answers = self._answers, None
        if answers:
            answers[not yes]()

    def drop_question(self) -> None:
        self._answers = None
        self._say("All right.")

    async def look_up(self, order: Intent) -> None:
        """Tells the floor whether there is such a project or session, even after a fault, since it waits."""
        found = False
        try:
            if order.command is Command.SWITCH:
                found = bool(self._candidates(order.about))
            elif session := await self._session(order.about):
                found, self._found[order.about] = True, session
        finally:
            self._tell(LookedUp(order, found))

    def switch(self, spoken: str, said: str) -> None:
        found = self._candidates(spoken)
        (best, likeness), runner_up = found[0] if found else ("", 0), found[1][1] if found[1:] else 0
        if likeness >= _SURE and likeness - runner_up >= _CLEAR_LEAD:
            self._open(best)
        else:
            self._offer([(say_name(name), partial(self._open, name)) for name, _ in found[:_OFFERS]], said)

    async def say_running(self) -> None:
        sessions = self._office.sessions
        recent = await asyncio.to_thread(sessions.recent) if sessions else []
        self._say(reports.running(list(self._office.chats.opened()), recent))

    async def say_last_reply(self, spoken: str) -> None:
        session = self._found.pop(spoken)
        self._say(reports.gist(session, await asyncio.to_thread(last_reply, session)))

    def resume(self, spoken: str, said: str) -> None:
        """Programs have sessions too: "reopen the database session" may be a task, whatever title it fits."""
        session = self._found.pop(spoken)

        def move() -> None:
            self._move(self._office.chats.resume(session))

        _, likeness = sounds_like(spoken, [session.folder.name])[0]
        if "about" in words(said) or spoken in _LATEST or likeness >= _SURE:
            move()
        else:
            self._offer([(f"the session {reports.titled(session.title)}", move)], said)

    async def catch_up(self, asked: bool) -> None:
        """Unless the caller has `asked`, it is only offered."""
        chat = self._mouth.chat
        newer = await self._office.chats.moved_on(chat, self._office.sessions)

        def fork_again() -> None:
            assert newer
            chat.reset(Origin.of(newer))
            self._say("Caught up with the terminal.")

        if newer and asked:
            fork_again()
        elif newer and chat is self._mouth.chat:
            offer = "Shall I catch up with it, and forget what we said here?"
            self.ask(f"This session has moved on in the terminal. {offer}", fork_again)
        elif asked:
            self._say("There is nothing to catch up with.")

    def _candidates(self, spoken: str) -> list[tuple[str, float]]:
        ranked = sounds_like(spoken.removeprefix("the "), self.projects)
        return [(name, likeness) for name, likeness in ranked if likeness >= _PERHAPS]

    def _offer(self, places: Sequence[tuple[str, Callable[[], None]]], said: str) -> None:
        """Each has a name and a way there. Unless one is taken, what was `said` is for the agent."""
        if places:
            (name, go), *others = places
            self.ask(f"Did you mean {name}?", go, lambda: self._offer(others, said))
            self._tell(Offered(said))
        else:
            self._ask_agent(said)

    def _open(self, name: str) -> None:
        if chat := self._office.chats.for_project(name):
            self._move(chat)
        else:
            self._say("That project's folder is gone.")

    async def _session(self, spoken: str) -> Session | None:
        found: list[Session] = []
        if (sessions := self._office.sessions) and spoken in _LATEST:
            found = await asyncio.to_thread(sessions.recent, "", 1)
        elif sessions:
            found = await asyncio.to_thread(sessions.best_match, spoken)
        return next(iter(found), None)

    def _say(self, text: str) -> None:
        self._mouth.say(text)
