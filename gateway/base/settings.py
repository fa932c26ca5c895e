"""Settings: environment variables, over the same names in the user's config file."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_config_path, user_data_path
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    DirectoryPath,
    Field,
    ValidationError,
)

from gateway.base.errors import StartError
from gateway.phone.settings import PhoneSettings
from gateway.sip.settings import SipSettings
from gateway.tts.choice import GOOGLE_NAME

# With fewer characters, even the few guesses that the gateway answers could find it.
SHORTEST_TOKEN = 8


def _folders(value: Any) -> Any:
    listed = value.split(os.pathsep) if isinstance(value, str) else value
    return (
        [Path(str(folder)).expanduser() for folder in listed if folder] if isinstance(listed, list) else value
    )


def _absolute(path: Path) -> Path:
    return path.expanduser().absolute()


class Settings(PhoneSettings, SipSettings):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    voice_host: str = "127.0.0.1"
    voice_port: int = Field(default=31552, ge=0, le=65535)
    voice_auth_token: str | None = Field(
        default=None, pattern=r"^[!-~]+$", min_length=SHORTEST_TOKEN, repr=False
    )
    voice_state_dir: Annotated[Path, AfterValidator(_absolute)] = Field(
        default_factory=lambda: user_data_path("orderwire")
    )
    voice_max_calls: int = Field(default_factory=lambda: 2 * (os.cpu_count() or 1), ge=1)
    voice_patience: float = Field(default=1, ge=0.5, le=5)
    voice_name: str | None = Field(default=None, pattern=r"^[^\W\d_][\w.' -]{2,}$")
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


# In place of a pattern, which tells a person little.
_FORMS = {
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
        advice = _FORMS.get(name, fault["msg"].removeprefix("Value error, "))
        field = Settings.model_fields.get(name.lower())
        # A secret is never shown.
        value = (
            f"{fault['input']} is not valid. " if field and field.repr and fault["input"] is not None else ""
        )
        raise StartError(f"{name}: {value}{advice}.".removeprefix(": ")) from None


def _read(file: Path) -> dict[str, Any]:
    try:
        return {name.upper(): value for name, value in tomllib.loads(file.read_text("utf-8-sig")).items()}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise StartError(f"{file} could not be read as TOML in UTF-8: {error}.") from None
