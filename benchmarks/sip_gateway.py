"""The `orderwire` command, which on SIGUSR1 gives back the memory that it no longer uses.

Garbage that awaits a full collection, and what the allocator keeps, swing by more than a leak would add.
"""

import gc
import signal
import sys

from gateway.cli import app
from gateway.memory import give_back_free_memory

TIDIED = "The unused memory was given back"


def _tidy(*_: object) -> None:
    gc.collect()
    give_back_free_memory()
    print(TIDIED, file=sys.stderr, flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, _tidy)
    app()
