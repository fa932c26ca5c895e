import contextlib
import ctypes


def give_back_free_memory() -> None:
    """Returns freed memory to the system. glibc would keep it, and no other C library has this call."""
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
