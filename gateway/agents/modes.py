"""What an agent has, and is told, when it only reads and when it may edit."""

from pathlib import Path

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


def tools(editing: bool) -> tuple[str, ...]:
    return _READING_TOOLS + _EDITING_TOOLS if editing else _READING_TOOLS


def system_prompt(editing: bool) -> str:
    return _STYLE + (_EDITING if editing else _READING)
