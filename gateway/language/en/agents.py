"""What the caller is told about an agent's work, and about its failures."""

import re
from pathlib import PurePath

SLOW = "The model is slow to answer. I'm still waiting."
RETRYING = "The model provider stumbled, so I'm trying again."
COMPACTING = "I'm condensing our conversation, which takes a moment."

NO_ANSWER = "The agent finished without an answer."
CUT_SHORT = "That answer was cut short by the model's length limit."
# It has none of the words that a caller would answer with, which could be taken for its echo.
GO_ON = "That was a lot of steps, so I have paused the work. Shall I keep at it?"

UNKNOWN_AGENT = "This chat's agent is not one that I know, so please start a new chat."
NO_MODEL = "No model is set up."
NO_CLAUDE_CODE = "Claude Code is not installed with Orderwire."
NOT_STARTED = "The agent could not start."
CRASHED = "The agent stopped unexpectedly, so please ask again."
STALLED = "The model stopped answering."
LOOPED = "The model kept repeating the same steps, so I stopped it."
FOLDER_GONE = "The project's folder is gone."
ORIGINAL_UNREADABLE = "The session that this chat resumes can no longer be read."
CONTEXT_LOST = "I no longer have our earlier conversation, so please ask again with the background."

SAFETY_FILTER = "The model provider's safety filter stopped that answer."
TOO_LONG = "This conversation has grown too long for the model, so please start over."
EXPIRED_LOGIN = "The sign-in with the model provider has expired, so please sign in again."
REFUSED_LOGIN = "The model provider did not accept the sign-in."
FORBIDDEN = "The model provider does not allow that for this account."
NO_CREDIT = "The account with the model provider has run out of credit."
USAGE_LIMIT = "The account with the model provider has reached its usage limit."
RATE_LIMIT = "The model provider says there are too many requests, so try again shortly."
OUTAGE = "The model provider is having trouble, so try again shortly."
UNKNOWN_MODEL = "I don't know the model that this chat is set to, so please choose another."
DROPPED = "The connection to the model provider broke off."
UNREACHABLE = "I could not reach the model provider."
UNKNOWN_FAILURE = "The model could not answer that."

# Places that a chat can belong with, for `not_set_up`.
ANTHROPIC_ITSELF = "Anthropic's own service"
CUSTOM_SERVER = "a server of your own choice"
PROVIDER = "the provider {name}"

# In a spoken search for a session: words that say nothing of its title, and words that ask for the newest.
SEARCH_FILLERS = re.compile(
    "a|an|the|that|this|my|our|one|about|on|in|of|for|to|with|from|and|where|which|i|we|it|was|were|s"
    "|sessions?|conversation|chat|project|please|working|last|latest|newest|most|recent"
)
NEWEST = re.compile(r"\b(last|latest|newest|recent)\b", re.IGNORECASE)

# For each tool, what is said when its subject can be pronounced, and when it cannot.
_ACTIVITIES = {
    "read_file": ("reading {}", "reading a file"),
    "grep_search": ("searching for {}", "searching the code"),
    "glob_find": ("looking for {}", "looking for files"),
    "list_dir": ("looking through {}", "looking through the folders"),
    "tree": ("looking through {}", "looking through the folders"),
    "git_log": ("reading the history of {}", "reading the history"),
    "git_show": ("reading a change to {}", "reading a commit"),
    "git_blame": ("checking who changed {}", "checking who changed a file"),
    "git_diff": ("reading the changes to {}", "reading the changes"),
    "git_branch": ("", "checking the branches"),
    "git_show_file": ("reading an older {}", "reading an older file"),
    "write_file": ("", "saving a note"),
    "edit": ("editing {}", "editing a file"),
    "write": ("writing {}", "writing a file"),
    "bash": ("running {}", "running a command"),
}
_SAYABLE = re.compile(r"\.?\w[\w .-]{0,39}")
_PROGRAM = re.compile(r"(?:cd \S+ && )?(?:\w+=\S* )*(?:\S*/)?([\w.-]+(?: [a-z]+(?!\S)){0,2})(?!\S)")


def progress(name: str, subject: str) -> str:
    """One sentence of Markdown on the tool that is running. `subject` is its path, pattern or command."""
    named, unnamed = _ACTIVITIES.get(name, ("", "still working"))
    if name == "bash":
        subject = program[1] if (program := _PROGRAM.match(subject)) else ""
    elif name != "grep_search":
        subject = PurePath(subject).name
    return f"I'm {named.format(f'`{subject}`') if named and _SAYABLE.fullmatch(subject) else unnamed}."


def not_set_up(place: str) -> str:
    return (
        f"This chat belongs with {place}, which is not set up here, so I sent nothing. "
        "Set that up, or choose a model for this chat."
    )


def usage_resets(seconds: float) -> str:
    return f"{USAGE_LIMIT.removesuffix('.')}, which resets in about {_duration(seconds)}."


def retry_in(seconds: float) -> str:
    return f"The model provider says there are too many requests, so try again in about {_duration(seconds)}."


def _duration(seconds: float) -> str:
    """Not a time of day, since the caller need not be in the gateway's time zone."""
    hours, minutes = divmod(round(seconds / 60), 60)
    days, hours = divmod(hours, 24)
    parts = {"day": days, "hour": hours} if days else {"hour": hours, "minute": minutes}
    return " and ".join(f"{n} {unit}" if n == 1 else f"{n} {unit}s" for unit, n in parts.items() if n)
