"""The user's exact commands that need no approval. The list is outside every repo, so none can add to it."""

import codecs
import logging
import tomllib
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from gateway.agents.agent import Proposal

log = logging.getLogger(__name__)

_EXAMPLE = '"~/Developer/billing" = ["pytest -q"]'


def listed(proposal: Proposal, project: Path) -> bool:
    if proposal.kind != "command":
        return False
    try:
        return proposal.command.strip(" \n") in listed_commands(project)
    except ValueError as error:
        log.warning("%s", error)
        return False


def listed_commands(project: Path) -> set[str]:
    """Read afresh each time. Raises ValueError, with the reason, if any part of the file is wrong."""
    file = user_config_path("orderwire") / "commands.toml"
    try:
        saved = file.read_bytes()
        wide = saved.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = saved.decode("utf-16" if wide else "utf-8-sig")
        lists = [(_folder(key), _commands(key, value)) for key, value in tomllib.loads(text).items()]
    except FileNotFoundError:
        return set()
    except (OSError, ValueError, RuntimeError) as error:
        raise ValueError(
            f"{file} approves nothing: {error}. Write each line like {_EXAMPLE}, with straight quotes."
        ) from None
    here = [commands for folder, commands in lists if folder.is_dir() and folder.samefile(project)]
    return {command for commands in here for command in commands}


def _folder(key: str) -> Path:
    """Not a project's name: any clone could have that."""
    folder = Path(key.strip()).expanduser()
    if not folder.is_absolute():
        raise ValueError(f"{key} is not the full path of a project")
    return folder


def _commands(key: str, value: object) -> list[str]:
    commands: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(command, str) and command.strip() for command in commands):
        raise ValueError(f"{key} does not have a list of commands")
    return [command.strip() for command in commands]
