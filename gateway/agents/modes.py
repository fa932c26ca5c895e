"""An agent's tools and system prompt: when it only reads, when it may edit, and when it has no project."""

from pathlib import Path
from typing import NamedTuple

_READING_TOOLS = (
    *("read_file", "grep_search", "glob_find", "list_dir", "tree"),
    *("git_log", "git_show", "git_blame", "git_diff", "git_branch", "git_show_file", "write_file"),
)
_EDITING_TOOLS = ("edit", "write", "bash")

_STYLE = Path(__file__).with_name("spoken_style.md").read_text()
_READING = """\
- You can read the project and its history, and save notes when asked. You cannot change code or run \
commands, whatever tools you had earlier. If they ask, say that it takes edit mode, which is on the page."""
_EDITING = """\
- You can read the project, save notes with write_file, change files with edit and write, and run commands \
with bash. Each change and each command is put to the caller, who decides on it, so do not ask first.
- Commands already run in the project's folder. Keep each one short and plain, on one line, with no \
variables or substitutions: any other cannot be read out, and waits until they reach a screen.
- Prefer the reading tools to commands, and edit to a command that changes a file.
- When they refuse something, leave it undone and say so."""
_NO_PROJECT = """\
- This conversation began in the user's home folder or above it, which is no project. So you have its \
history and no tools, whatever tools you had earlier: you cannot read or change files, save notes or run \
commands, in edit mode either. If they ask for that, say so, and that they can switch to a project."""


class Mode(NamedTuple):
    tools: tuple[str, ...]
    system_prompt: str


def of(project: Path, editing: bool) -> Mode:
    if _holds_home(project):
        return Mode((), _STYLE + _NO_PROJECT)
    return Mode(tools(editing), _STYLE + (_EDITING if editing else _READING))


def tools(editing: bool) -> tuple[str, ...]:
    return _READING_TOOLS + _EDITING_TOOLS if editing else _READING_TOOLS


def _holds_home(folder: Path) -> bool:
    """Compares inodes, since a link or a file system that ignores case gives a folder other names."""
    home = Path.home()
    holders = {home, *home.parents, *home.resolve().parents}
    return any(holder.exists() and folder.samefile(holder) for holder in holders)
