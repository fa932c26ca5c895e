"""Digest authentication, from both sides (RFC 3261, 22; RFC 7616; RFC 8760)."""

import copy
import hashlib
import hmac
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field

from sipmessage import Request, Response

from signaling.sip.flow import Clock
from signaling.sip.messages import RefusedError, fingerprint, items, token

_HASHES = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}
_ANSWERED_BY = {"WWW-Authenticate": "Authorization", "Proxy-Authenticate": "Proxy-Authorization"}
_REALM = "orderwire"
_NONCE_LIFE_S, _NONCE_DATE_S = 300, 60


def fields(header: str) -> dict[str, str]:
    """Empty for any scheme but Digest. sipmessage cannot read qop="auth,auth-int"."""
    scheme, _, rest = header.partition(" ")
    pairs = (item.partition("=") for item in items(rest) if scheme.lower() == "digest")
    return {name.strip().lower(): _unquote(value.strip()) for name, _, value in pairs}


def proof(given: Mapping[str, str], password: str, method: str, body: bytes = b"") -> str:
    """RFC 7616, 3.4.1. Raises KeyError for a missing field or an unknown algorithm."""
    algorithm = given.get("algorithm", "MD5").upper()

    def h(*parts: str | bytes) -> str:
        joined = b":".join(part if isinstance(part, bytes) else part.encode() for part in parts)
        return hashlib.new(_HASHES[algorithm.removesuffix("-SESS")], joined).hexdigest()

    secret = h(given["username"], given["realm"], password)
    if algorithm.endswith("-SESS"):
        secret = h(secret, given["nonce"], given["cnonce"])
    counted = [given["nc"], given["cnonce"], given["qop"]] if "qop" in given else []
    covered = [h(body)] if given.get("qop") == "auth-int" else []
    return h(secret, given["nonce"], *counted, h(method, given["uri"], *covered))


@dataclass
class Credentials:
    """Ours, for one trunk.

    A trunk relays the challenges of whoever is behind it, and an answer lets its reader guess the
    password at leisure. So only the trunk's realms are answered: those given, and its registrar's.
    """

    user: str
    password: str = field(repr=False)
    realms: set[str]

    def answer(self, request: Request, response: Response) -> Request | None:
        """A copy of the request that answers the first challenge that it can, if that could help."""
        if response.code not in (401, 407):
            return None
        for asking, answering in _ANSWERED_BY.items():
            for challenge in map(fields, response.headers.getlist(asking)):
                if "realm" in challenge and request.method == "REGISTER":
                    self.realms.add(challenge["realm"])
                refused = request.headers.get(answering) and challenge.get("stale", "").lower() != "true"
                if not refused and (answer := self._answer(request, challenge)):
                    retry = copy.deepcopy(request)
                    retry.headers.set(answering, answer)
                    return retry
        return None

    def _answer(self, request: Request, challenge: dict[str, str]) -> str | None:
        if challenge.get("realm") not in self.realms:
            return None
        given: dict[str, str] = {
            name: challenge[name] for name in ("realm", "nonce", "opaque", "algorithm") if name in challenge
        }
        given |= {"username": self.user, "uri": str(request.uri)}
        if qops := items(challenge.get("qop", "").lower()):
            given |= {"qop": "auth" if "auth" in qops else "auth-int", "nc": "00000001", "cnonce": token()}
        try:
            given["response"] = proof(given, self.password, request.method, request.body)
        except KeyError:
            return None
        bare = ("algorithm", "qop", "nc")
        return "Digest " + ", ".join(f"{k}={v if k in bare else _quote(v)}" for k, v in given.items())


class Challenger:
    """Has a caller prove a password. A nonce is signed and dated, so a stranger costs no memory."""

    def __init__(self, user: str, password: str, clock: Clock) -> None:
        self._user, self._password, self._clock = user, password, clock
        self._secret = secrets.token_bytes(32)
        # The highest count that each live nonce was proved with (RFC 7616, 5.5).
        self._counts: dict[str, int] = {}

    def is_right(self, request: Request, source: str) -> bool:
        """False for a wrong guess. Raises RefusedError with a challenge when there is nothing to judge."""
        offered = map(fields, request.headers.getlist("Authorization"))
        if not (given := next((each for each in offered if each.get("realm") == _REALM), None)):
            raise self._challenge(request, source)
        made, _, rest = (nonce := given.get("nonce", "")).partition(".")
        try:
            count = int(given["nc"], 16) if "qop" in given else 1
            ours = _same(nonce, self._nonce(made, rest.partition(".")[0], source))
            if (
                not ours
                or self._clock.time() - int(made) > _NONCE_LIFE_S
                or count <= self._counts.get(nonce, 0)
            ):
                raise self._challenge(request, source, stale=True)
            expected = proof(given | {"username": self._user}, self._password, request.method, request.body)
            if not _same(given["response"].lower(), expected):
                return False
        except (KeyError, ValueError):
            raise RefusedError(400) from None
        if nonce not in self._counts:
            self._clock.call_later(_NONCE_LIFE_S + 1, lambda: self._counts.pop(nonce))
        self._counts[nonce] = count
        return True

    def _challenge(self, request: Request, source: str, stale: bool = False) -> RefusedError:
        # A retransmission gets the same answer, though nothing is kept (RFC 3261, 8.2.7).
        made = int(self._clock.time() // _NONCE_DATE_S * _NONCE_DATE_S)
        nonce = self._nonce(str(made), fingerprint(request), source)
        # Only MD5 is offered: baresip, for one, gives up when any challenge names another algorithm.
        challenge = f'Digest realm="{_REALM}", nonce="{nonce}", algorithm=MD5, qop="auth"'
        return RefusedError(401, ("WWW-Authenticate", challenge + ", stale=true" * stale))

    def _nonce(self, made: str, salt: str, source: str) -> str:
        signature = hmac.digest(self._secret, f"{made} {salt} {source}".encode(), "sha256")
        return f"{made}.{salt}.{signature[:12].hex()}"


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _quote(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _unquote(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text.startswith('"') else text
