"""Where the agents keep their settings and the sessions of the user's terminals."""

import os
from pathlib import Path


def pi_home() -> Path:
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
