"""A proposed change in speech and as a diff: made from what would be done, never from the model's words."""

import difflib
import re
from pathlib import Path

from gateway.agents.agent import Proposal
from gateway.language.en import workspace as sentences
from gateway.language.en.workspace import SHELL_OPERATORS

# About 15 s of speech. Nobody holds more than that in mind.
_MAX_WORDS = 45
_MAX_CHARS = 300
_MAX_QUOTED_LINE_CHARS = 40
_WORD = r"""(?:'[^']*'|"[^"]*"|[^ '"&|;<>])+"""
_OPERATOR = "|".join(map(re.escape, SHELL_OPERATORS))
# An operator that runs on into another, as in `<<` or `>|`, means something else.
_TOKEN = re.compile(rf"(?:{_OPERATOR})(?![&|;<>])|{_WORD}(?![^ &|;<>])")
# These look inside any quotes. A dash at the start is left out, as it is heard as a flag's.
_STARTS_WITH_MARK = re.compile(r"""['"]*[^A-Za-z0-9'"-]""")
_ENDS_IN_MARK = re.compile(r"""[^A-Za-z0-9'"]['"]*$""")
_SHORT_FLAGS = re.compile(r"-[A-Za-z]{1,4}")


def describe(proposal: Proposal, project: Path) -> str | None:
    """The request for approval. None if no brief and truthful one exists, so it needs the page."""
    if len(proposal.subject) > 10 * _MAX_CHARS:
        return None
    if proposal.path:
        wordings = _file_change(proposal, proposal.path, project)
    else:
        words = _say_command(proposal.command.strip(" \n"))
        wordings = [sentences.run_command(words, proposal.timeout_s)] if words else []
    for sentence in map(sentences.without_approving_word, wordings):
        if len(sentence.split()) <= _MAX_WORDS and len(sentence) <= _MAX_CHARS:
            return sentence
    return None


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


def _file_change(proposal: Proposal, path: Path, project: Path) -> list[str]:
    """The ways to say it, the fullest first."""
    root = project.resolve()
    inside = path.is_relative_to(root)
    if not (name := _say_text(str(path.relative_to(root) if inside else path))):
        return []
    if not inside:
        name = sentences.OUTSIDE_PROJECT.format(name=name)
    if proposal.before is None:
        return [sentences.create_file(name, len(_lines_of(proposal.after)))]
    if not proposal.after:
        return [sentences.empty_file(name, len(_lines_of(proposal.before)))]
    body = _unified(proposal, "", context=0)[2:]
    removed, added = ([line[1:] for line in body if line[0] == sign] for sign in "-+")
    changes = [sentences.line_counts(len(removed), len(added))]
    # Speech can be overheard, and may be made by a cloud voice.
    is_secret = proposal.hidden or proposal.touches_secret
    if len(removed) == len(added) == 1 and not is_secret and _in_place(proposal):
        old, new = _quote(removed[0]), _quote(added[0])
        if old and new and old.lower() != new.lower():
            changes.insert(0, sentences.CHANGED_LINE.format(old=old, new=new))
    return [sentences.change_file(name, proposal.kind == "edit", change) for change in changes]


def _in_place(proposal: Proposal) -> bool:
    """Whether the one changed line keeps its place and indent, so that its words tell the whole change."""
    pairs = zip(_lines_of(proposal.before or ""), _lines_of(proposal.after), strict=True)
    (old, new), *others = (pair for pair in pairs if pair[0] != pair[1])
    return not others and old.removesuffix(old.lstrip()) == new.removesuffix(new.lstrip())


def _quote(line: str) -> str | None:
    words = _say_text(line.strip()) if len(line.strip()) <= _MAX_QUOTED_LINE_CHARS else None
    return words and sentences.without_approving_word(words)


def _say_text(text: str) -> str | None:
    """Plain words in which every mark is heard, or None if a character has no name.

    Text normalization drops marks and shortens hashes, which suits a reply but not a request for consent.
    """
    parts = re.findall(r"[A-Za-z]+|[0-9]+|.", text, re.DOTALL)
    if not all(part in sentences.MARKS or (part.isascii() and part.isalnum()) for part in parts):
        return None
    return " ".join(filter(None, (sentences.MARKS.get(part, part) for part in parts)))


def _say_command(command: str) -> str | None:
    """None for what a listener cannot follow: substitutions, escapes, several lines, background jobs."""
    tokens = _TOKEN.findall(command)
    if not tokens or _TOKEN.sub("", command).strip(" "):
        return None
    said = []
    for previous, token in zip([";", *tokens], tokens, strict=False):
        words = SHELL_OPERATORS.get(token) or _say_argument(token)
        if words is None:
            return None
        # A pause is too little to tell `rm -r build /` from `rm -r build/`.
        joinable = _ENDS_IN_MARK.search(previous) or _STARTS_WITH_MARK.match(token)
        apart = joinable and previous not in SHELL_OPERATORS and token not in SHELL_OPERATORS
        said.append(f"{sentences.SPACE}, {words}" if apart else words)
    return ", ".join(said)


def _say_argument(word: str) -> str | None:
    return sentences.short_flags(word[1:]) if _SHORT_FLAGS.fullmatch(word) else _say_text(word)


def _lines_of(text: str) -> list[str]:
    """Unlike `splitlines`, it breaks only at line feeds."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _unified(proposal: Proposal, name: str, context: int) -> list[str]:
    before, after = _lines_of(proposal.before or ""), _lines_of(proposal.after)
    old_name = "/dev/null" if proposal.before is None else name
    return list(difflib.unified_diff(before, after, old_name, name, n=context))


def _visible(text: str) -> str:
    """Escapes controls and direction marks, which could make one text look like another."""
    unusual = r"(?!\r\n)[^\t\n -~]"
    return re.sub(unusual, lambda char: char[0] if char[0].isprintable() else ascii(char[0])[1:-1], text)
