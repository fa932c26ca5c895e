"""The harness's caller, over SIP and PCMU, with aiortc's jitter buffer and none of the user agent's code."""

import asyncio
import contextlib
import hashlib
import random
import re
import secrets
import struct
from collections.abc import AsyncIterator

from aiortc.codecs.base import EncoderConfig
from aiortc.codecs.g711 import PcmuDecoder, PcmuEncoder
from aiortc.jitterbuffer import JitterBuffer
from aiortc.rtp import RtpPacket

from tests.harness.caller import Caller, Room
from tests.harness.gateway import Gateway
from tests.sip.ports import udp

USER, PASSWORD, PIN = "owner", "correct-horse", "480213"
SOFTPHONE = {"VOICE_SIP_LISTEN": "udp:127.0.0.1:0", "VOICE_SIP_USER": USER, "VOICE_SIP_PASSWORD": PASSWORD}


def sip_port(gateway: Gateway, transport: str = "udp") -> int:
    places = gateway.http.get("/api/sip").raise_for_status().json()["listening"]
    return next(int(place.rpartition(":")[2]) for place in places if place.startswith(transport))


def header(message: str, name: str) -> str:
    found = re.search(rf"^{name}: (.*)\r$", message, re.M)
    return found[1] if found else ""


def authorization(challenge: str, method: str, uri: str, password: str = PASSWORD, count: int = 1) -> str:
    def md5(*parts: str) -> str:
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    given = dict(re.findall(r'(\w+)="([^"]*)"', header(challenge, "WWW-Authenticate")))
    realm, nonce = given["realm"], given["nonce"]
    proof = md5(md5(USER, realm, password), nonce, f"{count:08x}", "c", "auth", md5(method, uri))
    return (
        f'Authorization: Digest username="{USER}", realm="{realm}", nonce="{nonce}", uri="{uri}", '
        f'qop=auth, nc={count:08x}, cnonce="c", response="{proof}"\r\n'
    )


class Phone(Caller):
    def __init__(
        self, port: int, room: Room | None = None, host: str = "127.0.0.1", caller: str = USER
    ) -> None:
        super().__init__("pcmu", room)
        self.gateway, self.signalling, self.media = ("127.0.0.1", port), udp(host), udp(host)
        # The share of its packets that is lost, and the most that one is delayed.
        self.loss, self.jitter_s = 0.0, 0.0
        self.got_bye = False
        self._from, self._to = f"<sip:{caller}@{host}>;tag={secrets.token_hex(4)}", ""
        self._call_id, self._sequence, self.uri = secrets.token_hex(8), 0, ""
        self._packets = self._timestamp = 0
        self._tasks: list[asyncio.Task[None]] = []
        self._loop = asyncio.get_running_loop()

    @property
    def hung_up(self) -> bool:
        return self.got_bye

    def request(self, method: str, headers: str = "", body: str = "") -> str:
        self._sequence += method != "ACK"
        here = "{}:{}".format(*self.signalling.getsockname())
        return (
            f"{method} {self.uri} SIP/2.0\r\nVia: SIP/2.0/UDP {here};branch=z9hG4bK{secrets.token_hex(6)}\r\n"
            f"From: {self._from}\r\nTo: {self._to}\r\nCall-ID: {self._call_id}\r\n"
            f"CSeq: {self._sequence} {method}\r\nContact: <sip:phone@{here}>\r\n"
            f"{headers}Content-Length: {len(body)}\r\n\r\n{body}"
        )

    async def ask(self, request: str) -> str:
        """The final response."""
        async with asyncio.timeout(30):
            while True:
                self.signalling.sendto(request.encode(), self.gateway)
                with contextlib.suppress(TimeoutError):
                    while answer := await asyncio.wait_for(self._receive(), 2):
                        if answer.startswith("SIP") and header(answer, "CSeq") == header(request, "CSeq"):
                            return answer

    def invitation(self, name: str, headers: str = "") -> str:
        host, port = self.media.getsockname()
        self.uri = f"sip:{name}@{self.gateway[0]}:{self.gateway[1]}"
        self._to = f"<{self.uri}>"
        sdp = (
            f"v=0\r\no=- 1 1 IN IP4 {host}\r\ns=-\r\nc=IN IP4 {host}\r\nt=0 0\r\n"
            f"m=audio {port} RTP/AVP 0 101\r\na=rtpmap:101 telephone-event/8000\r\n"
        )
        return self.request("INVITE", f"{headers}Content-Type: application/sdp\r\n", sdp)

    async def call(self, name: str, password: str = PASSWORD) -> int:
        """The status. After a 200 the call is up."""
        answer = await self.ask(self.invitation(name))
        if answer.startswith("SIP/2.0 401"):
            answer = await self.ask(
                self.invitation(name, authorization(answer, "INVITE", self.uri, password))
            )
        if found := re.search(r"m=audio (\d+)", answer):
            self._to, self.far_media = header(answer, "To"), (self.gateway[0], int(found[1]))
            self.signalling.sendto(self.request("ACK").encode(), self.gateway)
            self._tasks = [asyncio.create_task(job()) for job in (self._await_bye, self._speak, self._listen)]
        return int(answer[8:11])

    def press(self, keys: str) -> None:
        for key in keys:
            self._timestamp += 1
            self._send(101, struct.pack("!BBH", "0123456789*#".index(key), 0x8A, 800))

    async def vanish(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._tasks = []

    async def aclose(self) -> None:
        up = self._tasks and not self.got_bye
        await self.vanish()
        if up:
            await self.ask(self.request("BYE"))
        self.signalling.close()
        self.media.close()
        await self.peer.close()

    async def _receive(self) -> str:
        return (await self._loop.sock_recv(self.signalling, 65536)).decode()

    async def _await_bye(self) -> None:
        while not (request := await self._receive()).startswith("BYE"):
            pass
        echoed = "".join(
            f"{name}: {header(request, name)}\r\n" for name in ("Via", "From", "To", "Call-ID", "CSeq")
        )
        self.signalling.sendto(f"SIP/2.0 200 OK\r\n{echoed}\r\n".encode(), self.gateway)
        self.got_bye = True

    def _send(self, payload_type: int, payload: bytes, delay_s: float | None = 0) -> None:
        """With no delay at all, the packet is lost."""
        self._packets += 1
        data = RtpPacket(payload_type, 0, self._packets % 2**16, self._timestamp, 7, payload).serialize()

        def send() -> None:
            with contextlib.suppress(OSError):
                self.media.sendto(data, self.far_media)

        if delay_s:
            self._loop.call_later(delay_s, send)
        elif delay_s == 0:
            send()

    async def _speak(self) -> None:
        encoder, chance, config = PcmuEncoder(), random.Random(0), EncoderConfig(max_payload_size=1200)
        while True:
            payloads, timestamp = encoder.encode(await self.microphone.recv(), config=config)
            for payload in payloads:
                self._timestamp = timestamp
                self._send(
                    0, payload, None if chance.random() < self.loss else chance.random() * self.jitter_s
                )

    async def _listen(self) -> None:
        buffer, decoder = JitterBuffer(capacity=16, prefetch=4), PcmuDecoder()
        while True:
            packet = RtpPacket.parse(await self._loop.sock_recv(self.media, 2048))
            packet._data = packet.payload
            for whole in buffer.add(packet)[1]:
                for frame in decoder.decode(whole):
                    self._take(frame)


@contextlib.asynccontextmanager
async def dial(
    port: int, name: str = "agent", room: Room | None = None, host: str = "127.0.0.1"
) -> AsyncIterator[Phone]:
    async with contextlib.aclosing(Phone(port, room, host)) as phone:
        status = await phone.call(name)
        assert status == 200, status
        yield phone
