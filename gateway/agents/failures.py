"""What can go wrong with any agent, as errors to speak. A provider's error reaches us only as text."""

import re
import time
from datetime import datetime
from pathlib import Path

from gateway.language.en import agents as sentences
from gateway.language.en.chats import DISK_FULL
from gateway.language.errors import SpokenError

# A status is where the SDKs and pi put it: first, after the API's name, or as the code in Google's JSON.
_STATUS = re.compile(
    r"(?:Server requested [^.]*\. )?(?:[\w -]*API error \()?([45]\d\d)(?:[):\s]|$)"
    r"|.*?\\?\"code\\?\": ?([45]\d\d)\b",
    re.DOTALL,
)
_FILTERS = re.compile(r"refusal|content_filter|sensitive|safety|prohibited|blocklist|recitation|guardrail")
# Words that say more than the status does, the most exact first. Providers use 400 and 429 for most of these.
_WORDS = {
    # pi reports this as the model's error when it cannot write its session.
    DISK_FULL: r"^(ENOSPC|EDQUOT|EFBIG)\b",
    sentences.SAFETY_FILTER: r"content.?(filter|policy|management policy)|safeguards flagged|was flagged",
    sentences.TOO_LONG: (
        r"(prompt|input) (is )?too long|request.too.large|context.?(length|window|size|overflow)"
        r"|maximum prompt length|input token count|reduce the length of the messages"
    ),
    sentences.EXPIRED_LOGIN: (
        r"invalid_grant|(token|session|login|credentials?)( included in the request)?"
        r"( has| have| is| was| may have)?( been)? (expired|revoked)|token_expired"
    ),
    sentences.NO_CREDIT: (
        r"insufficient.(quota|credit|balance|funds)|credit balance|billing_error"
        r"|out of (extra usage|usage credits|credit|budget)|budget has been exceeded|credits are depleted"
    ),
    # Unlike a rate limit, it lasts for hours or days.
    sentences.USAGE_LIMIT: (
        r"(?<!not your )usage.?limit|hit your (?!rate)[\w -]{0,30}limit|per.?day|allowance"
        r"|(daily|weekly|monthly|spend|spending|key) limit"
    ),
    sentences.UNKNOWN_MODEL: r"(invalid|unknown|not a valid) model|model.not.found",
    sentences.REFUSED_LOGIN: (
        r"(invalid|incorrect|no|missing) (x-)?api.?key|api.?key (is )?(not valid|invalid|expired)"
        r"|security token|authentication.(failed|error)|run /login"
    ),
}
_STATUSES = {
    401: sentences.REFUSED_LOGIN,
    402: sentences.NO_CREDIT,
    403: sentences.FORBIDDEN,
    408: sentences.OUTAGE,
    413: sentences.TOO_LONG,
    429: sentences.RATE_LIMIT,
}
# For errors with no status: those in a stream, Bedrock's, and the network's.
_WORDS_ALONE = {
    sentences.RATE_LIMIT: r"rate.?limit|too many requests|throttl|resource.?exhausted|retry delay",
    sentences.OUTAGE: (
        r"overloaded|api_error|(server|internal).?error|server had an error|service.?unavailable"
    ),
    sentences.DROPPED: (
        r"stream ended|terminated|socket hang up|ECONNRESET|(connection|side) (closed|lost|reset)"
    ),
    sentences.UNREACHABLE: r"connect|fetch failed|timed? ?out|ENOTFOUND|EAI_AGAIN",
    sentences.EXPIRED_LOGIN: r"OAuth refresh failed",
    sentences.REFUSED_LOGIN: r"unauthori[sz]ed",
}
_AMOUNT = r"(\d+(?:\.\d+)?) ?(ms|[dhms])[a-z]*"
_WAIT = re.compile(
    rf"(?:(?:again|retry|resets) (?:in|after)|Server requested) ~?((?:{_AMOUNT},? ?)+)", re.IGNORECASE
)
_RESET_DATE = re.compile(r"regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC")
_UNITS_S = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_WITH_A_WAIT = {sentences.USAGE_LIMIT: sentences.usage_resets, sentences.RATE_LIMIT: sentences.retry_in}
# A shorter wait is over by the time the caller has asked again.
_WORTH_SAYING_S = 90


def provider_failure(detail: str, stop_reason: str = "", wait_s: float | None = None) -> SpokenError:
    """`stop_reason` is the provider's own. `wait_s` is how long until a limit resets, if the agent knows."""
    cause, wait_s = _cause_of(detail, stop_reason), wait_s or _wait_in(detail)
    if cause and cause in _WITH_A_WAIT and wait_s >= _WORTH_SAYING_S:
        return SpokenError(_WITH_A_WAIT[cause](wait_s), detail)
    return SpokenError(cause or sentences.UNKNOWN_FAILURE, detail)


def not_started(detail: str) -> SpokenError:
    return SpokenError(sentences.NOT_STARTED, detail or "It did not answer.")


def stalled() -> SpokenError:
    return SpokenError(sentences.STALLED, "It sent nothing for too long.")


def require_folder(project: Path) -> None:
    if not project.is_dir():
        raise SpokenError(sentences.FOLDER_GONE, f"{project} is not a folder.")


def _cause_of(error: str, stop_reason: str) -> str | None:
    if _FILTERS.search(stop_reason.lower()):
        return sentences.SAFETY_FILTER
    found = _STATUS.match(error)
    status = int(found[1] or found[2]) if found else 0
    if cause := _first(_WORDS, error) or _STATUSES.get(status):
        return cause
    if status >= 500:
        return sentences.OUTAGE
    if status == 404 and "model" in error.lower():
        return sentences.UNKNOWN_MODEL
    return None if status else _first(_WORDS_ALONE, error)


def _wait_in(error: str) -> float:
    """The seconds until the limit resets, or 0 if the error does not say."""
    if date := _RESET_DATE.search(error):
        return datetime.fromisoformat(f"{date[1]}T{date[2]}Z").timestamp() - time.time()
    amounts = re.findall(_AMOUNT, wait[1].lower()) if (wait := _WAIT.search(error)) else []
    return sum(float(number) * _UNITS_S[unit] for number, unit in amounts)


def _first(causes: dict[str, str], error: str) -> str | None:
    return next((cause for cause, words in causes.items() if re.search(words, error, re.IGNORECASE)), None)
