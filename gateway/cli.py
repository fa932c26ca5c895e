"""The command line. Each command imports what it needs, so that --help is instant."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from gateway.errors import StartError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except StartError as error:
        sys.exit(f"orderwire: {error}")


@app.callback(invoke_without_command=True)
def main(context: typer.Context) -> None:
    """A phone line to a coding agent. With no command, it runs the gateway."""
    if not context.invoked_subcommand:
        serve()


@app.command()
def serve(
    record: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save each call here, as a scenario for replay.")
    ] = None,
) -> None:
    """Run the gateway, and print the link to open."""
    from gateway.settings import load_settings

    with _plain_errors():
        settings = load_settings()
        from gateway import server

        server.serve(settings, record)


@app.command()
def replay(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Scenarios, folders of them, or audio files.")
    ],
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report with playback.")] = None,
    timeline: Annotated[bool, typer.Option("--timeline", help="Print the floor's decisions.")] = False,
) -> None:
    """Play scripted or recorded calls through the gateway, and check what comes of them."""
    from gateway.replay import command
    from gateway.settings import load_settings

    with _plain_errors():
        passed = command.replay(load_settings(), paths, junit, html, timeline)
    sys.exit(0 if passed else 1)


@app.command()
def setup() -> None:
    """Download and prepare pi, Whisper and the voice."""
    from gateway.loading import download
    from gateway.settings import load_settings

    with _plain_errors():
        download(load_settings())
    print("Everything is downloaded. Run `orderwire` to take calls.")


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}
)
def pi() -> None:
    """Run the bundled pi, to sign in (/login) or choose a model (/model)."""
    from gateway.agents.pi_install import pi_command, pi_environment
    from gateway.settings import load_settings

    with _plain_errors():
        command = pi_command(load_settings().pi_bin)
    # Straight from argv, since the option parser would swallow a "--".
    os.execve(command[0], [*command, *sys.argv[sys.argv.index("pi") + 1 :]], pi_environment())
