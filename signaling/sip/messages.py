"""Reading and making SIP messages.

sipmessage splits a message and reads its URIs. Headers that go back to the peer are kept as they
came, since the library re-quotes parameters and cannot read two quoted strings in one header.
"""

import hashlib
import re
import secrets
from dataclasses import dataclass
from typing import cast

import sipmessage.uri
from sipmessage import URI, Message, Request, Response

from signaling.sip.flow import Address, Flow, host_port

MAX_MESSAGE_BYTES = 16_384
_MAX_HEADERS = 100
_MAX_URI_LENGTH = 1024
ALLOW = "INVITE, ACK, CANCEL, BYE, OPTIONS, UPDATE, INFO, REGISTER"
SDP = "application/sdp"

_PHRASES = {
    200: "OK",
    400: "Bad Request",
    401: "Unauthorized",
    403: "Forbidden",
    404: "Not Found",
    405: "Method Not Allowed",
    408: "Request Timeout",
    415: "Unsupported Media Type",
    420: "Bad Extension",
    422: "Session Interval Too Small",
    480: "Temporarily Unavailable",
    481: "Call/Transaction Does Not Exist",
    482: "Loop Detected",
    486: "Busy Here",
    488: "Not Acceptable Here",
    491: "Request Pending",
    500: "Server Internal Error",
    501: "Not Implemented",
}

# The library refuses the host mac2, which RFC 3261, 25.1 allows, and some that it does not but PBXs send:
# an underscore in a host, a bare # or nothing as the user, and base64 in a parameter.
sipmessage.uri.SIP_URI_PATTERN = re.compile(
    r"""(?P<scheme>sips?):(?:(?P<user>[^\s"<>:@]*+)(?::(?P<password>[^\s"<>@]*+))?@)?"""
    r"""(?P<host>[\w.-]++|\[[0-9A-Fa-f:.]++\])(?::(?P<port>[0-9]{1,5}))?(?P<parameters>(?:;[^\s"<>;@]++)*+)$""",
    re.A,
)

# Closing marks are optional, so that no input makes these search twice.
_QUOTED = r'"(?:[^"\\]|\\.)*+"?'
_ITEM = re.compile(rf'(?:{_QUOTED}|<[^>]*>?|[^,"<])++')
_PARAMETER = re.compile(rf'(?:{_QUOTED}|<[^>]*>?|[^;"<])++')
_NAME_ADDR = re.compile(rf'(?:{_QUOTED}|[^"<])*+<([^>]*)>')
_VIA = re.compile(r"SIP */ *2\.0 */ *\w+ +(\[[^]]+\]|[^ :;]+)(?: *: *([0-9]{1,5}))? *(?:;|$)", re.I)

Header = tuple[str, str]


class RefusedError(Exception):
    """Is answered with this status and these headers."""

    def __init__(self, code: int, *headers: Header) -> None:
        super().__init__(code)
        self.code, self.headers = code, headers


@dataclass(frozen=True)
class Via:
    sent_by: Address
    parameters: dict[str, str]


def parse(data: bytes) -> Request | Response:
    """Raises ValueError when it is not enough of a message to be answered."""
    head, blank, body = data.lstrip(b"\r\n").partition(b"\r\n\r\n")
    # A display name may come in any encoding. Lines may be folded (RFC 3261, 7.3.1).
    lines = re.sub(r"\r\n[ \t]+|\t", " ", head.decode(errors="replace")).split("\r\n")
    if len(data) > MAX_MESSAGE_BYTES or len(lines) > _MAX_HEADERS or len(lines[0]) > _MAX_URI_LENGTH:
        raise ValueError("too large")
    if re.search(r"[\x00-\x1f\x7f]", "".join(lines)):
        raise ValueError("a control character")
    lines[1:] = (re.sub(r"^([^ :]+) +:", r"\1:", line) for line in lines[1:])
    try:
        message = Message.parse("\r\n".join(lines).encode() + blank + body)
    except TypeError as error:
        raise ValueError("a parameter that the library cannot hold") from error
    top_via(message)
    return message


def check(message: Request | Response) -> None:
    """Raises ValueError unless it has what every message needs (RFC 3261, 8.1.1). Trims its body (18.3)."""
    for name in ("Call-ID", "CSeq", "From", "To"):
        if len(values := message.headers.getlist(name)) != 1 or not values[0]:
            raise ValueError(f"not one {name}")
    uri_in(message.headers["From"]), uri_in(message.headers["To"])
    method = message.method if isinstance(message, Request) else message.cseq.method
    if message.cseq.method != method or message.cseq.sequence >= 2**32:
        raise ValueError("a wrong CSeq")
    if (length := message.content_length) is not None:
        if not 0 <= length <= len(message.body):
            raise ValueError("a wrong Content-Length")
        message.body = message.body[:length]


def items(text: str) -> list[str]:
    return [item.strip() for item in _ITEM.findall(text) if item.strip()]


def values(message: Message, name: str) -> list[str]:
    """A header may be repeated, or list its values with commas (RFC 3261, 7.3.1)."""
    return [item for line in message.headers.getlist(name) for item in items(line)]


def parameters(value: str) -> dict[str, str]:
    pairs = (part.partition("=") for part in _PARAMETER.findall(value)[1:])
    return {name.strip().lower(): text.strip() for name, _, text in pairs}


def number(value: str | None) -> int | None:
    """The whole number that a header's value starts with."""
    found = re.match(r" *([0-9]{1,10})\b", value or "")
    return int(found[1]) if found else None


def uri_text(address: str) -> str:
    found = _NAME_ADDR.match(address)
    return (found[1] if found else address.partition(";")[0]).strip().partition("?")[0]


def uri_in(address: str) -> URI:
    """The URI of a From, To, Contact or Route. Raises ValueError."""
    try:
        if len(text := uri_text(address)) <= _MAX_URI_LENGTH and ((uri := URI.parse(text)).port or 0) < 2**16:
            return uri
    except TypeError:
        pass
    raise ValueError("URI is not valid")


def tag(message: Message, name: str) -> str:
    return parameters(message.headers[name]).get("tag", "")


def top_via(message: Message) -> Via:
    first = next(iter(values(message, "Via")), "")
    if not (found := _VIA.match(first)) or int(found[2] or 0) >= 2**16:
        raise ValueError("no Via")
    return Via((found[1].strip("[]"), int(found[2] or 5060)), parameters(first))


def note_source(request: Request, source: Address) -> None:
    """RFC 3261, 18.2.1 and RFC 3581, 4."""
    first, *rest = values(request, "Via")
    via = top_via(request)
    if "rport" in via.parameters or via.sent_by[0] != source[0]:
        first = re.sub(r"; *(rport|received)\b[^;]*", "", first, flags=re.I) + f";received={source[0]}"
    if "rport" in via.parameters:
        first += f";rport={source[1]}"
    request.headers.setlist("Via", [first, *rest])


def token() -> str:
    return secrets.token_hex(12)


def fingerprint(request: Request) -> str:
    """The same for each retransmission, and for no other request."""
    names = ("Via", "Call-ID", "CSeq")
    return hashlib.sha256(repr([request.headers.getlist(name) for name in names]).encode()).hexdigest()[:16]


def new_request(method: str, target: str, sender: str, to: str, call_id: str, sequence: int) -> Request:
    # The library only prints the target, which must go out as it was given.
    request = Request(method, cast(URI, target))
    headers = {"Via": "", "Max-Forwards": "70", "From": sender, "To": to, "Call-ID": call_id}
    for name, value in (*headers.items(), ("CSeq", f"{sequence} {method}"), ("User-Agent", "Orderwire")):
        request.headers.set(name, value)
    return request


def stamp(request: Request, flow: Flow) -> None:
    """Makes it a new transaction (RFC 3261, 8.1.1.7)."""
    sent_by = f"SIP/2.0/{flow.transport.upper()} {host_port(flow.announced)}"
    request.headers.set("Via", f"{sent_by};branch=z9hG4bK{token()};rport")


def new_response(request: Request, code: int, *headers: Header, to_tag: str = "") -> Response:
    """RFC 3261, 8.2.6."""
    response = Response(code, _PHRASES[code])
    for name in ("Via", "From", "To", "Call-ID", "CSeq"):
        response.headers.setlist(name, list(request.headers.getlist(name)))
    if (to := next(iter(request.headers.getlist("To")), "")) and "tag" not in parameters(to):
        response.headers.set("To", f"{to};tag={to_tag or token()}")
    for name, value in headers:
        response.headers.add(name, value)
    return response


def content_type(message: Message) -> str:
    return (message.headers.get("Content-Type") or "").partition(";")[0].strip().lower()
