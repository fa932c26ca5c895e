"""The command line. Each command imports what it needs, so that --help is instant."""

import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from gateway.base.errors import StartError

if TYPE_CHECKING:
    from gateway.base.settings import Settings


class _CommandLine(typer.Typer):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Ends any command's StartError with one line, and no traceback."""
        try:
            return super().__call__(*args, **kwargs)
        except StartError as error:
            sys.exit(f"orderwire: {error}")


app = _CommandLine(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _settings() -> "Settings":
    from gateway.base.settings import load_settings

    return load_settings()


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
    # Before the slower imports, so that a wrong setting is reported at once.
    settings = _settings()
    from gateway.cli.serve import serve

    serve(settings, record)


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
    from gateway.cli.replay import replay

    sys.exit(0 if replay(_settings(), paths, junit, html, timeline) else 1)


@app.command()
def setup() -> None:
    """Download and prepare pi, Whisper and the voice."""
    from gateway.cli.setup import setup

    setup(_settings())


_URL_HELP = "The HTTPS address of your proxy or certificate. Without it, Tailscale is used."
_MEDIA_HELP = "An address of this machine that the phone can reach, for the audio."
_CERT_HELP = "Serve HTTPS with this PEM certificate."
_KEY_HELP = "Its key, if that is in a file of its own."


@app.command()
def phone(
    url: Annotated[str | None, typer.Option(help=_URL_HELP)] = None,
    media_address: Annotated[list[str] | None, typer.Option(metavar="IP", help=_MEDIA_HELP)] = None,
    cert: Annotated[Path | None, typer.Option(metavar="FILE", help=_CERT_HELP)] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help=_KEY_HELP)] = None,
) -> None:
    """Make it reachable from a phone, and print a QR code."""
    from gateway.cli.phone import phone

    phone(url, media_address or [], cert, key)


@app.command()
def sessions(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[ID | WORDS...]", help="A session to open, or a search.")
    ] = None,
) -> None:
    """List pi and Claude Code sessions, or open one as a chat."""
    from gateway.cli.sessions import sessions

    sessions(words or [])


@app.command()
def ring() -> None:
    """Have the running gateway ring VOICE_SIP_OWNER, as a test."""
    from gateway.cli.client import Client

    client = Client(_settings())
    outcome = client.request("POST", "/api/ring")["last_ring"]
    print("Ringing VOICE_SIP_OWNER.", flush=True)
    while outcome == "ringing":
        time.sleep(0.2)
        outcome = client.request("GET", "/api/sip")["last_ring"]
    if outcome != "connected":
        raise StartError(f"The call did not get through: {outcome}.")
    print("Connected.")


@app.command()
def edit(
    chat: Annotated[str, typer.Argument(metavar="PROJECT", help="A project's name, or a chat's id.")],
    mode: Annotated[Literal["on", "off"], typer.Argument(metavar="on|off")],
) -> None:
    """Let an agent edit and run commands, with your approval."""
    from gateway.cli.client import Client

    client = Client(_settings())
    client.ensure_running()
    if all(known["id"] != chat for known in client.request("GET", "/api/chats")["chats"]):
        chat = client.request("POST", "/api/chats", {"project_dir": chat})["id"]
    changed = client.request("PATCH", f"/api/chats/{chat}/settings", {"edit_mode": mode == "on"})
    print(f"Edit mode is {mode} for {changed['project_dir']}.")


@app.command()
def doctor() -> None:
    """Check the whole path with a real call, and say what to mend."""
    from gateway.cli.doctor import doctor
    from gateway.cli.service import environment

    if environment.private_file().exists():
        print("The service is installed, so its settings are checked, and not this shell's.\n")
        environment.imitate()
    sys.exit(0 if doctor(_settings()) else 1)


devices = typer.Typer()
app.add_typer(devices, name="devices")


@devices.callback(invoke_without_command=True)
def list_devices(context: typer.Context) -> None:
    """List the signed-in devices, or sign one out."""
    from gateway.cli.devices import list_devices

    if not context.invoked_subcommand:
        list_devices(_settings())


@devices.command()
def remove(device_id: Annotated[str, typer.Argument(metavar="ID", help="As the list shows it.")]) -> None:
    """Sign a device out, and end its calls."""
    from gateway.cli.devices import remove_device

    remove_device(_settings(), device_id)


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
    from gateway.cli.service import install

    sys.exit(0 if install(_settings(), keep_keys) else 1)


@service.command()
def uninstall() -> None:
    """Stop it, and remove it and its keys. Chats are kept."""
    from gateway.cli.service import uninstall

    uninstall()


@service.command()
def status() -> None:
    """Say whether it would answer a call."""
    from gateway.cli.service import status

    sys.exit(0 if status() else 1)


@service.command(hidden=True)
def run() -> None:
    from gateway.cli.service import environment

    environment.adopt()
    serve()


@service.command(hidden=True)
def check() -> None:
    from gateway.cli.service import check

    sys.exit(0 if check() else 1)


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}
)
def pi() -> None:
    """Run the bundled pi, to sign in (/login) or pick a /model."""
    from gateway.agents.pi.install import pi_command, pi_environment

    command = pi_command(_settings().pi_bin)
    # Straight from argv, since the option parser would swallow a "--".
    os.execve(command[0], [*command, *sys.argv[sys.argv.index("pi") + 1 :]], pi_environment())
