"""Changes a few settings in the user's config file, and leaves every other byte as it is."""

import contextlib
import os
import shutil
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from gateway.base.errors import StartError
from gateway.base.toml_values import toml_value

_BOM = "\ufeff"


@contextlib.contextmanager
def changed(file: Path, settings: Mapping[str, str | None]) -> Iterator[None]:
    """None removes a setting. If the block raises, the file goes back to what it was.

    The file is valid TOML without tables, as loading the settings has shown.
    """
    old = file.read_bytes().decode() if file.exists() else ""
    if settings:
        _write(file, _changed(old, settings))
    try:
        yield
    except StartError:
        if settings:
            _write(file, old)
        raise


def _write(file: Path, text: str) -> None:
    # A link into the user's dotfiles stays a link.
    file = file.resolve()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as new:
            new.write(text.encode())
            new.flush()
            os.fsync(new.fileno())
        if file.exists():
            shutil.copymode(file, new.name)
        Path(new.name).replace(file)
    except OSError as error:
        raise StartError(f"Could not write {file}: {error.strerror}.") from error


def _changed(text: str, settings: Mapping[str, str | None]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = {name: f"{name} = {toml_value(value)}" if value else "" for name, value in settings.items()}
    kept = [_BOM] if text.startswith(_BOM) else []
    for name, statement in _statements(text.removeprefix(_BOM), newline):
        if name and name in settings:
            statement = f"{lines.pop(name, '')}{_comment(statement)}".strip()
            statement += newline if statement else ""
        kept.append(statement)
    return "".join([*kept, *(line + newline for line in lines.values() if line)])


def _statements(text: str, newline: str) -> Iterator[tuple[str | None, str]]:
    """Each setting's name and whole text, however many lines it takes. A comment has no name."""
    statement = ""
    for line in (text if text.endswith("\n") or not text else text + newline).split("\n")[:-1]:
        statement += line + "\n"
        with contextlib.suppress(tomllib.TOMLDecodeError):
            yield next((name.upper() for name in tomllib.loads(statement)), None), statement
            statement = ""


def _comment(statement: str) -> str:
    """It starts at the first # before which the statement is whole."""
    for at in (at for at, letter in enumerate(statement) if letter == "#"):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            tomllib.loads(statement[:at])
            return f"  {statement[at:]}"
    return ""
