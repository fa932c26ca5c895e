"""A few words on what the agent is doing."""

import re
from pathlib import PurePath

from gateway.agents.agent import ToolUsed

# What is said of a subject that can be named, and of one that cannot.
_DOINGS = {
    "read_file": ("reading {}", "reading a file"),
    "grep_search": ("searching for {}", "searching the code"),
    "glob_find": ("looking for {}", "looking for files"),
    "list_dir": ("looking through {}", "looking through the folders"),
    "tree": ("looking through {}", "looking through the folders"),
    "git_log": ("reading the history of {}", "reading the history"),
    "git_show": ("reading a change to {}", "reading a commit"),
    "git_blame": ("checking who changed {}", "checking who changed a file"),
    "git_diff": ("reading the changes to {}", "reading the changes"),
    "git_branch": ("", "checking the branches"),
    "git_show_file": ("reading an older {}", "reading an older file"),
    "write_file": ("", "saving a note"),
    "edit": ("editing {}", "editing a file"),
    "write": ("writing {}", "writing a file"),
    "bash": ("running {}", "running a command"),
}
_SAYABLE = re.compile(r"\.?\w[\w .-]{0,39}")
_PROGRAM = re.compile(r"(?:cd \S+ && )?(?:\w+=\S* )*(?:\S*/)?([\w.-]+(?: [a-z]+(?!\S)){0,2})(?!\S)")


def progress(tool: ToolUsed) -> str:
    """One sentence of Markdown, to be rewritten for the ear like a reply."""
    named, unnamed = _DOINGS.get(tool.name, ("", "still working"))
    if tool.name == "bash":
        subject = program[1] if (program := _PROGRAM.match(tool.subject)) else ""
    else:
        subject = tool.subject if tool.name == "grep_search" else PurePath(tool.subject).name
    return f"I'm {named.format(f'`{subject}`') if named and _SAYABLE.fullmatch(subject) else unnamed}."
