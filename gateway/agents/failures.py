"""The sentences for what can go wrong with either agent."""

import re
from pathlib import Path

from gateway.agents.agent import Notice
from gateway.errors import SpokenError

RETRYING = Notice("The model provider stumbled, so I'm trying again.")
COMPACTING = Notice("I'm condensing our conversation, which takes a moment.")

_UNKNOWN_MODEL = "I don't know the model that this chat is set to, so please choose another."
_PROVIDER_FAILURES = [
    (r"\b40[13]\b|api.?key|unauthori[sz]ed|/login", "The model provider did not accept the sign-in."),
    (r"\b402\b|quota|credit|billing", "The account with the model provider has run out of credit."),
    (r"\b429\b|rate.?limit", "The model provider says there are too many requests, so try again shortly."),
    (r"\b5\d\d\b|overloaded", "The model provider is having trouble, so try again shortly."),
    (r"\b404\b.*model|(invalid|unknown) model|model.not.found", _UNKNOWN_MODEL),
    (r"connect|fetch failed|terminated|timed? ?out", "I could not reach the model provider."),
]


def provider_failure(detail: str) -> SpokenError:
    known = (sentence for sign, sentence in _PROVIDER_FAILURES if re.search(sign, detail, re.IGNORECASE))
    return SpokenError(next(known, "The model could not answer that."), detail)


def unknown_model(detail: str) -> SpokenError:
    return SpokenError(_UNKNOWN_MODEL, detail)


def not_started(detail: str) -> SpokenError:
    return SpokenError("The agent could not start.", detail or "It did not answer.")


def crashed(detail: str) -> SpokenError:
    return SpokenError("The agent stopped unexpectedly, so please ask again.", detail)


def stalled() -> SpokenError:
    return SpokenError("The model stopped answering.", "It sent nothing for too long.")


def not_forked(original: Path, cause: object) -> SpokenError:
    return SpokenError("The session that this chat resumes can no longer be read.", f"{original}: {cause}")


def require_folder(project: Path) -> None:
    if not project.is_dir():
        raise SpokenError("The project's folder is gone.", f"{project} is not a folder.")
