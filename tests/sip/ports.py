import contextlib
import random
import socket

import psutil


def free_port() -> int:
    """The first of four that are free for UDP and TCP, below those that the system hands out."""
    while True:
        first = random.SystemRandom().randrange(10_000, 20_000, 4)
        with contextlib.suppress(OSError), contextlib.ExitStack() as opened:
            for port in range(first, first + 4):
                for kind in (socket.SOCK_DGRAM, socket.SOCK_STREAM):
                    opened.enter_context(socket.socket(type=kind)).bind(("127.0.0.1", port))
            return first


def udp(host: str = "127.0.0.1", port: int = 0) -> socket.socket:
    sock = socket.socket(type=socket.SOCK_DGRAM)
    sock.setblocking(False)
    sock.bind((host, port))
    return sock


def is_listening(pid: int, port: int) -> bool:
    return any(each.laddr and each.laddr.port == port for each in psutil.Process(pid).net_connections())
