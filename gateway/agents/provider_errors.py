"""Reads the cause out of a model provider's error, which both agents pass on only as text. No I/O."""

import re
from datetime import datetime
from enum import Enum, auto


class Cause(Enum):
    # pi reports this as the model's error when it cannot write its session.
    DISK_FULL = auto()
    FILTER = auto()
    TOO_LONG = auto()
    EXPIRED_LOGIN = auto()
    REFUSED_LOGIN = auto()
    FORBIDDEN = auto()
    NO_CREDIT = auto()
    # Lasts for hours or days.
    USAGE_LIMIT = auto()
    RATE_LIMIT = auto()
    OUTAGE = auto()
    UNKNOWN_MODEL = auto()
    DROPPED = auto()
    UNREACHABLE = auto()
    UNKNOWN = auto()


# A status is where the SDKs and pi put it: first, after the API's name, or as the code in Google's JSON.
_STATUS = re.compile(
    r"(?:Server requested [^.]*\. )?(?:[\w -]*API error \()?([45]\d\d)(?:[):\s]|$)"
    r"|.*?\\?\"code\\?\": ?([45]\d\d)\b",
    re.DOTALL,
)
_FILTERS = re.compile(r"refusal|content_filter|sensitive|safety|prohibited|blocklist|recitation|guardrail")
# Words that say more than the status does, the most exact first. Providers use 400 and 429 for most of these.
_WORDS = {
    Cause.DISK_FULL: r"^(ENOSPC|EDQUOT|EFBIG)\b",
    Cause.FILTER: r"content.?(filter|policy|management policy)|safeguards flagged|was flagged",
    Cause.TOO_LONG: (
        r"(prompt|input) (is )?too long|request.too.large|context.?(length|window|size|overflow)"
        r"|maximum prompt length|input token count|reduce the length of the messages"
    ),
    Cause.EXPIRED_LOGIN: (
        r"invalid_grant|(token|session|login|credentials?)( included in the request)?"
        r"( has| have| is| was| may have)?( been)? (expired|revoked)|token_expired"
    ),
    Cause.NO_CREDIT: (
        r"insufficient.(quota|credit|balance|funds)|credit balance|billing_error"
        r"|out of (extra usage|usage credits|credit|budget)|budget has been exceeded|credits are depleted"
    ),
    Cause.USAGE_LIMIT: (
        r"(?<!not your )usage.?limit|hit your (?!rate)[\w -]{0,30}limit|per.?day|allowance"
        r"|(daily|weekly|monthly|spend|spending|key) limit"
    ),
    Cause.UNKNOWN_MODEL: r"(invalid|unknown|not a valid) model|model.not.found",
    Cause.REFUSED_LOGIN: (
        r"(invalid|incorrect|no|missing) (x-)?api.?key|api.?key (is )?(not valid|invalid|expired)"
        r"|security token|authentication.(failed|error)|run /login"
    ),
}
_STATUSES = {
    401: Cause.REFUSED_LOGIN,
    402: Cause.NO_CREDIT,
    403: Cause.FORBIDDEN,
    408: Cause.OUTAGE,
    413: Cause.TOO_LONG,
    429: Cause.RATE_LIMIT,
}
# For errors with no status: those in a stream, Bedrock's, and the network's.
_WORDS_ALONE = {
    Cause.RATE_LIMIT: r"rate.?limit|too many requests|throttl|resource.?exhausted|retry delay",
    Cause.OUTAGE: r"overloaded|api_error|(server|internal).?error|server had an error|service.?unavailable",
    Cause.DROPPED: r"stream ended|terminated|socket hang up|ECONNRESET|(connection|side) (closed|lost|reset)",
    Cause.UNREACHABLE: r"connect|fetch failed|timed? ?out|ENOTFOUND|EAI_AGAIN",
    Cause.EXPIRED_LOGIN: r"OAuth refresh failed",
    Cause.REFUSED_LOGIN: r"unauthori[sz]ed",
}
_AMOUNT = r"(\d+(?:\.\d+)?) ?(ms|[dhms])[a-z]*"
_WAIT = re.compile(
    rf"(?:(?:again|retry|resets) (?:in|after)|Server requested) ~?((?:{_AMOUNT},? ?)+)", re.IGNORECASE
)
_RESET_DATE = re.compile(r"regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC")
_UNITS_S = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def cause_of(error: str, stop_reason: str) -> Cause:
    """`stop_reason` is the provider's own, if the error ended a message."""
    if _FILTERS.search(stop_reason.lower()):
        return Cause.FILTER
    found = _STATUS.match(error)
    status = int(found[1] or found[2]) if found else 0
    if cause := _first(_WORDS, error) or _STATUSES.get(status):
        return cause
    if status >= 500:
        return Cause.OUTAGE
    if status == 404 and "model" in error.lower():
        return Cause.UNKNOWN_MODEL
    return Cause.UNKNOWN if status else _first(_WORDS_ALONE, error) or Cause.UNKNOWN


def wait_in(error: str, now: float) -> float:
    """The seconds until the limit resets, or 0 if the error does not say."""
    if date := _RESET_DATE.search(error):
        return datetime.fromisoformat(f"{date[1]}T{date[2]}Z").timestamp() - now
    amounts = re.findall(_AMOUNT, wait[1].lower()) if (wait := _WAIT.search(error)) else []
    return sum(float(number) * _UNITS_S[unit] for number, unit in amounts)


def _first(causes: dict[Cause, str], error: str) -> Cause | None:
    return next((cause for cause, words in causes.items() if re.search(words, error, re.IGNORECASE)), None)
