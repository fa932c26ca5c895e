"""Offers and answers for one audio stream (RFC 3264), with its keys (RFC 4568). No I/O."""

import secrets
from dataclasses import dataclass

from signaling.sip.flow import Address
from signaling.sip.sdp import EVENTS, STATIC, SUITES, Crypto, Format, Media, parse

_OFFERED = {96: Format("opus", 48_000), **STATIC, 101: Format(EVENTS, 8000), 102: Format(EVENTS, 48_000)}
_OFFERED_SUITES = list(SUITES)[:2]
_PROFILES = ("RTP/AVP", "RTP/AVPF", "RTP/SAVP", "RTP/SAVPF")
_MIRRORED = {"sendrecv": "sendrecv", "sendonly": "recvonly", "recvonly": "sendonly", "inactive": "inactive"}


@dataclass(frozen=True)
class Agreement:
    # As the peer stated it, which may be a name or an address behind a NAT.
    address: Address
    # None when RTCP shares the RTP port (RFC 5761).
    rtcp_port: int | None
    # What we send, and all that we accept, by payload type.
    payload_type: int
    codec: str
    formats: dict[int, Format]
    # The peer does not listen, and what it sends is music at best.
    held: bool
    # The peer only listens.
    muted: bool
    our_key: Crypto | None
    their_key: Crypto | None


class Negotiation:
    """A description that cannot be used raises ValueError and changes nothing."""

    def __init__(self, address: Address, secure: bool) -> None:
        """`secure` says whether our first offer asks for SRTP."""
        self.address = address
        self._keys = {suite: secrets.token_bytes(size) for suite, (_, size) in SUITES.items()}
        self._cryptos = [
            Crypto(tag, suite, self._keys[suite]) for tag, suite in enumerate(_OFFERED_SUITES, 1) if secure
        ]
        self._profile, self._formats, self._mux = "RTP/SAVP" if secure else "RTP/AVP", _OFFERED, False
        # The other streams, refused, which keep their places (section 8).
        self._before: list[str] = []
        self._after: list[str] = []
        self._direction = "sendrecv"
        self._session_id = self._version = secrets.randbelow(2**30)
        self._described: list[str] = []
        self.agreement: Agreement | None = None

    def offer(self, unchanged: bool = False) -> bytes:
        """A peer that asks for an offer while it holds us gets one that lets it resume (RFC 6337, 5.3)."""
        self._direction = self._direction if unchanged else "sendrecv"
        return self._describe()

    def answer(self, offer: bytes) -> bytes:
        sections = parse(offer)
        index = next((index for index, media in enumerate(sections) if self._is_usable(media)), None)
        if index is None:
            raise ValueError("no audio stream with a codec and keys that we know")
        media, formats = sections[index], sections[index].formats()
        sent = next(number for number, each in formats.items() if each.name != EVENTS)
        events = [number for number, each in formats.items() if each.name == EVENTS]
        # Events go by the codec's clock if they can (RFC 4733, 2.1).
        events.sort(key=lambda number: formats[number].clock_rate != formats[sent].clock_rate)
        theirs = next(iter(media.cryptos()), None)
        self._cryptos = [Crypto(theirs.tag, theirs.suite, self._keys[theirs.suite])] if theirs else []
        self._formats = {number: formats[number] for number in (sent, *events[:1])}
        self._profile, self._direction = media.profile, _MIRRORED[media.direction]
        self._mux = "rtcp-mux" in media.attributes
        refused = [f"m={each.kind} 0 {each.profile} {each.listed[0]}" for each in sections]
        self._before, self._after = refused[:index], refused[index + 1 :]
        self._agree(media, sent, formats, theirs)
        return self._describe()

    def take_answer(self, answer: bytes) -> None:
        media = next(iter(parse(answer)[len(self._before) :]), None)
        if not media or not self._is_usable(media):
            raise ValueError("the audio was refused")
        formats = {number: each for number, each in media.formats().items() if each in self._formats.values()}
        sent = next((number for number, each in formats.items() if each.name != EVENTS), None)
        suites = [ours.suite for ours in self._cryptos]
        theirs = next((each for each in media.cryptos() if each.suite in suites), None)
        if sent is None or ((suites or "SAVP" in media.profile) and not theirs):
            raise ValueError("the answer does not fit the offer")
        self._cryptos = [ours for ours in self._cryptos if theirs and ours.suite == theirs.suite]
        self._mux &= "rtcp-mux" in media.attributes
        # A peer should send with our numbers, but some use their own.
        ours = {number: each for number, each in self._formats.items() if each in formats.values()}
        self._agree(media, sent, formats | ours, theirs)

    def _is_usable(self, media: Media) -> bool:
        # A call that was encrypted stays so.
        needs_keys = "SAVP" in media.profile or (self.agreement and self.agreement.their_key)
        return (
            media.kind == "audio"
            and bool(media.port and media.host)
            and media.profile in _PROFILES
            and any(each.name != EVENTS for each in media.formats().values())
            and bool(media.cryptos() or not needs_keys)
        )

    def _agree(self, media: Media, sent: int, formats: dict[int, Format], theirs: Crypto | None) -> None:
        self.agreement = Agreement(
            address=(media.host, media.port),
            rtcp_port=None if self._mux else media.rtcp_port(),
            payload_type=sent,
            codec=media.formats()[sent].name,
            formats=formats,
            held=media.direction in ("sendonly", "inactive") or self._direction in ("recvonly", "inactive"),
            muted=media.direction == "recvonly",
            our_key=next(iter(self._cryptos), None),
            their_key=theirs,
        )

    def _describe(self) -> bytes:
        host, port = self.address
        address = f"IN IP{6 if ':' in host else 4} {host}"
        lines = ["s=Orderwire", f"c={address}", "t=0 0", *self._before]
        lines.append(f"m=audio {port} {self._profile} {' '.join(map(str, self._formats))}")
        for number, each in self._formats.items():
            name = {"opus": "opus", EVENTS: EVENTS}.get(each.name, each.name.upper())
            lines.append(f"a=rtpmap:{number} {name}/{each.clock_rate}{'/2' * (name == 'opus')}")
            lines += [f"a=fmtp:{number} 0-15"] * (name == EVENTS)
        lines += [*map(str, self._cryptos), *["a=rtcp-mux"] * self._mux, "a=ptime:20", f"a={self._direction}"]
        lines += self._after
        # The version moves when the description does, and only then (section 8).
        self._version += lines != self._described
        self._described = lines
        origin = f"o=- {self._session_id} {self._version} {address}"
        return "\r\n".join(["v=0", origin, *lines, ""]).encode()
