"""Where the page and pi's extension are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside this package. A checkout has them beside it.
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent

WEB = _ROOT / "web"
PI_EXTENSION = _ROOT / "pi_extension"
