"""Writes TOML's plain values. The standard library only reads them."""

import json


def toml_value(value: str | float) -> str:
    """JSON's strings and numbers are TOML's too, but for the one character that only TOML escapes."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
