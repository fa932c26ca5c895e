"""The sentences for what can go wrong with either agent."""

import time
from pathlib import Path

from gateway.agents.agent import Notice
from gateway.agents.provider_errors import Cause, cause_of, wait_in
from gateway.language.errors import DISK_FULL, SpokenError

RETRYING = Notice("The model provider stumbled, so I'm trying again.")
COMPACTING = Notice("I'm condensing our conversation, which takes a moment.")
NO_ANSWER = "The agent finished without an answer."
CUT_SHORT = "That answer was cut short by the model's length limit."

_UNKNOWN_MODEL = "I don't know the model that this chat is set to, so please choose another."
_SENTENCES = {
    Cause.DISK_FULL: DISK_FULL,
    Cause.FILTER: "The model provider's safety filter stopped that answer.",
    Cause.TOO_LONG: "This conversation has grown too long for the model, so please start over.",
    Cause.EXPIRED_LOGIN: "The sign-in with the model provider has expired, so please sign in again.",
    Cause.REFUSED_LOGIN: "The model provider did not accept the sign-in.",
    Cause.FORBIDDEN: "The model provider does not allow that for this account.",
    Cause.NO_CREDIT: "The account with the model provider has run out of credit.",
    Cause.USAGE_LIMIT: "The account with the model provider has reached its usage limit.",
    Cause.RATE_LIMIT: "The model provider says there are too many requests, so try again shortly.",
    Cause.OUTAGE: "The model provider is having trouble, so try again shortly.",
    Cause.UNKNOWN_MODEL: _UNKNOWN_MODEL,
    Cause.DROPPED: "The connection to the model provider broke off.",
    Cause.UNREACHABLE: "I could not reach the model provider.",
    Cause.UNKNOWN: "The model could not answer that.",
}
_SENTENCES_WITH_A_WAIT = {
    Cause.USAGE_LIMIT: (
        "The account with the model provider has reached its usage limit, which resets in about {}."
    ),
    Cause.RATE_LIMIT: "The model provider says there are too many requests, so try again in about {}.",
}
# A shorter one is over by the time the caller has asked again.
_WORTH_SAYING_S = 90


def provider_failure(detail: str, stop_reason: str = "", wait_s: float | None = None) -> SpokenError:
    """`wait_s` is how long until a limit resets, where the agent knows more than its message says."""
    cause = cause_of(detail, stop_reason)
    wait_s = wait_s or wait_in(detail, time.time())
    if cause in _SENTENCES_WITH_A_WAIT and wait_s >= _WORTH_SAYING_S:
        return SpokenError(_SENTENCES_WITH_A_WAIT[cause].format(_duration(wait_s)), detail)
    return SpokenError(_SENTENCES[cause], detail)


def unknown_model(detail: str) -> SpokenError:
    return SpokenError(_UNKNOWN_MODEL, detail)


def not_started(detail: str) -> SpokenError:
    return SpokenError("The agent could not start.", detail or "It did not answer.")


def crashed(detail: str) -> SpokenError:
    return SpokenError("The agent stopped unexpectedly, so please ask again.", detail)


def stalled() -> SpokenError:
    return SpokenError("The model stopped answering.", "It sent nothing for too long.")


def looped() -> SpokenError:
    return SpokenError(
        "The model kept repeating the same steps, so I stopped it.",
        "The same calls of tools gave the same results, again and again. Try asking in another way.",
    )


def not_forked(original: Path, cause: object) -> SpokenError:
    return SpokenError("The session that this chat resumes can no longer be read.", f"{original}: {cause}")


def require_folder(project: Path) -> None:
    if not project.is_dir():
        raise SpokenError("The project's folder is gone.", f"{project} is not a folder.")


def _duration(seconds: float) -> str:
    """Not a time of day, since the caller need not be in the gateway's time zone."""
    hours, minutes = divmod(round(seconds / 60), 60)
    days, hours = divmod(hours, 24)
    parts = {"day": days, "hour": hours} if days else {"hour": hours, "minute": minutes}
    return " and ".join(f"{n} {unit}" if n == 1 else f"{n} {unit}s" for unit, n in parts.items() if n)
