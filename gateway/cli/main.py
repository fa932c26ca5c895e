"""The command line. Each command imports what it needs, so that --help is instant."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

from gateway.base.errors import StartError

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
    from gateway.base.settings import load_settings

    with _plain_errors():
        settings = load_settings()
        from gateway.cli import serve as start

        start.serve(settings, record)


@app.command()
def replay(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Scenarios, folders of them, or audio files.")
    ],
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report with playback.")] = None,
    timeline: Annotated[bool, typer.Option("--timeline", help="Print the floor's decisions.")] = False,
) -> None:
    """Play scripted or recorded calls, and check the outcome."""
    from gateway.base.settings import load_settings
    from gateway.replay import command

    with _plain_errors():
        passed = command.replay(load_settings(), paths, junit, html, timeline)
    sys.exit(0 if passed else 1)


@app.command()
def setup() -> None:
    """Download and prepare pi, Whisper and the voice."""
    from gateway.base.settings import load_settings
    from gateway.loading import download
    from gateway.stt.whisper.second_model import second_folder

    with _plain_errors():
        download(settings := load_settings())
        second_folder(settings.whisper_model, settings.whisper_second_model)
    print("Everything is downloaded. Run `orderwire` to take calls.")


@app.command()
def phone(
    url: Annotated[
        str | None,
        typer.Option(help="The HTTPS address of your proxy or certificate. Without it, Tailscale is used."),
    ] = None,
    media_address: Annotated[
        list[str] | None,
        typer.Option(
            metavar="IP", help="An address of this machine that the phone can reach, for the audio."
        ),
    ] = None,
    cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Serve HTTPS with this PEM certificate.")
    ] = None,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Its key, if that is in a file of its own.")
    ] = None,
) -> None:
    """Make it reachable from a phone, and print a QR code."""
    from gateway.phone import command

    with _plain_errors():
        command.phone(url, media_address or [], cert, key)


@app.command()
def sessions(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[ID | WORDS...]", help="A session to open, or a search.")
    ] = None,
) -> None:
    """List pi and Claude Code sessions, or open one as a chat."""
    from gateway.cli import sessions as sessions_command

    with _plain_errors():
        sessions_command.sessions(words or [])


@app.command()
def ring() -> None:
    """Have the running gateway ring VOICE_SIP_OWNER, as a test."""
    from gateway.base.settings import load_settings
    from gateway.cli import sip as command

    with _plain_errors():
        command.ring(load_settings())


@app.command()
def edit(
    chat: Annotated[str, typer.Argument(metavar="PROJECT", help="A project's name, or a chat's id.")],
    mode: Annotated[Literal["on", "off"], typer.Argument(metavar="on|off")],
) -> None:
    """Let an agent edit and run commands, with your approval."""
    from gateway.base.settings import load_settings
    from gateway.cli.client import Client

    with _plain_errors():
        client = Client(load_settings())
        client.ensure_running()
        if all(known["id"] != chat for known in client.request("GET", "/api/chats")["chats"]):
            chat = client.request("POST", "/api/chats", {"project_dir": chat})["id"]
        changed = client.request("PATCH", f"/api/chats/{chat}/settings", {"edit_mode": mode == "on"})
    print(f"Edit mode is {mode} for {changed['project_dir']}.")


@app.command()
def doctor() -> None:
    """Check the whole path with a real call, and say what to mend."""
    from gateway.base.settings import load_settings
    from gateway.cli.doctor import command
    from gateway.cli.service import environment

    with _plain_errors():
        if environment.private_file().exists():
            print("The service is installed, so its settings are checked, and not this shell's.\n")
            environment.imitate()
        sys.exit(0 if command.doctor(load_settings()) else 1)


devices = typer.Typer()
app.add_typer(devices, name="devices")


@devices.callback(invoke_without_command=True)
def list_devices(context: typer.Context) -> None:
    """List the signed-in devices, or sign one out."""
    from gateway.base.settings import load_settings
    from gateway.phone import devices_command

    if not context.invoked_subcommand:
        with _plain_errors():
            devices_command.list_devices(load_settings())


@devices.command()
def remove(device_id: Annotated[str, typer.Argument(metavar="ID", help="As the list shows it.")]) -> None:
    """Sign a device out, and end its calls."""
    from gateway.base.settings import load_settings
    from gateway.phone import devices_command

    with _plain_errors():
        devices_command.remove_device(load_settings(), device_id)


service = typer.Typer(help="Have systemd or launchd keep the gateway running.", no_args_is_help=True)
app.add_typer(service, name="service")


@service.command()
def install(
    keep_keys: Annotated[
        bool | None,
        typer.Option(help="Keep this shell's provider keys in a private file. By default, it asks."),
    ] = None,
) -> None:
    """Start it now and at each login, with this shell's settings and PATH."""
    from gateway.base.settings import load_settings
    from gateway.cli.service import command

    with _plain_errors():
        sys.exit(0 if command.install(load_settings(), keep_keys) else 1)


@service.command()
def uninstall() -> None:
    """Stop it, and remove it and its keys. Chats are kept."""
    from gateway.cli.service import command

    with _plain_errors():
        command.uninstall()


@service.command()
def status() -> None:
    """Say whether it would answer a call."""
    from gateway.cli.service import command

    with _plain_errors():
        sys.exit(0 if command.status() else 1)


@service.command(hidden=True)
def run() -> None:
    from gateway.cli.service import environment

    with _plain_errors():
        environment.adopt()
    serve()


@service.command(hidden=True)
def check() -> None:
    from gateway.cli.service import command

    with _plain_errors():
        sys.exit(0 if command.check() else 1)


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}
)
def pi() -> None:
    """Run the bundled pi, to sign in (/login) or pick a /model."""
    from gateway.agents.pi.install import pi_command, pi_environment
    from gateway.base.settings import load_settings

    with _plain_errors():
        command = pi_command(load_settings().pi_bin)
    # Straight from argv, since the option parser would swallow a "--".
    os.execve(command[0], [*command, *sys.argv[sys.argv.index("pi") + 1 :]], pi_environment())
