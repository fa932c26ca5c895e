"""Where the agents keep their settings and the sessions of the user's terminals."""

import json
import os
from pathlib import Path
from typing import Any


def pi_home() -> Path:
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def settings_in(file: Path) -> dict[str, Any]:
    """Those in one of an agent's JSON files. One that is missing or broken has none."""
    try:
        settings = json.loads(file.read_bytes()) if file.is_file() else {}
    except (OSError, ValueError):
        return {}
    return settings if isinstance(settings, dict) else {}
