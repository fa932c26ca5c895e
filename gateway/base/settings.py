"""Settings: environment variables, over the same names in the user's config file."""

import difflib
import json
import os
import re
import tomllib
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from platformdirs import user_config_path, user_data_path
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    DirectoryPath,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from gateway.base.errors import StartError
from signaling.sip.flow import Address, transport_of
from signaling.sip.messages import uri_in

PIPER_NAME = r"[a-z]+_[A-Z]+-[A-Za-z0-9_]+-[a-z_]+"
GOOGLE_NAME = r"[a-z]{2,3}-[A-Za-z0-9]{2,3}(-[A-Za-z0-9]+)+"
PHONE_NUMBER = r"\+?[0-9]{2,20}"
_HOST_AND_PORT = r"([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:[1-9]\d{0,4})?"
# A shorter token could be found even with the few guesses that the gateway answers.
SHORTEST_TOKEN = 8

_Path = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


def _split_at_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _split_at_commas_or_spaces(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _must_match(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


def _address(text: str) -> str:
    try:
        return str(ip_address(text))
    except ValueError:
        raise ValueError("Give an IP address, such as 192.168.1.20") from None


def _origin(url: str) -> str:
    """As a browser writes it in an Origin header (RFC 6454, 6.2)."""
    found = re.fullmatch(rf"https://{_HOST_AND_PORT}/?", url.lower())
    if not found or int((found[2] or ":0")[1:]) > 65535:
        raise ValueError("Write it like https://HOST or https://HOST:8443, with no path")
    return found[0].removesuffix("/").removesuffix(":443")


def _turn_url(url: str) -> str:
    # RFC 7065, 3.1.
    if not re.fullmatch(rf"turns?:{_HOST_AND_PORT}(\?transport=(udp|tcp))?", url.lower()):
        raise ValueError("Write it like turn:HOST:3478 or turns:HOST:5349?transport=tcp")
    return url.lower()


def _ports(text: Any) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,5})-(\d{1,5})", str(text))
    if not found or not 0 < int(found[1]) < int(found[2]) <= 65535:
        raise ValueError("Give a range of two ports or more, such as 20000-20099")
    return int(found[1]), int(found[2])


_Address = Annotated[str, AfterValidator(_address)]
_TurnUrl = Annotated[str, AfterValidator(_turn_url)]


class PhoneSettings(BaseModel):
    """How another device reaches the gateway. A running gateway can reload these."""

    voice_media_address: Annotated[list[_Address], BeforeValidator(_split_at_commas_or_spaces)] = []
    voice_media_public_address: _Address | None = None
    voice_media_ports: Annotated[tuple[int, int], BeforeValidator(_ports)] | None = None
    voice_public_url: Annotated[str, AfterValidator(_origin)] | None = None
    voice_tls_key: _Path | None = None
    voice_tls_cert: _Path | None = None
    voice_stun_url: str | None = Field(default=None, pattern=r"^stun:[\w.-]+(:\d+)?$")
    voice_turn_user: str | None = None
    voice_turn_password: str | None = Field(default=None, repr=False)
    voice_turn_url: Annotated[list[_TurnUrl], BeforeValidator(_split_at_commas_or_spaces)] = []

    @field_validator("voice_tls_cert")
    @classmethod
    def _has_a_place_to_listen(cls, cert: Path | None, info: ValidationInfo) -> Path | None:
        if cert and not (info.data.get("voice_public_url") and info.data.get("voice_media_address")):
            raise ValueError(
                "It needs VOICE_PUBLIC_URL and VOICE_MEDIA_ADDRESS, which `orderwire phone` sets"
            )
        return cert

    @field_validator("voice_turn_url")
    @classmethod
    def _has_credentials(cls, urls: list[str], info: ValidationInfo) -> list[str]:
        if urls and not (info.data.get("voice_turn_user") and info.data.get("voice_turn_password")):
            raise ValueError("A relay needs VOICE_TURN_USER and VOICE_TURN_PASSWORD too")
        return urls

    @property
    def public_port(self) -> int:
        return urlsplit(self.voice_public_url or "").port or 443


class ListenAddress(NamedTuple):
    transport: str
    address: Address


def _listen_address(text: Any) -> ListenAddress:
    found = re.fullmatch(r"(udp|tcp|tls):([0-9.]+|\[[0-9a-f:]+\]):([0-9]{1,5})", str(text).lower())
    try:
        if found and int(found[3]) < 2**16:
            return ListenAddress(found[1], (str(ip_address(found[2].strip("[]"))), int(found[3])))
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


_Name = Annotated[str, _must_match(r"[!-~]+", "Use only ASCII letters, digits and punctuation")]
_Password = Annotated[str, _must_match(r"(?s).{8,}", "Give eight characters or more")]
_Pin = Annotated[str, _must_match(r"[0-9]{6,32}", "Give six digits or more")]
_Network = Annotated[str, AfterValidator(_network)]
_ListenAddress = Annotated[ListenAddress, BeforeValidator(_listen_address)]


class SipSettings(BaseModel):
    voice_sip_listen: Annotated[list[_ListenAddress], BeforeValidator(_split_at_commas)] = []
    voice_sip_user: _Name | None = None
    voice_sip_password: _Password | None = Field(default=None, repr=False)
    # Not shown, in case a password was written into it.
    voice_sip_trunk: Annotated[str, AfterValidator(_uri)] | None = Field(default=None, repr=False)
    voice_sip_trunk_user: _Name | None = None
    voice_sip_trunk_password: str | None = Field(default=None, repr=False)
    voice_sip_trunk_realm: str | None = None
    voice_sip_trunk_register: bool = True
    voice_sip_trunk_addresses: Annotated[list[_Network], BeforeValidator(_split_at_commas)] = []
    voice_sip_pin: _Pin | None = Field(default=None, repr=False)
    voice_sip_callers: Annotated[list[str], BeforeValidator(_split_at_commas)] = []
    voice_sip_owner: Annotated[str, AfterValidator(_owner)] | None = Field(default=None, repr=False)
    voice_sip_rings_per_hour: int = Field(default=6, ge=1, le=60)
    voice_sip_media_timeout: float = Field(default=30, ge=1, le=3600)
    voice_sip_tls_cert: _Path | None = None
    voice_sip_tls_key: _Path | None = None
    voice_sip_tls_ca: _Path | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if not self.voice_sip_listen:
            return self
        trunk = uri_in(f"<{self.voice_sip_trunk}>") if self.voice_sip_trunk else None
        has_trunk = bool(trunk or self.voice_sip_trunk_addresses)
        has_udp = any(address.transport == "udp" for address in self.voice_sip_listen)
        if bool(self.voice_sip_user) != bool(self.voice_sip_password):
            raise ValueError("VOICE_SIP_USER and VOICE_SIP_PASSWORD: set both, or neither")
        if has_trunk and not self.voice_sip_pin:
            raise ValueError("VOICE_SIP_PIN: a trunk needs it, as caller ID can be forged")
        if not has_trunk and not self.voice_sip_user:
            raise ValueError(
                "VOICE_SIP_LISTEN: nobody could get in. Set VOICE_SIP_USER and VOICE_SIP_PASSWORD for a "
                "softphone, or VOICE_SIP_TRUNK and VOICE_SIP_PIN for a trunk"
            )
        if self.voice_sip_trunk_password and not (trunk and trunk.user):
            raise ValueError("VOICE_SIP_TRUNK: with a password it needs the account, as in sip:ACCOUNT@HOST")
        if trunk and transport_of(trunk) == "udp" and not has_udp:
            raise ValueError(
                "VOICE_SIP_LISTEN: the trunk uses UDP, so add a listener such as udp:0.0.0.0:5060"
            )
        if re.fullmatch(PHONE_NUMBER, self.voice_sip_owner or "") and not trunk:
            raise ValueError("VOICE_SIP_OWNER: a phone number needs VOICE_SIP_TRUNK")
        if self.voice_sip_tls_key and not self.voice_sip_tls_cert:
            raise ValueError("VOICE_SIP_TLS_KEY: it needs VOICE_SIP_TLS_CERT")
        return self


def _folders(value: Any) -> Any:
    listed = value.split(os.pathsep) if isinstance(value, str) else value
    if not isinstance(listed, list):
        return value
    return [Path(str(folder)).expanduser() for folder in listed if folder]


class Settings(PhoneSettings, SipSettings):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    voice_host: str = "127.0.0.1"
    voice_port: int = Field(default=31552, ge=0, le=65535)
    voice_auth_token: str | None = Field(
        default=None, pattern=r"^[!-~]+$", min_length=SHORTEST_TOKEN, repr=False
    )
    voice_state_dir: _Path = Field(default_factory=lambda: user_data_path("orderwire"))
    voice_max_calls: int = Field(default_factory=lambda: 2 * (os.cpu_count() or 1), ge=1)
    voice_patience: float = Field(default=1, ge=0.5, le=5)
    voice_name: str | None = Field(default=None, pattern=r"^[^\W\d_][\w.' -]{2,}$")
    # Wider than PIPER_NAME, which the API publishes, since one of Piper's names is not ASCII.
    voice_piper_voice: str = Field(default="en_US-john-medium", pattern=r"^[a-z]+_[A-Z]+-\w+-\w+$")
    voice_log_level: Annotated[
        Literal["debug", "info", "warning"], BeforeValidator(lambda v: str(v).lower())
    ] = "info"
    developer_dir: Annotated[list[DirectoryPath], BeforeValidator(_folders)] = Field(default_factory=list)
    pi_bin: str | None = None
    pi_provider: str | None = None
    pi_model: str | None = None
    voice_model_small: str | None = None
    voice_model_medium: str | None = None
    voice_model_large: str | None = None
    google_tts_service_account_json: str | None = Field(default=None, repr=False)
    google_tts_voice: str | None = Field(default=None, pattern=f"^{GOOGLE_NAME}$")
    whisper_model: str = "base.en"
    whisper_second_model: str = "auto"
    whisper_device: Literal["auto", "cpu", "cuda"] = "auto"
    whisper_compute: str = Field(
        default="int8", pattern=r"^(auto|default|int8(_b?float(16|32))?|int16|b?float16|float32)$"
    )
    whisper_language: str | None = None


# Advice for a value that fails its pattern. Pydantic would print the pattern, which tells a person little.
_ADVICE = {
    "VOICE_NAME": "Give one or two words that can be said aloud",
    "VOICE_STUN_URL": "Write it like stun:HOST:3478",
    "VOICE_PIPER_VOICE": "Write it like en_US-john-medium",
    "VOICE_AUTH_TOKEN": f"use {SHORTEST_TOKEN} or more ASCII letters, digits and punctuation marks",
    "GOOGLE_TTS_VOICE": "Write it like en-US-Chirp3-HD-Charon",
    "WHISPER_COMPUTE": "Give one of CTranslate2's types, such as int8, float16 or float32",
}


def config_file() -> Path:
    return user_config_path("orderwire") / "config.toml"


def words_file() -> Path:
    return user_config_path("orderwire") / "words.txt"


def load_settings() -> Settings:
    names = [name.upper() for name in Settings.model_fields]
    from_file = _read(config_file())
    for name in from_file.keys() - names:
        near = "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, names, 1))
        raise StartError(f"{config_file()}: {name} is not a setting.{near}")
    given = [*from_file.items(), *((name, os.environ.get(name, "")) for name in names)]
    stripped = ((name, value.strip() if isinstance(value, str) else value) for name, value in given)
    values = {name.lower(): value for name, value in stripped if value != ""}
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0]).upper() if fault["loc"] else ""
        advice = _ADVICE.get(name, fault["msg"].removeprefix("Value error, "))
        field = Settings.model_fields.get(name.lower())
        # Secrets have repr=False, and are never shown.
        may_show = field and field.repr and fault["input"] is not None
        value = f"{fault['input']} is not valid. " if may_show else ""
        raise StartError(f"{name}: {value}{advice}.".removeprefix(": ")) from None


def _read(file: Path) -> dict[str, Any]:
    try:
        return {name.upper(): value for name, value in tomllib.loads(file.read_text("utf-8-sig")).items()}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise StartError(f"{file} could not be read as TOML in UTF-8: {error}.") from None


def toml_value(value: str | float) -> str:
    """JSON's strings and numbers are valid TOML, except that TOML also escapes DEL."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
