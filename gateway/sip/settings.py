"""The SIP settings. Light to import."""

import re
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from signaling.sip.flow import Address, transport_of
from signaling.sip.messages import uri_in

PHONE_NUMBER = r"\+?[0-9]{2,20}"


class Listener(NamedTuple):
    transport: str
    address: Address


def _listed(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _listener(text: Any) -> Listener:
    found = re.fullmatch(r"(udp|tcp|tls):([0-9.]+|\[[0-9a-f:]+\]):([0-9]{1,5})", str(text).lower())
    try:
        if found and int(found[3]) < 2**16:
            return Listener(found[1], (str(ip_address(found[2].strip("[]"))), int(found[3])))
    except ValueError:
        pass
    raise ValueError("Write it like udp:127.0.0.1:5060,tls:0.0.0.0:5061")


def _uri(text: str) -> str:
    try:
        uri = uri_in(f"<{text}>")
    except ValueError:
        uri = None
    if not uri or not uri.host or uri.password or transport_of(uri) not in ("udp", "tcp", "tls"):
        raise ValueError("Write it like sip:USER@HOST or sip:USER@HOST:5061;transport=tls, with no password")
    return str(uri)


def _owner(text: str) -> str:
    number = re.sub(r"^tel:|[ ().-]", "", text)
    return number if re.fullmatch(PHONE_NUMBER, number) else _uri(text)


def _network(text: str) -> str:
    try:
        return str(ip_network(text, strict=False))
    except ValueError:
        raise ValueError("Give IP addresses or networks, such as 192.0.2.7,198.51.100.0/24") from None


def _pin(text: str) -> str:
    if not re.fullmatch(r"[0-9]{6,32}", text):
        raise ValueError("Give six digits or more")
    return text


def _password(text: str) -> str:
    if len(text) < 8:
        raise ValueError("Give eight characters or more")
    return text


def _name(text: str) -> str:
    if not re.fullmatch(r"[!-~]+", text):
        raise ValueError("Use only ASCII letters, digits and punctuation")
    return text


_File = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
_Name = Annotated[str, AfterValidator(_name)]
_Listeners = list[Annotated[Listener, BeforeValidator(_listener)]]


class SipSettings(BaseModel):
    voice_sip_listen: Annotated[_Listeners, BeforeValidator(_listed)] = []
    voice_sip_user: _Name | None = None
    voice_sip_password: Annotated[str, AfterValidator(_password)] | None = Field(default=None, repr=False)
    # Not shown, in case a password was written into it.
    voice_sip_trunk: Annotated[str, AfterValidator(_uri)] | None = Field(default=None, repr=False)
    voice_sip_trunk_user: _Name | None = None
    voice_sip_trunk_password: str | None = Field(default=None, repr=False)
    voice_sip_trunk_realm: str | None = None
    voice_sip_trunk_register: bool = True
    voice_sip_trunk_addresses: Annotated[
        list[Annotated[str, AfterValidator(_network)]], BeforeValidator(_listed)
    ] = []
    voice_sip_pin: Annotated[str, AfterValidator(_pin)] | None = Field(default=None, repr=False)
    voice_sip_callers: Annotated[list[str], BeforeValidator(_listed)] = []
    voice_sip_owner: Annotated[str, AfterValidator(_owner)] | None = Field(default=None, repr=False)
    voice_sip_rings_per_hour: int = Field(default=6, ge=1, le=60)
    voice_sip_media_timeout: float = Field(default=30, ge=1, le=3600)
    voice_sip_tls_cert: _File | None = None
    voice_sip_tls_key: _File | None = None
    voice_sip_tls_ca: _File | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if not self.voice_sip_listen:
            return self
        trunk = uri_in(f"<{self.voice_sip_trunk}>") if self.voice_sip_trunk else None
        has_trunk = bool(trunk or self.voice_sip_trunk_addresses)
        has_udp = any(listener.transport == "udp" for listener in self.voice_sip_listen)
        is_number = re.fullmatch(PHONE_NUMBER, self.voice_sip_owner or "")
        for wrong, advice in (
            (
                bool(self.voice_sip_user) != bool(self.voice_sip_password),
                "VOICE_SIP_USER and VOICE_SIP_PASSWORD: set both, or neither",
            ),
            (
                has_trunk and not self.voice_sip_pin,
                "VOICE_SIP_PIN: a trunk needs it, as caller ID can be forged",
            ),
            (
                not has_trunk and not self.voice_sip_user,
                "VOICE_SIP_LISTEN: nobody could get in. Set VOICE_SIP_USER and VOICE_SIP_PASSWORD for a "
                "softphone, or VOICE_SIP_TRUNK and VOICE_SIP_PIN for a trunk",
            ),
            (
                self.voice_sip_trunk_password and not (trunk and trunk.user),
                "VOICE_SIP_TRUNK: with a password it needs the account, as in sip:ACCOUNT@HOST",
            ),
            (
                trunk and transport_of(trunk) == "udp" and not has_udp,
                "VOICE_SIP_LISTEN: the trunk uses UDP, so add a listener such as udp:0.0.0.0:5060",
            ),
            (is_number and not trunk, "VOICE_SIP_OWNER: a phone number needs VOICE_SIP_TRUNK"),
            (
                self.voice_sip_tls_key and not self.voice_sip_tls_cert,
                "VOICE_SIP_TLS_KEY: it needs VOICE_SIP_TLS_CERT",
            ),
        ):
            if wrong:
                raise ValueError(advice)
        return self
