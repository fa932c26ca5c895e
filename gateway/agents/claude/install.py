"""The Claude Code program that the optional SDK ships, and the environment that it runs in.

A route is where its variables send its requests: to Anthropic, to a cloud, or to a custom address.
"""

import asyncio
import contextlib
import hashlib
import importlib.util
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from gateway.agents.claude.session import claude_home
from gateway.agents.pi.install import pi_environment
from gateway.agents.session_files import settings_in
from gateway.base.folders import cached

# Routes have the names that Claude Code writes into its sessions.
PUBLIC, CUSTOM = "anthropic", "customEndpoint"
_CLOUDS = {
    "BEDROCK": "bedrock",
    "VERTEX": "vertex",
    "FOUNDRY": "foundry",
    "ANTHROPIC_AWS": "anthropicAws",
    "MANTLE": "mantle",
}
_PUBLIC_URL = "https://api.anthropic.com"
_PROVIDER_VARIABLE = re.compile(
    rf"(ANTHROPIC|AWS|VERTEX_REGION|GOOGLE_CLOUD)_\w+|CLAUDE_CODE_(USE_({'|'.join(_CLOUDS)})|SKIP_\w+_AUTH)"
    r"|CLOUD_ML_REGION|GOOGLE_APPLICATION_CREDENTIALS"
)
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
    """None unless the `claude` extra is installed. The SDK has no public path to its copy."""
    sdk = importlib.util.find_spec("claude_agent_sdk")
    if not (sdk and sdk.origin):
        return None
    found = shutil.which(Path(sdk.origin).with_name("_bundled") / "claude") or shutil.which("claude")
    return Path(found) if found else None


def detached_launcher(program: Path) -> Path:
    """A script that runs it out of Ctrl-C's reach, so that its turn can end. The SDK has no such option."""
    leave = "import os, sys; os.setsid(); os.execv(sys.argv[1], sys.argv[1:])"
    script = f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", "-S", "-c", leave, str(program)])} "$@"\n'

    def write(folder: Path) -> None:
        (folder / "claude").write_bytes(os.fsencode(script))
        (folder / "claude").chmod(0o700)

    return cached(f"claude-{hashlib.sha256(os.fsencode(script)).hexdigest()[:12]}", write) / "claude"


def claude_environment() -> dict[str, str]:
    """What to add to ours. The SDK cannot leave a variable out, so the gateway's secrets are emptied."""
    emptied = dict.fromkeys(os.environ.keys() - pi_environment().keys(), "")
    return emptied | _from_user_settings() | _SWITCHES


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


def cloud(variables: Mapping[str, str]) -> str | None:
    for switch, name in _CLOUDS.items():
        if variables.get(f"CLAUDE_CODE_USE_{switch}", "").lower() in ("1", "true", "yes", "on"):
            return name
    return None


def address(variables: Mapping[str, str]) -> str:
    """The base URL that is set in place of the provider's own, or nothing."""
    switch = next((switch for switch, name in _CLOUDS.items() if name == cloud(variables)), "")
    name = f"ANTHROPIC_{switch.removeprefix('ANTHROPIC_')}_BASE_URL" if switch else "ANTHROPIC_BASE_URL"
    url = variables.get(name, "").rstrip("/")
    return "" if url == _PUBLIC_URL else url


def route(variables: Mapping[str, str]) -> str:
    return CUSTOM if address(variables) else cloud(variables) or PUBLIC


def _from_user_settings() -> dict[str, str]:
    """The provider that the user's own settings.json gives Claude Code, unless our environment names one."""
    variables = _variables_in(claude_home() / "settings.json")
    return variables if route(os.environ) == PUBLIC != route(variables) else {}


def gateway_variables() -> dict[str, str]:
    return {**os.environ, **_from_user_settings()}


def terminal_variables(project: Path) -> dict[str, str]:
    """What its settings files set in that project. A repo is not trusted, so these are only compared."""
    own = project / ".claude"
    files = (claude_home() / "settings.json", own / "settings.json", own / "settings.local.json")
    return {name: value for file in files for name, value in _variables_in(file).items()}


def _variables_in(file: Path) -> dict[str, str]:
    named = settings_in(file).get("env")
    pairs = named.items() if isinstance(named, dict) else ()
    return {name: str(value) for name, value in pairs if _PROVIDER_VARIABLE.fullmatch(name)}
