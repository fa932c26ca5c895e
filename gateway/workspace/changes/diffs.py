"""A proposed change, for the eye."""

import difflib
import re
from pathlib import Path

from gateway.agents.agent import Proposal


def diff(proposal: Proposal, project: Path) -> str:
    """A unified diff. For a command it is empty, unless the command holds characters that do not show."""
    if not proposal.path:
        shown = _visible(proposal.command)
        return "" if shown == proposal.command else shown
    root = project.resolve()
    name = ascii(str(proposal.path)) if "\n" in str(proposal.path) else str(proposal.path)
    name = name.removeprefix(f"{root}/")
    # The lines around a change to a secret file are secrets too.
    lines = _unified(proposal, name, context=0 if proposal.hidden else 3)
    ended = (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return _visible("".join(ended))


def changed_lines(proposal: Proposal) -> tuple[list[str], list[str]]:
    """Those removed, and those added."""
    body = _unified(proposal, "", context=0)[2:]
    return [line[1:] for line in body if line[0] == "-"], [line[1:] for line in body if line[0] == "+"]


def lines_of(text: str) -> list[str]:
    """Unlike `splitlines`, it breaks only at line feeds."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _unified(proposal: Proposal, name: str, context: int) -> list[str]:
    before, after = lines_of(proposal.before or ""), lines_of(proposal.after)
    old_name = "/dev/null" if proposal.before is None else name
    return list(difflib.unified_diff(before, after, old_name, name, n=context))


def _visible(text: str) -> str:
    """Controls and direction marks could make one text look like another."""
    return re.sub(
        r"(?!\r\n)[^\t\n -~]", lambda char: char[0] if char[0].isprintable() else ascii(char[0])[1:-1], text
    )
