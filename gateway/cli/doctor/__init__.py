"""`orderwire doctor`: checks each part, then the whole path."""

import asyncio
from collections.abc import Iterator

from gateway.base.settings import Settings
from gateway.cli.doctor import checks
from gateway.cli.doctor.self_call import check_call


def doctor(settings: Settings) -> bool:
    """Prints each finding as it is made. False if any is a failure."""
    failures = 0
    for finding in _findings(settings):
        print(finding, flush=True)
        failures += not finding.ok
    print(f"\nChecks that failed: {failures}." if failures else "\nNo check failed.")
    return not failures


def _findings(settings: Settings) -> Iterator[checks.Finding]:
    yield checks.check_git()
    yield checks.check_state_folder(settings)
    yield checks.check_projects(settings)
    yield from checks.check_ports(settings)
    yield (pi := checks.check_pi(settings))
    if pi.ok:
        yield asyncio.run(checks.check_model(settings))
        yield (downloads := checks.check_downloads(settings))
        if downloads.ok:
            yield from check_call(settings)
            # After the call, which should not wait for so large a download.
            yield checks.check_second_model(settings)
    yield from checks.check_history(settings.voice_state_dir / "orderwire.db")
