"""Masks the secrets in a session's history, by the same rules as the agent's tools."""

import subprocess

from gateway.agents.pi.install import NODE, pi_environment
from gateway.base.bundled import PI_EXTENSION


def mask_history(json_lines: bytes) -> bytes:
    """The same records, with every string masked. It blocks, and raises OSError if it cannot mask."""
    node = subprocess.run(
        [NODE, PI_EXTENSION / "mask-history.ts"],
        input=json_lines,
        env=pi_environment(),
        capture_output=True,
    )
    if node.returncode:
        raise OSError("The secrets in the session's history could not be masked. Run `orderwire setup`.")
    return node.stdout
