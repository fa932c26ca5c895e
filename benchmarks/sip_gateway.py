"""The `orderwire` command, which on SIGUSR1 gives back the memory that it no longer uses.

Garbage that awaits a full collection, and what the allocator keeps, swing by more than a leak would add.
"""

import ctypes
import gc
import signal
import sys

from gateway.cli import app

TIDIED = "The unused memory was given back"


def _tidy(*_: object) -> None:
    gc.collect()
    # Only glibc has it.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    print(TIDIED, file=sys.stderr, flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, _tidy)
    app()
