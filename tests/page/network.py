"""Machines of our own, as network namespaces. A browser uses every interface that it can see."""

import contextlib
import os
import socket
import ssl
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from selectors import EVENT_READ, DefaultSelector

# A socket stays in the namespace where it was made, whoever holds it.
_HAND_OUT_SOCKETS = """
import socket
channel = socket.socket(fileno=0)
while channel.recv(1):
    with socket.socket() as made:
        socket.send_fds(channel, [b"."], [made.fileno()])
"""
_AS_ROOT = not os.geteuid()


class Machine:
    def __init__(self, beside: "Machine | None" = None) -> None:
        """Only one made `beside` another can be wired to it."""
        self._channel, theirs = socket.socketpair()
        self._asking = threading.Lock()
        unshare = [*(beside.prefix if beside else []), "unshare", "--net"]
        if not (_AS_ROOT or beside):
            unshare.append("--map-root-user")
        with theirs:
            self._holder = subprocess.Popen(
                [*unshare, sys.executable, "-ISc", _HAND_OUT_SOCKETS], stdin=theirs
            )
        self.pid = self._holder.pid
        user = [] if _AS_ROOT else ["--user", "--preserve-credentials"]
        # Put before a command, it runs it on this machine.
        self.prefix: list[str] = ["nsenter", f"--target={self.pid}", "--net", *user]
        self.socket().close()
        self.ip("link set lo up")

    def close(self) -> None:
        self._channel.close()
        self._holder.wait()

    def ip(self, *commands: str) -> None:
        subprocess.run([*self.prefix, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)

    def listen(self, address: str, port: int) -> socket.socket:
        listener = self.socket()
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((address, port))
        listener.listen()
        return listener

    def connect(self, port: int, address: str = "127.0.0.1") -> socket.socket:
        with contextlib.ExitStack() as unless_connected:
            connection = unless_connected.enter_context(self.socket())
            connection.connect((address, port))
            unless_connected.pop_all()
        return connection

    def listens(self, port: int, address: str = "127.0.0.1") -> bool:
        with contextlib.suppress(OSError), self.connect(port, address):
            return True
        return False

    def socket(self) -> socket.socket:
        with self._asking:
            self._channel.send(b".")
            return socket.socket(fileno=socket.recv_fds(self._channel, 1, 1)[1][0])


@contextlib.contextmanager
def proxy(
    listener: socket.socket, connect: Callable[[], socket.socket], tls: ssl.SSLContext | None = None
) -> Iterator[int]:
    """Passes TCP on, and nothing else. Gives the listener's port."""

    def carry(near: socket.socket) -> None:
        with contextlib.suppress(OSError), contextlib.ExitStack() as opened:
            near = opened.enter_context(tls.wrap_socket(near, server_side=True) if tls else near)
            far, ends = opened.enter_context(connect()), opened.enter_context(DefaultSelector())
            for source, sink in ((near, far), (far, near)):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                ends.register(source, EVENT_READ, (source, sink))
            while True:
                for ready, _ in ends.select():
                    if not (data := ready.data[0].recv(65536)):
                        return
                    ready.data[1].sendall(data)

    def accept() -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=carry, args=(listener.accept()[0],), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    with listener:
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)
