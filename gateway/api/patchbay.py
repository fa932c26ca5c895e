"""The names that the API shares with Patchbay Voice's app. They are translated here, and go no further."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, cast

from pydantic import PlainSerializer

from gateway.base.settings import Settings
from gateway.chats import settings as chats

# The app reads a turn's id as a string.
TurnId = Annotated[int, PlainSerializer(str, return_type=str)]
# "say" is its name for the local voice.
Provider = Literal["say", "google"]


def engine_of(provider: str) -> str:
    return "piper" if provider == "say" else provider


def provider_of(engine: str) -> Provider:
    return cast(Provider, "say" if engine == "piper" else engine)


def model_aliases(settings: Settings) -> dict[str, str | None]:
    """An alias that the user has not mapped means the default model."""
    return {
        "small": settings.voice_model_small,
        "medium": settings.voice_model_medium,
        "large": settings.voice_model_large,
    }


class ChatSettings(chats.ChatSettings):
    tts_provider: Provider = "say"

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        return cls.stored({**stored, "tts_provider": provider_of(stored.get("tts_provider", "piper"))})


def settings_changes(sent: Mapping[str, Any]) -> dict[str, Any]:
    """A client's changes to a chat's settings, in the chat's own terms. Raises ValidationError."""
    ChatSettings().changed(sent)
    return {name: engine_of(value) if name == "tts_provider" else value for name, value in sent.items()}
