import contextlib
import ctypes


def give_back_free_memory() -> None:
    """glibc keeps what has been freed, and only it has this call."""
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
