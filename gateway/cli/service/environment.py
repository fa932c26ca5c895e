"""What the service takes over from the shell that installed it."""

import contextlib
import json
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

import typer

from gateway.agents.pi.session import pi_home
from gateway.base.errors import StartError
from gateway.base.settings import Settings, config_file
from gateway.base.state import replace_file

# Needed before the process starts, or to find the private file. None of them can hold a secret.
_IN_THE_UNIT = re.compile(r"PATH|LD_LIBRARY_PATH|LANG|LC_ALL|XDG_(CONFIG|DATA|CACHE)_HOME")
# A proxy's address can hold a password, and so can the gateway's own settings.
_SETTINGS = re.compile(
    r"PI_(CODING_AGENT_DIR|CACHE_RETENTION)|CLAUDE_CONFIG_DIR|CUDA_VISIBLE_DEVICES|HF_(HOME|ENDPOINT)"
    r"|HF_HUB_(OFFLINE|DISABLE_XET|(ETAG|DOWNLOAD)_TIMEOUT)"
    r"|(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|GIT_SSH_COMMAND"
)
# Where a provider is reached. These are kept without asking, or a stored login would go to the public host.
_ADDRESSES = re.compile(
    r"ANTHROPIC_(\w+_)?BASE_URL|OPENAI_(BASE_URL|API_BASE)|GOOGLE_GEMINI_BASE_URL"
    r"|CLAUDE_CODE_(USE_\w+|SKIP_\w+_AUTH)|CLOUD_ML_REGION"
)
# Keys, and the accounts that they belong to.
_PROVIDERS = re.compile(
    r".*_API_KEY|(ANTHROPIC|AWS|AZURE_OPENAI|GOOGLE_CLOUD)_.*|CLOUDFLARE_(ACCOUNT|GATEWAY)_ID"
    r"|(COPILOT_GITHUB|HF|CLAUDE_CODE_OAUTH)_TOKEN|GCLOUD_PROJECT"
    r"|GOOGLE_(APPLICATION_CREDENTIALS|TTS_SERVICE_ACCOUNT_JSON)"
)


def private_file() -> Path:
    return config_file().with_name("service.json")


def for_the_unit() -> dict[str, str]:
    return _matching(_IN_THE_UNIT, os.environ)


def settings() -> dict[str, str]:
    own = re.compile("|".join(name.upper() for name in Settings.model_fields))
    found = _matching(own, os.environ) | _matching(_SETTINGS, os.environ)
    no_keys = {name: value for name, value in found.items() if not _PROVIDERS.fullmatch(name)}
    return no_keys | _matching(_ADDRESSES, os.environ)


def keys_to_keep(wanted: bool | None) -> dict[str, str]:
    """The providers' keys to store. Those stored before stay, unless the user says to keep none."""
    if wanted is False:
        return {}
    kept, offered = _kept_keys(), _matching(_key_names(), os.environ)
    # This shell's addresses are among the settings. An earlier one stays only where the shell has none.
    for name in _matching(_ADDRESSES, os.environ):
        kept.pop(name, None)
        offered.pop(name, None)
    names = ", ".join(name for name, value in offered.items() if kept.get(name) != value)
    if names and wanted is None:
        question = (
            f"The service cannot see this shell's {names}. Keep a copy in a file that only you can read?"
        )
        wanted = sys.stdin.isatty() and typer.confirm(question)
        if not wanted:
            print(f"Not kept: {names}. To keep them, add --keep-keys.")
    return kept | offered if wanted else kept


def _key_names() -> re.Pattern[str]:
    """The keys' variables, including any $NAME or ${NAME} that pi's models.json has for a provider."""
    named = []
    with contextlib.suppress(OSError):
        named = re.findall(r"\$\{?(\w+)", (pi_home() / "models.json").read_text(errors="replace"))
    return re.compile("|".join([_PROVIDERS.pattern, *named]))


def _kept_keys() -> dict[str, str]:
    """The keys from an earlier install, with the addresses that they are for."""
    with contextlib.suppress(StartError):
        variables = _read()[1]
        return _matching(_key_names(), variables) | _matching(_ADDRESSES, variables)
    return {}


def keep(variables: Mapping[str, str]) -> None:
    """Stores the variables and the present folder, on which relative paths and the default project depend."""
    file = private_file()
    file.parent.mkdir(parents=True, exist_ok=True)
    kept = {"folder": str(Path.cwd()), "variables": dict(variables)}
    replace_file(file, json.dumps(kept, indent=2).encode())


def adopt() -> None:
    """Makes this process's environment the service's."""
    folder, variables = _read()
    os.environ.update(variables)
    with contextlib.suppress(OSError):
        os.chdir(folder)


def imitate() -> None:
    """As `adopt`, for a command in a shell: it first drops the shell's settings, which the service lacks."""
    for name in settings():
        del os.environ[name]
    adopt()


def _read() -> tuple[str, dict[str, str]]:
    try:
        kept = json.loads(private_file().read_bytes())
        return str(kept["folder"]), {name: str(value) for name, value in kept["variables"].items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise StartError(f"Could not read {private_file()}. Run `orderwire service install`.") from error


def _matching(names: re.Pattern[str], variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in sorted(variables.items()) if value and names.fullmatch(name)}
