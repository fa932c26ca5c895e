"""Finds projects and terminal sessions by what they sound like, tells of them, and moves the call to them."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from gateway.agents.sessions import Session, last_reply
from gateway.chats.store import Origin
from gateway.floor.events import LookedUp, Offered
from gateway.language.en import calls as sentences
from gateway.language.en import grammar
from gateway.language.intents import Intent, SpokenRequest
from gateway.language.matching import sounds_like
from gateway.tts.text import normalize, say_name

if TYPE_CHECKING:
    from gateway.call.call import Call

# How alike a name must sound to be offered, and to be taken without asking if no other comes near.
_PERHAPS, _SURE, _CLEAR_LEAD = 0.7, 0.85, 0.05
_OFFERS, _NAMED_SESSIONS, _GIST_WORDS = 2, 3, 80


class ChatSwitcher:
    def __init__(self, call: "Call") -> None:
        self._call, self._say = call, call.output.say
        self._chats, self._sessions = call.services.chats, call.services.sessions
        self._projects: list[str] = []
        # The session that fits some words, from when they were looked up until they are obeyed.
        self._found: dict[str, Session] = {}

    async def load_projects(self) -> None:
        def load() -> list[str]:
            names = list(self._chats.projects.by_name())
            # Their sounds are cached, so that a look-up costs no frame.
            sounds_like("project", names)
            return names

        self._projects = await asyncio.to_thread(load)

    async def look_up(self, intent: Intent) -> None:
        """Tells the floor whether there is such a project or session, even after a fault, since it waits."""
        found, sessions = False, self._sessions
        try:
            if intent.name == "switch":
                found = bool(self._candidates(intent.about))
            elif sessions and (fitting := await asyncio.to_thread(sessions.best_match, intent.about)):
                found, self._found[intent.about] = True, fitting[0]
        finally:
            self._call.tell_floor(LookedUp(intent, found))

    def switch(self, spoken: str, request: SpokenRequest) -> None:
        found = self._candidates(spoken)
        best, runner_up = [*(likeness for _, likeness in found), 0, 0][:2]
        if best >= _SURE and best - runner_up >= _CLEAR_LEAD:
            self._open(found[0][0])
        else:
            self._offer([(say_name(name), partial(self._open, name)) for name, _ in found[:_OFFERS]], request)

    def switch_back(self) -> None:
        previous = self._call.chats.previous
        if previous and not previous.deleted:
            self._call.move(previous)
        else:
            self._say(sentences.NO_OTHER_PROJECT)

    def resume(self, spoken: str, request: SpokenRequest) -> None:
        """Moves to a fork of the session, or offers to: "reopen the database session" may well be a task."""
        session = self._found.pop(spoken)

        def move() -> None:
            self._call.move(self._chats.resume(session))

        _, likeness = sounds_like(spoken, [session.folder.name])[0]
        if grammar.surely_means_a_session(request.said, spoken) or likeness >= _SURE:
            move()
        else:
            self._offer([(sentences.the_session(session.title), move)], request)

    def offer_to_catch_up(self) -> None:
        self._call.later(self.catch_up(asked=False))

    async def catch_up(self, asked: bool) -> None:
        """Forks the chat's terminal session again, if it has moved on. Unless `asked`, only offers to."""
        chat = self._call.chats.focus
        newer = await self._chats.moved_on(chat, self._sessions)

        def fork_again(session: Session) -> None:
            chat.reset(Origin.of(session))
            self._say(sentences.CAUGHT_UP)

        if newer and asked:
            fork_again(newer)
        elif newer and chat is self._call.chats.focus:
            self._call.yes_no.ask(sentences.SHALL_I_CATCH_UP, partial(fork_again, newer))
        elif asked:
            self._say(sentences.NOTHING_TO_CATCH_UP_WITH)

    async def say_projects(self) -> None:
        await self.load_projects()
        self._say(sentences.projects([say_name(name) for name in self._projects]))

    async def say_running(self) -> None:
        recent = await asyncio.to_thread(self._sessions.recent) if self._sessions else []
        said = []
        for chat in self._chats.opened():
            if chat.queue:
                sentence = sentences.CHAT_NEEDS_DECISION if chat.approvals.pending else sentences.CHAT_AT_WORK
                said.append(sentence.format(project=say_name(chat.name)))
        if running := [session for session in recent if session.running]:
            said.append(sentences.sessions_at_work(len(running)))
        elif not said:
            said.append(sentences.ONLY_IDLE_SESSIONS if recent else sentences.NOTHING_RUNNING)
        for session in (running or recent)[:_NAMED_SESSIONS]:
            ago_s = time.time() - session.modified_at
            said.append(sentences.listed_session(say_name(session.folder.name), session.title, ago_s))
        self._say(" ".join(said))

    async def say_last_reply(self, spoken: str) -> None:
        """Says the opening of a session's last reply, in whole phrases."""
        session = self._found.pop(spoken)
        reply = await asyncio.to_thread(last_reply, session)
        sentence, end, count = sentences.SESSION_SAID_NOTHING, 0, 0
        for phrase in normalize(reply):
            if count >= _GIST_WORDS:
                sentence = sentences.SESSION_SAID_MORE
                break
            sentence, end, count = sentences.SESSION_SAID, phrase.end, count + len(phrase.text.split())
        which = sentences.session_in(say_name(session.folder.name), session.title)
        self._say(sentence.format(session=which, reply=reply[:end]))

    def _candidates(self, spoken: str) -> list[tuple[str, float]]:
        ranked = sounds_like(spoken, self._projects)
        return [(name, likeness) for name, likeness in ranked if likeness >= _PERHAPS]

    def _offer(self, places: Sequence[tuple[str, Callable[[], None]]], request: SpokenRequest) -> None:
        """Offers each place by its name. If the caller takes none, their words were for the agent."""
        if not places:
            self._call.submitter.ask(request)
            return
        (name, go), *others = places
        question = sentences.DID_YOU_MEAN.format(place=name)
        self._call.yes_no.ask(question, go, partial(self._offer, others, request))
        self._call.tell_floor(Offered(request.said))

    def _open(self, name: str) -> None:
        if chat := self._chats.for_project(name):
            self._call.move(chat)
        else:
            self._say(sentences.PROJECT_FOLDER_GONE)
