"""Puts `tailscale serve` in front of the gateway. Only the user's tailnet can then reach it."""

import json
import shutil
import subprocess
from typing import Any

from gateway.base.errors import StartError

# The Mac app does not put its command on PATH.
_PROGRAMS = ("tailscale", "/Applications/Tailscale.app/Contents/MacOS/Tailscale")
_PORTS = range(8443, 8463)


def serve(target: str) -> tuple[str, list[str]]:
    """The HTTPS address that now leads to `target`, and this machine's addresses in the tailnet."""
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if not program:
        raise StartError(
            "A phone needs HTTPS. Install Tailscale here and on the phone and run this again, "
            "or give --url for your own proxy, with --cert and --key for your own certificate."
        )
    status = _ask(program, "status")
    if status.get("BackendState") != "Running":
        raise StartError("Tailscale is not connected. Run `tailscale up`, then this again.")
    name = status["Self"]["DNSName"].removesuffix(".")
    port = _port_for(target, name, _ask(program, "serve", "status"))
    # On the user's terminal, since the first time it shows a link that turns HTTPS on for the tailnet.
    if subprocess.run([program, "serve", "--bg", f"--https={port}", target]).returncode:
        raise StartError("`tailscale serve` failed. Do what it says above, then run this again.")
    return f"https://{name}:{port}", status["Self"]["TailscaleIPs"]


def _port_for(target: str, name: str, served: dict[str, Any]) -> int:
    """One that already leads to us, or else a free one: whatever else the user serves stays as it is."""
    ports = [port for port in (443, *_PORTS) if not served.get("AllowFunnel", {}).get(f"{name}:{port}")]
    for port in ports:
        if served.get("Web", {}).get(f"{name}:{port}", {}).get("Handlers") == {"/": {"Proxy": target}}:
            return port
    for port in ports:
        if str(port) not in served.get("TCP", {}):
            return port
    raise StartError("Tailscale has no free port. `tailscale serve status` shows what uses them.")


def _ask(program: str, *command: str) -> dict[str, Any]:
    answer = subprocess.run([program, *command, "--json"], capture_output=True, text=True)
    try:
        return dict(json.loads(answer.stdout) or {})
    except ValueError:
        cause = " ".join((answer.stderr or answer.stdout).split())
        raise StartError(f"Tailscale did not answer ({cause}). Start it, then run this again.") from None
