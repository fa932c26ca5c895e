"""What the gateway says about itself, as text for the ear."""

import re
import time
from collections.abc import Sequence

from gateway.agents.progress import progress
from gateway.agents.sessions import Session
from gateway.chats.chat import Chat
from gateway.tts.text import normalize, say_name

HELP = (
    "Ask me anything about the project. You can also say: stop. Go on. Say that again. Slower, or faster. "
    "Status. Cancel that. Hold on. Take a note, and finish it with end note. What are my projects. "
    "Switch to, and a project's name. What's running. Sounds off. Start over. Or hang up."
)
_NAMED_PROJECTS, _NAMED_SESSIONS = 12, 3
_TITLE_WORDS, _GIST_WORDS = 12, 80


def doing(chat: Chat) -> str:
    turn = chat.running
    return progress(turn.tools[-1]) if turn and turn.tools else "I'm still thinking."


def status(chat: Chat) -> str:
    if not chat.queue:
        return f"We're on {say_name(chat.name)}, and nothing is running."
    first, *waiting = chat.queue
    now = "I'm waiting for your decision." if chat.consent.pending else doing(chat)
    more = f" {_count(len(waiting), 'more request')} in line." if waiting else ""
    return f"{now} You asked {_ago(first.created_at)}.{more}"


def projects(names: Sequence[str]) -> str:
    if not names:
        return "There are no projects."
    rest = len(names) - _NAMED_PROJECTS
    listed = ", ".join(map(say_name, names[:_NAMED_PROJECTS]))
    return f"You have {_count(len(names), 'project')}: {listed}{f', and {rest} more' if rest > 0 else ''}."


def running(chats: Sequence[Chat], sessions: Sequence[Session]) -> str:
    said = [
        f"My chat on {say_name(chat.name)} {'needs a decision' if chat.consent.pending else 'is at work'}."
        for chat in chats
        if chat.queue
    ]
    busy = [session for session in sessions if session.running]
    if busy:
        said.append(f"{_count(len(busy), 'session')} at work in a terminal.")
    elif not said:
        said.append(
            "Nothing is running. The latest sessions are these." if sessions else "Nothing is running."
        )
    for session in (busy or sessions)[:_NAMED_SESSIONS]:
        said.append(f"{which(session)}, {_ago(session.modified_at)}.")
    return " ".join(said)


def titled(title: str) -> str:
    return " ".join(re.findall(r"\w[\w'./-]*\w|\w", title)[:_TITLE_WORDS])


def which(session: Session) -> str:
    return f"In {say_name(session.folder.name)}: {titled(session.title)}"


def gist(session: Session, reply: str) -> str:
    """The opening of its last reply, in whole phrases."""
    said, words = "", 0
    for phrase in normalize(reply):
        if words >= _GIST_WORDS:
            return f"{which(session)}. It said:\n\n{said}\n\nThere is more. Resume it to ask about the rest."
        said, words = reply[: phrase.end], words + len(phrase.text.split())
    return f"{which(session)}. It said:\n\n{said}" if said else f"{which(session)}. It has said nothing yet."


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"


def _ago(moment: float) -> str:
    seconds = max(0, time.time() - moment)
    for unit, length_s in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= length_s:
            return f"{_count(int(seconds // length_s), unit)} ago"
    return "less than a minute ago"
