"""What is said of a proposed change and of notes that failed, and how "approve" sounds."""

import html
import re
import unicodedata

FAILED = "I couldn't {task}, because {cause}."
FAILED_IN_SYSTEM = "I couldn't {task}: {message}."
# The tasks.
SAVE, PREPARE, READ = "save the note", "prepare the notes folder", "read the notes"
COMMIT, PUSH = "commit the notes", "push the notes"
# The causes.
DISK_FULL = "the disk is full"
FOLDER_GONE = "the project's folder is gone"
NO_ACCESS = "I have no access to the notes folder"
NOT_A_FOLDER = "the save path leads through a link or a file"
NO_GIT = "git isn't installed"
GIT_TIMED_OUT = "git took too long"
GIT_FAILED = "git reported an error"
NO_REPOSITORY = "the project isn't in a git repository"
UNREADABLE = "the repository can't be read"
DAMAGED = "the repository is damaged"
OTHER_OWNER = "the repository belongs to another user"
BAD_BRANCH_NAME = "git doesn't allow the notes branch's name"
BRANCH_LOCKED = "git can't write to the notes branch"
BRANCH_CHECKED_OUT = "the notes branch is checked out"
BRANCH_NOT_OURS = "the notes branch has the name of one of your own"
BRANCH_CLASHES = "git can't have that branch beside {other}"
BRANCH_GONE = "the notes branch is gone"
UNPUBLISHED_COMMITS = "the notes branch holds commits of yours that aren't published"
NO_REMOTE = "the repository has no remote"
SEVERAL_REMOTES = "the repository has several remotes, and none is origin or the default for pushes"
NEEDS_HELPER = "the remote's address needs a helper program, which I don't run"
REMOTE_INSIDE = "the remote is a folder inside the repository itself"
UNKNOWN_HOST_KEY = "the remote's host key isn't trusted yet"
NEEDS_SIGN_IN = "the remote wants a sign-in that I don't have"
UNREACHABLE = "the remote can't be reached"
REMOTE_NOT_FOUND = "the remote repository wasn't found"
REJECTED = "the remote refused them"
BAD_SAVE_PATH = (
    "The save path must be a folder inside the project, such as docs/notes, "
    "with no part that starts with a dot or names a secret, and no ~ or $ in front"
)

# A name or command that holds any other mark or shell operator is not said, and needs the page.
MARKS = {
    ".": "dot",
    "/": "slash",
    "-": "dash",
    "_": "underscore",
    "=": "equals",
    "+": "plus",
    ":": "colon",
    ",": "comma",
    "@": "at sign",
    "%": "percent",
    "*": "star",
    "?": "question mark",
    "~": "tilde",
    "^": "caret",
    "[": "open bracket",
    "]": "close bracket",
    "'": "quote",
    '"': "double quote",
    " ": "",
}
SHELL_OPERATORS = {
    "2>&1": "with its errors",
    "&&": "and then",
    "||": "or else",
    ">>": "appended to",
    "2>": "with errors written over",
    "|": "piped to",
    ";": "then",
    ">": "written over",
    "<": "reading from",
}
SPACE = "space"
OUTSIDE_PROJECT = "a file outside the project, {name}"
CHANGED_LINE = "changing the line, {old}, to, {new}"

# Markup, or the joints of a name, can lie between the letters.
_GAP = r"[\W_]{0,3}"
_ROOT = f"p{_GAP}r{_GAP}(?:oo?|u|ew){_GAP}v"
_THE_WORD = rf"a{_GAP}p{_GAP}{_ROOT}(?:e[ds]?|als?|ing)?"
# "Improve" and "a proof", but not "provider".
_ALIKE = rf"[a-z]{{0,12}}?{_ROOT}(?:e[ds]?|als?|ing|(?-i:(?![a-z])))|\ba{_GAP}p?proof"


def why_not(cause: str) -> str:
    return f"{cause[0].upper()}{cause[1:]}."


def run_command(words: str, timeout_s: float | None) -> str:
    limit = f", for at most {timeout_s:g} seconds," if timeout_s else ""
    return f"I want to run{limit} the command: {words}."


def short_flags(letters: str) -> str:
    return "dash " + " ".join(f"capital {flag}" if flag.isupper() else flag.upper() for flag in letters)


def create_file(name: str, lines: int) -> str:
    return f"I want to create {name}, with {_lines(lines)}."


def empty_file(name: str, lines: int) -> str:
    return f"I want to empty {name}, removing {_lines(lines)}."


def change_file(name: str, is_edit: bool, change: str) -> str:
    return f"I want to {'edit' if is_edit else 'overwrite'} {name}, {change}."


def line_counts(removed: int, added: int) -> str:
    counts = [f"{how} {_lines(count)}" for how, count in (("removing", removed), ("adding", added)) if count]
    return " and ".join(counts) or "changing nothing"


def _lines(count: int) -> str:
    return "1 line" if count == 1 else f"{count} lines"


def without_approving_word(text: str) -> str:
    """Keeps "approve" out of the gateway's own speech, so that no echo can approve a change.

    The word itself becomes "the A word", and one that only sounds like it is spelled.
    """
    letters = unicodedata.normalize("NFKD", html.unescape(text))
    plain = "".join(char for char in letters if unicodedata.category(char) not in ("Mn", "Cf"))
    safe = re.sub(_THE_WORD, " the A word ", plain, flags=re.IGNORECASE)
    safe = re.sub(_ALIKE, _spelled, safe, flags=re.IGNORECASE)
    return text if safe == plain else re.sub(r" +(?= |[.,!?](?:\s|$))", "", safe).strip(" ")


def _spelled(word: re.Match[str]) -> str:
    return f" {' '.join(filter(str.isalpha, word[0].upper()))} "
