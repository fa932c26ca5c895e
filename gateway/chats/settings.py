"""A chat's settings. They are kept on the gateway, so that every entrance has them."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from gateway.agents.agent import THINKING_LEVELS
from gateway.tts.engine import FASTEST, SLOWEST, VOICE_NAME, VoiceChoice
from gateway.workspace import notes


def _thinking_level(level: str) -> str:
    if level not in THINKING_LEVELS:
        raise ValueError(f"it must be one of {', '.join(THINKING_LEVELS)}")
    return level


_Name = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$", max_length=200)]


class ChatSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)

    # Where one of these is None, the gateway's own setting holds.
    model: _Name | None = None
    thinking: Annotated[str, AfterValidator(_thinking_level)] | None = None
    voice: Annotated[str, Field(pattern=VOICE_NAME, max_length=100)] | None = None
    patience: Annotated[float, Field(ge=0.5, le=5)] | None = None

    # The name of a TTS engine.
    tts_provider: str = VoiceChoice.engine
    speaking_rate: float = Field(default=1, ge=SLOWEST, le=FASTEST)
    audio_response: bool = True
    cue_volume: float = Field(default=1, ge=0, le=4)
    save_path: Annotated[str, AfterValidator(notes.check_save_path)] = "docs/notes"
    auto_commit: bool = False
    auto_commit_branch: Annotated[str, AfterValidator(notes.check_branch)] = notes.DEFAULT_BRANCH
    auto_push: bool = False
    create_agents_md: bool = False
    create_claude_md: bool = False
    edit_mode: bool = False

    @classmethod
    def stored(cls, values: Mapping[str, Any]) -> Self:
        """Takes values that were checked when they were set. Nothing is pushed while auto-commit is off."""
        settings = cls.model_construct(**values)
        return settings if settings.auto_commit else settings.model_copy(update={"auto_push": False})

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with these changes, of which None restores a default. Raises ValidationError."""
        values = self.model_dump(exclude_defaults=True)
        # A voice belongs to its provider.
        if (changes.get("tts_provider", self.tts_provider) or VoiceChoice.engine) != self.tts_provider:
            values.pop("voice", None)
        known = type(self).model_fields
        # Only the changes are checked, or a stored value that is no longer allowed would block all others.
        given = {name: to for name, to in changes.items() if to is not None or name not in known}
        checked = self.model_validate(given)
        values |= {name: getattr(checked, name) for name in changes}
        if checked.auto_push and "auto_commit" not in changes:
            values["auto_commit"] = True
        return self.stored(values)

    @property
    def voice_choice(self) -> VoiceChoice:
        return VoiceChoice(self.tts_provider, self.voice, self.speaking_rate)
