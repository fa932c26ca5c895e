"""The form of POST /api/talk."""

from typing import IO, Any, Self

from fastapi import UploadFile
from pydantic import BaseModel, Field, field_validator, model_validator
from starlette.datastructures import FormData

from gateway.chats.settings import ChatSettings
from gateway.tts.choice import FASTEST, SLOWEST, Provider


class TalkForm(BaseModel):
    """The fields from `audio_response` on replace the chat's settings, for this turn only."""

    chat_id: str
    audio: UploadFile | None = Field(default=None, description="A recording. Its name and type are ignored.")
    text: str | None = Field(default=None, description="Typed words. They are used in place of `audio`.")
    turn_id: str = Field(default="", max_length=200, description="A turn that is sent twice runs once.")
    chunked_audio: bool = Field(default=False, description="A file for each group of sentences.")
    wait: bool = Field(
        default=True, description="False answers as soon as the turn is stored, with no audio."
    )

    audio_response: bool | None = None
    tts_provider: Provider | None = None
    speaking_rate: float | None = Field(
        default=None, gt=0, allow_inf_nan=False, description=f"Brought within {SLOWEST:g} to {FASTEST:g}."
    )
    model: str | None = None
    save_path: str | None = None
    auto_commit: bool | None = None
    auto_commit_branch: str | None = None
    auto_push: bool | None = None
    create_agents_md: bool | None = None
    create_claude_md: bool | None = None

    @classmethod
    def of(cls, form: FormData) -> Self:
        """A blank field is one that was not sent. Raises ValidationError."""
        given = {name: value.strip() if isinstance(value, str) else value for name, value in form.items()}
        return cls.model_validate({name: value for name, value in given.items() if value != ""})

    @field_validator("tts_provider", mode="before")
    @classmethod
    def _in_any_case(cls, provider: object) -> object:
        return provider.lower() if isinstance(provider, str) else provider

    @field_validator("speaking_rate")
    @classmethod
    def _nearest_rate(cls, rate: float) -> float:
        """A refusal would cost the caller a dictation, for the sake of a slider."""
        return min(max(rate, SLOWEST), FASTEST)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.text and not self.audio:
            raise ValueError("send a recording as the file `audio`, or words as `text`")
        return self

    @property
    def said(self) -> str | IO[bytes]:
        return self.audio.file if self.audio and not self.text else self.text or ""

    @property
    def overrides(self) -> dict[str, Any]:
        return self.model_dump(include=set(ChatSettings.model_fields), exclude_none=True)
