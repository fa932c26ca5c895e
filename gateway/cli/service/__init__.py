"""`orderwire service`: the gateway, kept running by the system."""

import asyncio
import sys
import time

from gateway.base.errors import StartError
from gateway.base.settings import Settings, load_settings
from gateway.cli.client import ORDERWIRE, Client
from gateway.cli.service import environment
from gateway.cli.service.supervisors import Launchd, Supervisor, Systemd

_LAUNCH_LIMIT_S, _READY_LIMIT_S = 4, 120


def supervisor() -> Supervisor:
    return Launchd() if sys.platform == "darwin" else Systemd()


def install(settings: Settings, keep_keys: bool | None) -> bool:
    """Installs the service afresh. False if the model did not answer. If `keep_keys` is None, it asks."""
    from gateway.cli.setup import download

    system, client = supervisor(), Client(settings)
    system.check_present()
    if client.running() and not system.pid():
        raise StartError(f"A gateway is running at {client.url}. Stop it, so that the service can take over.")
    download(settings)
    private, public = environment.settings() | environment.keys_to_keep(keep_keys), environment.for_the_unit()
    _stop(system)
    try:
        environment.keep(private)
        system.file.parent.mkdir(parents=True, exist_ok=True)
        system.file.write_bytes(system.definition([*ORDERWIRE, "service", "run"], public))
    except OSError as error:
        raise StartError(f"Could not install the service: {error}.") from error
    print(f"Wrote {system.file}.")
    if private:
        print(f"Kept in {environment.private_file()}, which only you can read: {', '.join(private)}.")
    system.start()
    _wait_until_ready(system, client)
    print(f"The service is running. Open {client.link()}", flush=True)
    answered = system.run_inside([*ORDERWIRE, "service", "check"], public) == 0
    if caveat := system.caveat():
        print(caveat)
    return answered


def uninstall() -> None:
    system = supervisor()
    installed = system.file.exists()
    if installed:
        system.check_present()
        _stop(system)
    for file in (system.file, environment.private_file()):
        file.unlink(missing_ok=True)
    print("Removed the service and its keys. Your chats are kept." if installed else "It is not installed.")


def status() -> bool:
    """True if the service would answer a call."""
    system = supervisor()
    if not system.file.exists():
        print("The service is not installed. Run `orderwire service install`.")
        return False
    system.check_present()
    environment.imitate()
    client, pid = Client(load_settings()), system.pid()
    ready = bool(pid) and client.running()
    if ready:
        print(f"The service is running as process {pid}. Open {client.link()}")
    else:
        print(f"The service is installed, but is not {'answering yet' if pid else 'running'}.")
    print(f"For its log, run `{system.log}`.")
    if caveat := system.caveat():
        print(caveat)
    return ready


def check() -> bool:
    """Makes one model request. `install` runs this in the service's environment."""
    from gateway.cli.doctor.checks import check_model

    environment.adopt()
    finding = asyncio.run(check_model(load_settings()))
    print(f"From the service's own environment: {finding.text}")
    if not finding.ok:
        print("A sign-in takes effect at once. For a key, run `orderwire service install --keep-keys`.")
    return finding.ok


def _stop(system: Supervisor) -> None:
    if system.pid():
        print("Stopping the service, once its running work has ended.", flush=True)
    system.stop()


def _wait_until_ready(system: Supervisor, client: Client) -> None:
    began_at, first = time.monotonic(), None
    while not client.running():
        pid = system.pid()
        first = first or pid
        if pid != first or time.monotonic() - began_at > (_READY_LIMIT_S if pid else _LAUNCH_LIMIT_S):
            raise StartError(f"The service is installed, but did not start. See `{system.log}`.")
        time.sleep(0.2)
