"""`orderwire doctor`: checks each part, then the whole path."""

import asyncio
from collections.abc import Iterator

from gateway.base.settings import Settings
from gateway.cli.doctor import machine
from gateway.cli.doctor.agent import check_model, check_pi
from gateway.cli.doctor.finding import Finding
from gateway.cli.doctor.history import check_history
from gateway.cli.doctor.ports import check_ports
from gateway.cli.doctor.self_call import check_call


def doctor(settings: Settings) -> bool:
    """Prints each finding as it is made. False if any is a failure."""
    failures = 0
    for finding in _findings(settings):
        print(finding, flush=True)
        failures += not finding.ok
    print(f"\nChecks that failed: {failures}." if failures else "\nNo check failed.")
    return not failures


def _findings(settings: Settings) -> Iterator[Finding]:
    yield machine.check_git()
    yield machine.check_state_folder(settings)
    yield machine.check_projects(settings)
    yield from check_ports(settings)
    yield (pi := check_pi(settings))
    if pi.ok:
        yield asyncio.run(check_model(settings))
        yield (downloads := machine.check_downloads(settings))
        if downloads.ok:
            yield from check_call(settings)
            # After the call, which should not wait for so large a download.
            yield machine.check_second_model(settings)
    yield from check_history(settings.voice_state_dir / "orderwire.db")
