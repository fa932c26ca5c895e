"""The sentence that asks for an approval: made from what would be done, never from the model's words."""

from pathlib import Path

from gateway.agents.agent import Proposal
from gateway.workspace.changes.approving_word import without_approving_word
from gateway.workspace.changes.diffs import changed_lines, lines_of
from gateway.workspace.changes.verbatim import say_command, say_text

# About 15 s of speech. Nobody holds more than that in mind.
_MAX_WORDS = 45
_MAX_CHARS = 300
_MAX_QUOTED_LINE_CHARS = 40


def describe(proposal: Proposal, project: Path) -> str | None:
    """None when it cannot be said both briefly and truthfully, so that it needs the page."""
    if len(proposal.subject) > 10 * _MAX_CHARS:
        return None
    for action in _file_change(proposal, proposal.path, project) if proposal.path else _command(proposal):
        sentence = without_approving_word(f"I want to {action}.")
        if len(sentence.split()) <= _MAX_WORDS and len(sentence) <= _MAX_CHARS:
            return sentence
    return None


def _command(proposal: Proposal) -> list[str]:
    words = say_command(proposal.command.strip(" \n"))
    limit = f", for at most {proposal.timeout_s:g} seconds," if proposal.timeout_s else ""
    return [f"run{limit} the command: {words}"] if words else []


def _file_change(proposal: Proposal, path: Path, project: Path) -> list[str]:
    """Wordings, the fullest first."""
    root = project.resolve()
    inside = path.is_relative_to(root)
    if not (name := say_text(str(path.relative_to(root) if inside else path))):
        return []
    if not inside:
        name = f"a file outside the project, {name}"
    if proposal.before is None:
        return [f"create {name}, with {_count(lines_of(proposal.after))}"]
    if not proposal.after:
        return [f"empty {name}, removing {_count(lines_of(proposal.before))}"]
    verb = "edit" if proposal.kind == "edit" else "overwrite"
    removed, added = changed_lines(proposal)
    counts = [f"{how} {_count(lines)}" for how, lines in (("removing", removed), ("adding", added)) if lines]
    wordings = [f"{verb} {name}, {' and '.join(counts) or 'changing nothing'}"]
    # Speech can be overheard, and may be made by a cloud voice.
    is_secret = proposal.hidden or proposal.touches_secret
    if len(removed) == len(added) == 1 and not is_secret and _in_place(proposal):
        old, new = _quote(removed[0]), _quote(added[0])
        if old and new and old.lower() != new.lower():
            wordings.insert(0, f"{verb} {name}, changing the line, {old}, to, {new}")
    return wordings


def _in_place(proposal: Proposal) -> bool:
    """A line that also moves, or is indented anew, does more than its words tell."""
    pairs = zip(lines_of(proposal.before or ""), lines_of(proposal.after), strict=True)
    (old, new), *others = (pair for pair in pairs if pair[0] != pair[1])
    return not others and old.removesuffix(old.lstrip()) == new.removesuffix(new.lstrip())


def _quote(line: str) -> str | None:
    words = say_text(line.strip()) if len(line.strip()) <= _MAX_QUOTED_LINE_CHARS else None
    return words and without_approving_word(words)


def _count(lines: list[str]) -> str:
    return "1 line" if len(lines) == 1 else f"{len(lines)} lines"
