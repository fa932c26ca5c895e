"""The settings by which another device reaches the gateway. Light to import."""

import re
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

if TYPE_CHECKING:
    from signaling.network import Network

_HOST_AND_PORT = r"([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:[1-9]\d{0,4})?"


def _wrong(advice: str) -> PydanticCustomError:
    return PydanticCustomError("form", advice)


def _listed(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _address(text: str) -> str:
    try:
        return str(ip_address(text))
    except ValueError:
        raise _wrong("Give an IP address, such as 192.168.1.20") from None


def _origin(url: str) -> str:
    """As a browser writes it in an Origin header (RFC 6454, 6.2)."""
    found = re.fullmatch(rf"https://{_HOST_AND_PORT}/?", url.lower())
    if not found or int((found[2] or ":0")[1:]) > 65535:
        raise _wrong("Write it like https://HOST or https://HOST:8443, with no path")
    return found[0].removesuffix("/").removesuffix(":443")


def _turn_url(url: str) -> str:
    # RFC 7065, 3.1.
    if not re.fullmatch(rf"turns?:{_HOST_AND_PORT}(\?transport=(udp|tcp))?", url.lower()):
        raise _wrong("Write it like turn:HOST:3478 or turns:HOST:5349?transport=tcp")
    return url.lower()


def _ports(text: Any) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,5})-(\d{1,5})", str(text))
    if not found or not 0 < int(found[1]) < int(found[2]) <= 65535:
        raise _wrong("Give a range of two ports or more, such as 20000-20099")
    return int(found[1]), int(found[2])


_Address = Annotated[str, AfterValidator(_address)]
_File = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class PhoneSettings(BaseModel):
    voice_media_address: Annotated[list[_Address], BeforeValidator(_listed)] = []
    voice_media_public_address: _Address | None = None
    voice_media_ports: Annotated[tuple[int, int], BeforeValidator(_ports)] | None = None
    voice_public_url: Annotated[str, AfterValidator(_origin)] | None = None
    voice_tls_key: _File | None = None
    voice_tls_cert: _File | None = None
    voice_stun_url: str | None = Field(default=None, pattern=r"^stun:[\w.-]+(:\d+)?$")
    voice_turn_user: str | None = None
    voice_turn_password: str | None = Field(default=None, repr=False)
    voice_turn_url: Annotated[list[Annotated[str, AfterValidator(_turn_url)]], BeforeValidator(_listed)] = []

    @field_validator("voice_tls_cert")
    @classmethod
    def _has_a_place_to_listen(cls, cert: Path | None, info: ValidationInfo) -> Path | None:
        if cert and not (info.data.get("voice_public_url") and info.data.get("voice_media_address")):
            raise _wrong("It needs VOICE_PUBLIC_URL and VOICE_MEDIA_ADDRESS, which `orderwire phone` sets")
        return cert

    @field_validator("voice_turn_url")
    @classmethod
    def _has_credentials(cls, urls: list[str], info: ValidationInfo) -> list[str]:
        if urls and not (info.data.get("voice_turn_user") and info.data.get("voice_turn_password")):
            raise _wrong("A relay needs VOICE_TURN_USER and VOICE_TURN_PASSWORD too")
        return urls

    @property
    def public_port(self) -> int:
        return urlsplit(self.voice_public_url or "").port or 443

    def network(self, http_address: str) -> "Network":
        from signaling.network import Network

        ports = self.voice_media_ports
        return Network(
            [http_address, *self.voice_media_address],
            self.voice_stun_url,
            public_address=self.voice_media_public_address,
            ports=range(ports[0], ports[1] + 1) if ports else None,
        )
