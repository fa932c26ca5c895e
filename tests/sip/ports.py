import contextlib
import itertools
import os
import socket

import psutil

# Below those that the system hands out. A port lies unbound until its peer has started, so each test worker
# has a range of its own, and goes through all of it before it comes to a port again.
_FIRST = 10_000 + 2000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 10)
_PORTS = itertools.cycle(range(_FIRST, _FIRST + 2000, 4))


def is_free(first: int) -> bool:
    """Whether it and the next three are, for UDP and TCP."""
    with contextlib.suppress(OSError), contextlib.ExitStack() as opened:
        for port in range(first, first + 4):
            for kind in (socket.SOCK_DGRAM, socket.SOCK_STREAM):
                sock = opened.enter_context(socket.socket(type=kind))
                sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, kind == socket.SOCK_STREAM)
                sock.bind(("127.0.0.1", port))
        return True
    return False


def free_port() -> int:
    return next(filter(is_free, _PORTS))


def udp(host: str = "127.0.0.1", port: int = 0) -> socket.socket:
    sock = socket.socket(type=socket.SOCK_DGRAM)
    sock.setblocking(False)
    sock.bind((host, port))
    return sock


def is_listening(pid: int, port: int) -> bool:
    """A short scenario may be over before its process is first looked at."""
    with contextlib.suppress(psutil.NoSuchProcess):
        return any(each.laddr and each.laddr.port == port for each in psutil.Process(pid).net_connections())
    return False


def drain(sock: socket.socket) -> list[bytes]:
    received = []
    with contextlib.suppress(BlockingIOError):
        while True:
            received.append(sock.recv(2048))
    return received
