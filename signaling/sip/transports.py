"""The sockets that signalling uses: UDP, TCP and TLS (RFC 3261, 18)."""

import asyncio
import contextlib
import dataclasses
import socket
import ssl
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine
from ipaddress import ip_address
from typing import Any

from sipmessage import URI

from signaling.network import Network, family
from signaling.sip.flow import Address, Flow, may_send_to, transport_of
from signaling.sip.listeners import Listeners, datagrams
from signaling.sip.locate import locate
from signaling.sip.messages import MAX_MESSAGE_BYTES
from signaling.sip.streams import Stream

MAX_CONNECTIONS = 64
# A connection whose peer has not been let in by then is closed.
_PROBATION_S = 32
_CONNECT_TIMEOUT_S = 8
# More from one sender in a second are dropped unread, so that a flood leaves time for the frames.
_MAX_MESSAGES_PER_S = 200


class Transports:
    def __init__(self, network: Network, take: Callable[[bytes, Flow], None], trust: ssl.SSLContext) -> None:
        self._network, self._take, self._trust = network, take, trust
        self.listening: list[tuple[str, Address]] = []
        # For a local address: a registrar, and the address that it saw us at (RFC 3581).
        self.seen_at: dict[Address, tuple[str, Address]] = {}
        self._datagram_sockets: list[socket.socket] = []
        self._accepted: dict[Stream, asyncio.Task[None]] = {}
        self._dialled: dict[tuple[str, Address, str], Stream] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._second, self._counts = 0, Counter[Address]()

    @property
    def connections(self) -> int:
        return len(self._accepted) + sum(not stream.gone.is_set() for stream in self._dialled.values())

    @contextlib.asynccontextmanager
    async def running(self, listeners: Listeners, identity: ssl.SSLContext | None) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        with contextlib.ExitStack() as opened:
            try:
                for transport, sock in listeners:
                    opened.enter_context(sock)
                    self.listening.append((transport, sock.getsockname()[:2]))
                    if transport == "udp":
                        self._datagram_sockets.append(sock)
                        loop.add_reader(sock, self._read, sock)
                        opened.callback(loop.remove_reader, sock)
                    else:
                        self._spawn(self._accept(sock, transport, identity if transport == "tls" else None))
                yield
            finally:
                for stream in self._dialled.values():
                    stream.close()
                for task in self._tasks:
                    task.cancel()
                await asyncio.gather(*self._tasks, return_exceptions=True)

    async def connect(self, uri: URI, address: Address) -> Flow:
        """A certificate must name the URI's host, whatever DNS said (RFC 5922, 7.3). Raises OSError."""
        if (transport := transport_of(uri)) == "udp":
            return self._datagram_flow(self._socket_for(address), address)
        self._dialled = {key: stream for key, stream in self._dialled.items() if not stream.gone.is_set()}
        if not (stream := self._dialled.get(key := (transport, address, uri.host))):
            if len(self._dialled) >= MAX_CONNECTIONS:
                next(iter(self._dialled.values())).close()
            stream, loop = self._stream(transport), asyncio.get_running_loop()
            trust, name = (self._trust, uri.host.strip("[]")) if transport == "tls" else (None, None)
            async with asyncio.timeout(_CONNECT_TIMEOUT_S):
                await loop.create_connection(lambda: stream, *address, ssl=trust, server_hostname=name)
            if self._dialled.setdefault(key, stream) is not stream:
                stream.close()
        if not (flow := self._dialled[key].flow):
            raise ConnectionResetError("the connection was closed")
        return flow

    def drop(self, flow: Flow) -> None:
        """Closes a connection of ours, so that the next `connect` makes a new one."""
        for stream in self._dialled.values():
            if stream.flow is flow:
                stream.close()

    async def reach(self, uri: URI) -> Flow:
        """By the first of its addresses that takes a connection. Raises OSError."""
        *others, last = await locate(uri)
        for address in others:
            with contextlib.suppress(OSError):
                return await self.connect(uri, address)
        return await self.connect(uri, last)

    def flow_to(self, uri: URI, like: Flow) -> Flow:
        """One that finds its way when it is first used. What began under TLS never goes in the clear."""
        uri = dataclasses.replace(uri, scheme="sips") if like.transport == "tls" else uri

        async def deliver(data: bytes) -> None:
            with contextlib.suppress(OSError):
                allowed = (each for each in await locate(uri) if may_send_to(each[0], like.peer[0]))
                flow = await self.connect(uri, address) if (address := next(allowed, None)) else like
                flow.write(data, flow.peer)

        def write(data: bytes, _: Address) -> None:
            self._spawn(deliver(data))

        return Flow(transport_of(uri), like.local, like.peer, like.announced, write)

    def announced(self, local: Address, peer: str) -> Address:
        if (host := self._network.announced(local[0], peer)) != local[0] or local not in self.seen_at:
            return host, local[1]
        registrar, seen = self.seen_at[local]
        return (
            seen
            if peer == registrar or (ip_address(peer).is_global and ip_address(seen[0]).is_global)
            else local
        )

    def is_ours(self, address: Address) -> bool:
        """Whether its host is this machine."""
        try:
            source = _source_towards(address)
        except OSError:
            return False
        return address[0] in (source, self._network.announced(source, address[0]))

    def _read(self, sock: socket.socket) -> None:
        for data, peer in datagrams(sock, MAX_MESSAGE_BYTES + 1):
            if self._within_rate(peer):
                with contextlib.suppress(OSError):
                    self._take(data, self._datagram_flow(sock, peer))

    def _datagram_flow(self, sock: socket.socket, peer: Address) -> Flow:
        def write(data: bytes, to: Address) -> None:
            with contextlib.suppress(OSError):
                sock.sendto(data, to)

        host, port = sock.getsockname()[:2]
        local = _source_towards(peer) if ip_address(host).is_unspecified else host, port
        return Flow("udp", local, peer, self.announced(local, peer[0]), write)

    def _socket_for(self, peer: Address) -> socket.socket:
        """The listener that has the best way there."""
        source = _source_towards(peer)
        hosts = {
            sock.getsockname()[0]: sock for sock in self._datagram_sockets if sock.family == family(source)
        }
        usable = (host for host in hosts if ip_address(host).is_loopback == ip_address(source).is_loopback)
        if host := next((host for host in (source, "0.0.0.0", "::", *usable) if host in hosts), None):
            return hosts[host]
        raise OSError(f"no UDP listener has a route to {peer[0]}")

    def _stream(self, transport: str) -> Stream:
        def flow_for(stream: Stream, local: Address, peer: Address) -> Flow:
            return Flow(transport, local, peer, self.announced(local, peer[0]), stream.write)

        def take(data: bytes, flow: Flow) -> None:
            if not self._within_rate(flow.peer):
                stream.close()
            elif data:
                self._take(data, flow)

        return (stream := Stream(flow_for, take))

    async def _accept(self, listener: socket.socket, transport: str, identity: ssl.SSLContext | None) -> None:
        while True:
            try:
                sock, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:
                await asyncio.sleep(0.1)
                continue
            if len(self._accepted) >= MAX_CONNECTIONS:
                # The oldest stranger goes, so that strangers cannot keep the owner out.
                strangers = (each for each in self._accepted if not (each.flow and each.flow.kept))
                self._accepted.pop(next(strangers, next(iter(self._accepted)))).cancel()
            stream = self._stream(transport)
            self._accepted[stream] = self._spawn(self._serve(stream, sock, identity))
            await asyncio.sleep(0)

    async def _serve(self, stream: Stream, sock: socket.socket, identity: ssl.SSLContext | None) -> None:
        try:
            with contextlib.suppress(OSError):
                async with asyncio.timeout(_PROBATION_S):
                    await asyncio.get_running_loop().connect_accepted_socket(
                        lambda: stream, sock, ssl=identity
                    )
                    await stream.gone.wait()
            if stream.flow and stream.flow.kept:
                await stream.gone.wait()
        finally:
            stream.close()
            self._accepted.pop(stream, None)

    def _within_rate(self, peer: Address) -> bool:
        if (second := int(asyncio.get_running_loop().time())) != self._second:
            self._second, self._counts = second, Counter()
        self._counts[peer] += 1
        return self._counts[peer] <= _MAX_MESSAGES_PER_S

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task


def _source_towards(peer: Address) -> str:
    """Connecting a UDP socket asks the routing table, and sends nothing."""
    with socket.socket(family(peer[0]), socket.SOCK_DGRAM) as probe:
        probe.connect(peer)
        return str(probe.getsockname()[0])
