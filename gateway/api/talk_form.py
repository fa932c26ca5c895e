"""The form of POST /api/talk."""

from typing import IO, Any, Self

from fastapi import UploadFile
from pydantic import BaseModel, Field, model_validator
from starlette.datastructures import FormData

from gateway.chats.options import ChatSettings
from gateway.speech.choice import FASTEST, SLOWEST, Provider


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
    speaking_rate: float | None = Field(default=None, ge=SLOWEST, le=FASTEST)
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
        given = {name: value for name, value in form.items() if not isinstance(value, str) or value.strip()}
        return cls.model_validate(given)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.text and not self.audio:
            raise ValueError("send a recording as the file `audio`, or words as `text`")
        return self

    @property
    def said(self) -> str | IO[bytes]:
        return self.audio.file if self.audio and not self.text else (self.text or "").strip()

    @property
    def overrides(self) -> dict[str, Any]:
        return self.model_dump(include=set(ChatSettings.model_fields), exclude_none=True)
