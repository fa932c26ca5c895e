"""Writes TOML's plain values. The standard library only reads them."""

import json


def toml_value(value: str | float) -> str:
    """JSON's strings and numbers are valid TOML, except that TOML also escapes DEL."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
