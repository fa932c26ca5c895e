"""What a save path and a notes branch may be called."""

import posixpath
import re

from gateway.workspace.secret_files import fold, is_secret

DEFAULT_BRANCH = "orderwire-notes"

_MAX_PATH_CHARS = 1024
_MAX_NAME_BYTES = 250
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# The rules of git-check-ref-format(1), and the names that git would take for something else.
_NOT_A_BRANCH = re.compile(
    r"[ ~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-/+]|[/.]$|^(@|HEAD|)$|^refs/", re.IGNORECASE
)


def _is_hidden(path: str) -> bool:
    """Dot folders hold tools' settings, and secrets are never notes."""
    return is_secret(path) or any(name.startswith(".") for name in fold(path).split("/"))


def check_save_path(text: str) -> str:
    """The path in its plain form."""
    path = posixpath.normpath(text)
    # No shell expands it, so `~/notes` would make a folder named `~`, which is dangerous to remove.
    is_outside = path.startswith(("/", "~", "$"))
    if len(text) > _MAX_PATH_CHARS or not _can_be_written(text) or is_outside or _is_hidden(path):
        raise ValueError(
            "The save path must be a folder inside the project, such as docs/notes, "
            "with no part that starts with a dot or names a secret, and no ~ or $ in front"
        )
    return path


def check_branch(text: str) -> str:
    if not _can_be_written(text) or len(text.encode()) > _MAX_NAME_BYTES or _NOT_A_BRANCH.search(text):
        raise ValueError(f"The notes branch needs a name that git allows, such as {DEFAULT_BRANCH}")
    return text


def _can_be_written(path: str) -> bool:
    return not _UNWRITABLE.search(path) and all(
        len(name.encode()) <= _MAX_NAME_BYTES for name in path.split("/")
    )
