"""What the gateway says in a call, besides the agent's replies. Names arrive ready to be spoken."""

import re
from collections.abc import Sequence

# Beginning and ending
GREETING = "Orderwire here, on {project}."
LINE_TEST = "No model is set up, so this is a line test. I will repeat what I hear."
RECORDED = "This call is being recorded."
EDIT_MODE_IS_ON = "Edit mode is on. Answer each change with approve, or refuse."
GOODBYE = "Goodbye."
GOODBYE_WHILE_WORKING = "Goodbye. The work goes on."
SHALL_I_HANG_UP = "Shall I hang up?"
STILL_THERE = "I'll hang up in half a minute. Are you still there?"
STILL_THERE_BY_NAME = "I'll hang up in half a minute, unless you say {name}."
TAKEN_OVER = "Another call has taken over this chat."
CHAT_DELETED = "This chat has been deleted."
SHUTTING_DOWN = "Orderwire is shutting down."

# What earlier calls left unheard
AS_I_WAS_SAYING = "As I was saying."
WHILE_YOU_WERE_AWAY = "While you were away."
WHILE_YOU_WERE_AWAY_ON = "While you were away, on {project}."
OTHER_CHAT_ASKS = "The agent on {project} has a question for you. To hear it, say switch to {project}."
THIS_CALL_IS_ON = "This call is on {project}."

# Requests
NEXT_IN_LINE = "That's next in line."
PASSED_ON = "I've passed that on."
REFUSED_AND_PASSED_ON = "Left undone, and I've passed that on."
NOT_MADE_OUT = "I could not make that out, so please say it again."
NOT_CAUGHT = "I didn't catch that."
NOT_CAUGHT_SAY_AGAIN = "I didn't catch that. Please say it again."
WILL_CALL_BACK = "I'll call you when it's done."
NO_NUMBER_TO_RING = "I have no number to ring, but your next call will open with the result."
NOTHING_TO_CALL_ABOUT = "Nothing is running, so there is nothing to call you about."

# Approvals
DECIDED = {
    "approve": "Going ahead.",
    "approve_edits": "Going ahead. Further edits in this task need no asking, if git can undo them.",
    "refuse": "Left undone.",
}
HEAR_IT_OUT = "Please hear it out first."
# The approving word is spelt, since its echo could approve.
YES_IS_NOT_ENOUGH = (
    "A yes is not enough. Press 1, or say the word that is spelled: ay, pee, pee, are, oh, vee, ee."
)
EDIT_MODE_ALREADY = "Edit mode is on already."
EDIT_MODE_NOT_BY_VOICE = "Edit mode is turned on from the page or the command line, never by voice."

# Notes
GO_AHEAD = "Go ahead."
WAS_THAT_THE_END = "Was that end note, yes or no?"
STILL_NOTING = "I'm still taking your note."
NOTE_REMINDER = f"{STILL_NOTING} Say end note to finish."
NO_NOTE = "No note was saved."
NOTE_CUT_OFF = "Your last note was cut off. I saved what I had, marked as unfinished."

# Commands
HELP = (
    "Ask me anything about the project. You can also say: stop. Go on. Say that again. Slower, or faster. "
    "Status. Cancel that. Hold on. Take a note, and finish it with end note. What are my projects. "
    "Switch to, and a project's name. What's running. Sounds off. Start over. Or hang up."
)
ALL_RIGHT = "All right."
THAT_WAS_ALL = "That was all of it."
NOTHING_SAID_YET = "I have said nothing yet."
STILL_THINKING = "I'm still thinking."
AWAITING_DECISION = "I'm waiting for your decision."
IDLE_STATUS = "We're on {project}, and nothing is running."
NOTHING_RUNNING = "Nothing is running."
WORK_GOES_ON = "The work goes on. To end it, say cancel that."
CANCELLED = "Cancelled."
CANCELLED_WORDS = "Cancelled what you just said."
CANCELLED_ONLY_WORDS = f"I dropped only those words. {WORK_GOES_ON}"
CANCELLED_LAST = "Cancelled your last request. The one before it goes on."
HOLDING = "Holding. Say {name} when you want me again."
HERE = "I'm here."
NEW_RATE = "I'll speak like this."
RATE_AT_ITS_LIMIT = "That is as far as it goes."
SOUNDS_OFF = "Sounds are off."
SHALL_I_START_OVER = "I will forget this conversation. Are you sure?"
STARTING_AFRESH = "We're starting afresh."

# Projects and sessions
DID_YOU_MEAN = "Did you mean {place}?"
NO_OTHER_PROJECT = "This call has been on no other project."
PROJECT_FOLDER_GONE = "That project's folder is gone."
SHALL_I_CATCH_UP = (
    "This session has moved on in the terminal. Shall I catch up with it, and forget what we said here?"
)
CAUGHT_UP = "Caught up with the terminal."
NOTHING_TO_CATCH_UP_WITH = "There is nothing to catch up with."
CHAT_AT_WORK = "My chat on {project} is at work."
CHAT_NEEDS_DECISION = "My chat on {project} needs a decision."
ONLY_IDLE_SESSIONS = "Nothing is running. The latest sessions are these."
SESSION_SAID = "{session}. It said:\n\n{reply}"
SESSION_SAID_MORE = SESSION_SAID + "\n\nThere is more. Resume it to ask about the rest."
SESSION_SAID_NOTHING = "{session}. It has said nothing yet."

_NAMED_PROJECTS, _TITLE_WORDS = 12, 12


def ask_approval(description: str | None, kind: str) -> str:
    if description:
        return f"{description} Shall I?"
    what = "run a command" if kind == "command" else "make a change"
    return f"I want to {what} that I can't read out. Decide on the page, or refuse it. I'll wait."


def note_saved(words: int) -> str:
    return f"Saved the note, {_count(words, 'word')}."


def status(doing: str, asked_ago_s: float, waiting: int) -> str:
    more = f" {_count(waiting, 'more request')} in line." if waiting else ""
    return f"{doing} You asked {_ago(asked_ago_s)}.{more}"


def projects(names: Sequence[str]) -> str:
    if not names:
        return "There are no projects."
    rest = f", and {len(names) - _NAMED_PROJECTS} more" if len(names) > _NAMED_PROJECTS else ""
    return f"You have {_count(len(names), 'project')}: {', '.join(names[:_NAMED_PROJECTS])}{rest}."


def now_on(project: str, session_title: str | None) -> str:
    session = "" if session_title is None else f"{the_session(session_title)}, in "
    return f"We're on {session}{project}."


def sessions_at_work(count: int) -> str:
    return f"{_count(count, 'session')} at work in a terminal."


def the_session(title: str) -> str:
    return f"the session {_short(title)}"


def session_in(project: str, title: str) -> str:
    return f"In {project}: {_short(title)}"


def listed_session(project: str, title: str, changed_ago_s: float) -> str:
    return f"{session_in(project, title)}, {_ago(changed_ago_s)}."


def _short(title: str) -> str:
    return " ".join(re.findall(r"\w[\w'./-]*\w|\w", title)[:_TITLE_WORDS])


def _count(number: int, thing: str) -> str:
    return f"1 {thing}" if number == 1 else f"{number} {thing}s"


def _ago(seconds: float) -> str:
    for unit, length_s in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= length_s:
            return f"{_count(int(seconds // length_s), unit)} ago"
    return "less than a minute ago"
