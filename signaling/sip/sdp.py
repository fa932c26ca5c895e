"""Reads a session description (RFC 8866). aiortc's reader knows neither static payload types nor SDES."""

import base64
import re
from dataclasses import dataclass, field

from pylibsrtp import Policy

from signaling.media.codecs import CODECS

EVENTS = "telephone-event"
# Each with libsrtp's profile and the bytes of its key and salt (RFC 4568, 6.2; RFC 7714, 14.1).
SUITES = {
    "AES_CM_128_HMAC_SHA1_80": (Policy.SRTP_PROFILE_AES128_CM_SHA1_80, 30),
    "AES_CM_128_HMAC_SHA1_32": (Policy.SRTP_PROFILE_AES128_CM_SHA1_32, 30),
    "AEAD_AES_128_GCM": (Policy.SRTP_PROFILE_AEAD_AES_128_GCM, 28),
    "AEAD_AES_256_GCM": (Policy.SRTP_PROFILE_AEAD_AES_256_GCM, 44),
}
_DIRECTIONS = ("sendrecv", "sendonly", "recvonly", "inactive")
_MEDIA = re.compile(r"([\w-]+) +([0-9]{1,5})(?:/[0-9]+)? +([\w/-]+) +([ -~]+)", re.A)
_RTPMAP = re.compile(r"rtpmap: *([0-9]{1,3}) +([\w.-]+)/([0-9]{1,6})\b", re.A)
# One key, perhaps with a lifetime. A line with a key index or session parameters is passed over.
_CRYPTO = re.compile(r"crypto:([0-9]{1,9}) +(\w+) +inline:([A-Za-z0-9+/]+)=*(?:\|[0-9^]+)?", re.A)


@dataclass(frozen=True)
class Format:
    name: str
    clock_rate: int


# These need no rtpmap (RFC 3551, 6).
STATIC = {9: Format("g722", 8000), 0: Format("pcmu", 8000), 8: Format("pcma", 8000)}


@dataclass(frozen=True)
class Crypto:
    tag: int
    suite: str
    key: bytes = field(repr=False)

    def __str__(self) -> str:
        return f"a=crypto:{self.tag} {self.suite} inline:{base64.b64encode(self.key).decode()}"


@dataclass
class Media:
    kind: str
    port: int
    profile: str
    listed: list[str]
    host: str
    attributes: list[str]

    @property
    def direction(self) -> str:
        stated = next((each for each in reversed(self.attributes) if each in _DIRECTIONS), "sendrecv")
        # The old way to put a call on hold (RFC 3264, 8.4).
        if self.host == "0.0.0.0":
            return "sendonly" if stated.startswith("send") else "inactive"
        return stated

    def formats(self) -> dict[int, Format]:
        """Those that we know, in the peer's order of preference."""
        maps = filter(None, map(_RTPMAP.match, self.attributes))
        named = STATIC | {int(found[1]): Format(found[2].lower(), int(found[3])) for found in maps}
        types = [int(each) for each in self.listed if each.isdigit() and len(each) < 4 and int(each) < 128]
        return {each: named[each] for each in types if each in named and _is_known(named[each])}

    def cryptos(self) -> list[Crypto]:
        lines = (found.groups() for found in map(_CRYPTO.fullmatch, self.attributes) if found)
        return [
            Crypto(int(tag), suite, base64.b64decode(key + "=="))
            for tag, suite, key in lines
            if suite in SUITES and len(key) == -(-SUITES[suite][1] * 4 // 3)
        ]

    def rtcp_port(self) -> int:
        """RFC 3605."""
        stated = (re.match(r"rtcp:([0-9]{1,5})\b", each) for each in self.attributes)
        return min(next((int(found[1]) for found in stated if found), self.port + 1), 65535)


def parse(body: bytes) -> list[Media]:
    """Raises ValueError."""
    session = current = Media("", 0, "", [], "", [])
    sections = []
    for line in re.split(r"\r?\n", body.decode(errors="replace")):
        kind, value = line[:2], line[2:].strip()
        if kind == "m=":
            if not (found := _MEDIA.fullmatch(value)) or int(found[2]) >= 2**16:
                raise ValueError("an unreadable media line")
            inherited = [each for each in session.attributes if each in _DIRECTIONS][-1:]
            current = Media(found[1], int(found[2]), found[3], found[4].split(), session.host, inherited)
            sections.append(current)
        elif kind == "c=":
            current.host = value.rpartition(" ")[2]
        elif kind == "a=":
            current.attributes.append(value)
    return sections


def _is_known(each: Format) -> bool:
    return each.name == EVENTS or (
        each.name in CODECS and CODECS[each.name].rtp_clock_rate == each.clock_rate
    )
