"""The command line: a module for each command."""

from gateway.cli.main import app

__all__ = ["app"]
