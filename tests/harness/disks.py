"""A small disk that a test can fill, in a mount namespace of its own."""

import shutil
import subprocess
from pathlib import Path

import pytest


def with_a_small_disk(folder: Path, size: str) -> list[str]:
    """The start of a command that runs the rest with a tmpfs on `folder`. Skips the test if it cannot."""
    mount = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        f'mount -t tmpfs -o size={size} none "$0" && exec "$@"',
        str(folder),
    ]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    return mount
