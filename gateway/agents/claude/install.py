"""The Claude Code that the optional SDK ships. Nothing here imports the SDK, which takes over a second."""

import asyncio
import contextlib
import hashlib
import importlib.util
import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from gateway.agents import routes
from gateway.agents.pi.install import pi_environment
from gateway.base.cache import cached

_STATUS_TIMEOUT_S = 20
_LONGEST_TIMER_MS = str(2**31 - 1)
_SWITCHES = {
    # Telemetry, error reports and updates.
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_ENABLE_TELEMETRY": "0",
    "ENABLE_TOOL_SEARCH": "false",
    # Its own ten tries would keep a caller waiting for minutes.
    "CLAUDE_CODE_MAX_RETRIES": "2",
    # An approval can wait for hours.
    "MCP_TOOL_TIMEOUT": _LONGEST_TIMER_MS,
    "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": _LONGEST_TIMER_MS,
    # A turn that was cut off by a crash must not go on by itself.
    "CLAUDE_CODE_RESUME_INTERRUPTED_TURN": "",
}


def claude_program() -> Path | None:
    """None unless the `claude` extra is installed."""
    sdk = importlib.util.find_spec("claude_agent_sdk")
    if not (sdk and sdk.origin):
        return None
    found = shutil.which(Path(sdk.origin).with_name("_bundled") / "claude") or shutil.which("claude")
    return Path(found) if found else None


def in_its_own_session(program: Path) -> Path:
    """A launcher, since the SDK has no option for it. Ctrl-C is for the gateway, which lets the turn end."""
    leave = "import os, sys; os.setsid(); os.execv(sys.argv[1], sys.argv[1:])"
    script = f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", "-S", "-c", leave, str(program)])} "$@"\n'

    def write(folder: Path) -> None:
        (folder / "claude").write_bytes(os.fsencode(script))
        (folder / "claude").chmod(0o700)

    return cached(f"claude-{hashlib.sha256(os.fsencode(script)).hexdigest()[:12]}", write) / "claude"


def claude_environment() -> dict[str, str]:
    """What to lay over ours. The SDK cannot leave a variable out, so the gateway's secrets are emptied."""
    emptied = dict.fromkeys(os.environ.keys() - pi_environment().keys(), "")
    return emptied | routes.from_user_settings() | _SWITCHES


async def signed_in(program: Path) -> bool:
    """Raises OSError, also when it does not answer."""
    status = await asyncio.create_subprocess_exec(
        *(program, "--setting-sources=", "auth", "status"),
        cwd="/",
        env=os.environ | claude_environment(),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
    )
    try:
        async with asyncio.timeout(_STATUS_TIMEOUT_S):
            return bool(json.loads((await status.communicate())[0])["loggedIn"])
    except (ValueError, LookupError) as error:
        raise OSError("`claude auth status` gave no status.") from error
    finally:
        with contextlib.suppress(ProcessLookupError):
            status.kill()
