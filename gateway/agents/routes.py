"""Where the user has sent Claude Code's requests, by the variables that it obeys."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from gateway.agents.homes import claude_home, settings_in
from gateway.language.errors import SpokenError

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


def cloud(variables: Mapping[str, str]) -> str | None:
    for switch, name in _CLOUDS.items():
        if variables.get(f"CLAUDE_CODE_USE_{switch}", "").lower() in ("1", "true", "yes", "on"):
            return name
    return None


def address(variables: Mapping[str, str]) -> str:
    """The one that is set in place of the provider's own, or nothing."""
    switch = next((switch for switch, name in _CLOUDS.items() if name == cloud(variables)), "")
    name = f"ANTHROPIC_{switch.removeprefix('ANTHROPIC_')}_BASE_URL" if switch else "ANTHROPIC_BASE_URL"
    url = variables.get(name, "").rstrip("/")
    return "" if url == _PUBLIC_URL else url


def route(variables: Mapping[str, str]) -> str:
    return CUSTOM if address(variables) else cloud(variables) or PUBLIC


def from_user_settings() -> dict[str, str]:
    """The provider that the user's own settings.json gives Claude Code, unless our environment names one."""
    variables = _variables_in(claude_home() / "settings.json")
    return variables if route(os.environ) == PUBLIC != route(variables) else {}


def in_the_gateway() -> dict[str, str]:
    return {**os.environ, **from_user_settings()}


def in_a_terminal(project: Path) -> dict[str, str]:
    """What the settings give Claude Code there. A repo is not trusted, so this is never obeyed."""
    own = project / ".claude"
    files = (claude_home() / "settings.json", own / "settings.json", own / "settings.local.json")
    return {name: value for file in files for name, value in _variables_in(file).items()}


def not_available(provider: str, advice: str) -> SpokenError:
    return SpokenError(
        f"This chat belongs with {provider}, which is not set up here, so I sent nothing. "
        "Set that up, or choose a model for this chat.",
        advice,
    )


def _variables_in(file: Path) -> dict[str, str]:
    named = settings_in(file).get("env")
    pairs = named.items() if isinstance(named, dict) else ()
    return {name: str(value) for name, value in pairs if _PROVIDER_VARIABLE.fullmatch(name)}
