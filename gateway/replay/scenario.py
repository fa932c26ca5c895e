"""A scenario: who says what, over what line, and what should come of it. See docs/replay.md."""

import difflib
import re
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.replay import synthetic
from gateway.replay.sounds import Source
from signaling.media.codecs import CODECS

ANCHOR = re.compile(r"(?:greeting|reply ([1-9]\d*)) (starts|ends)")


def _path(value: Any, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path):
        raise ValueError("give a path, in quotes")
    path = Path(info.context or "") / Path(value).expanduser()
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    return path


def _source(built_in: Collection[str]) -> PlainValidator:
    def check(value: Any, info: ValidationInfo) -> Source:
        if isinstance(value, np.ndarray):
            return value
        if isinstance(value, str) and value.startswith("synthetic:"):
            return _one_of(value, built_in)
        return _path(value, info)

    return PlainValidator(check)


def _one_of(value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise ValueError(f"{value} is not one of {', '.join(choices)}")
    return value


def _anchor(value: str) -> str:
    if not ANCHOR.fullmatch(value):
        raise ValueError('write it like "greeting starts", "reply 1 starts" or "reply 2 ends"')
    return value


def _has_words(text: str) -> str:
    if not any(character.isalnum() for character in text):
        raise ValueError("it has no words")
    return text


def _short_for(*keys: str) -> BeforeValidator:
    """Lets a bare value stand for a table that has it under `keys`."""
    return BeforeValidator(lambda bare: dict.fromkeys(keys, bare) if isinstance(bare, str | int) else bare)


File = Annotated[Path, PlainValidator(_path)]
Seconds = Annotated[float, Field(ge=0, le=24 * 3600)]
DelayMs = Annotated[float, Field(ge=0, le=5000)]
Words = Annotated[str, AfterValidator(_has_words)]
Phrases = Annotated[list[Words], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
VoiceName = Annotated[str, *Settings.model_fields["voice_piper_voice"].metadata]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                near = difflib.get_close_matches(key, cls.model_fields, 1) or cls.model_fields
                raise ValueError(f"{key} is not a key here. Try {', '.join(near)}")
        return given


class Said(_Table):
    say: Words | None = None
    play: Annotated[Source, _source(synthetic.SOUNDS)] | None = None
    voice: VoiceName = "en_US-ljspeech-medium"
    gain: float = Field(default=1, ge=0, le=1000)
    at_s: Seconds | None = None
    pause_s: Seconds | None = None
    after: Annotated[str, AfterValidator(_anchor)] | None = None
    # From `after`, or else from when the gateway falls silent.
    delay_s: Seconds = 0.5
    hang_up: bool = False

    @model_validator(mode="after")
    def _one_sound_at_one_time(self) -> Self:
        if (self.say is None) == (self.play is None):
            raise ValueError("give either say or play")
        delayed = self.after or "delay_s" in self.model_fields_set
        if (self.at_s is not None) + (self.pause_s is not None) + bool(delayed) > 1:
            raise ValueError("give only one of at_s, pause_s, and after with delay_s")
        return self


class DelayChange(_Table):
    at_s: Seconds
    delay_ms: DelayMs


class Echo(_Table):
    gain: float = Field(ge=0, le=10)
    delay_ms: DelayMs = 0
    changes: list[DelayChange] = []
    room: Annotated[Source, _source(synthetic.ROOMS)] | None = None
    # The level at which the loudspeaker clips. The voice peaks at about 0.5.
    clip: float = Field(default=1, gt=0, le=1)


class Noise(_Table):
    play: Annotated[Source, _source(synthetic.NOISES)]
    level_dbfs: float = Field(default=-35, le=0)


class LineSetup(_Table):
    echo: Echo | None = None
    noise: Noise | None = None
    codec: Annotated[str, AfterValidator(lambda name: _one_of(name.lower(), CODECS))] | None = None
    loss: float = Field(default=0, ge=0, le=1)
    jitter_ms: DelayMs = 0
    seed: int = Field(default=0, ge=0)


class CallSettings(_Table):
    patience: Annotated[float, *Settings.model_fields["voice_patience"].metadata] = 1
    name: Annotated[str, *Settings.model_fields["voice_name"].metadata] | None = None
    voice: VoiceName | None = None
    # As the greeting names it.
    chat: str = "billing"
    other_projects: list[str] = []
    edit_mode: bool = False


class Reply(_Table):
    say: str
    # In place of the agent's own.
    delay_s: Seconds | None = None
    side_effect: bool = False
    # A command that it wants approved before it answers.
    run: Words | None = None


class AgentSetup(_Table):
    replies: list[Annotated[Reply, _short_for("say")]] = []
    real: bool = False
    project: File = Path()
    journal: File | None = None
    delay_s: Seconds = 0.3
    words_per_s: float = Field(default=60, ge=0.1)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.replies) + self.real + bool(self.journal) > 1:
            raise ValueError("give only one of replies, real and journal")
        return self


class Range(_Table):
    at_least: int = Field(default=0, ge=0)
    at_most: int | None = Field(default=None, ge=0)


Count = Annotated[Range, _short_for("at_least", "at_most")]


class ExpectedTurn(_Table):
    words: str | None = None
    word_errors: int = Field(default=0, ge=0)
    has: Phrases = []
    lacks: Phrases = []
    heard: Phrases = []
    not_heard: Phrases = []
    heard_all: bool | None = None
    context_has: Phrases = []
    context_lacks: Phrases = []


class Expect(_Table):
    turns: list[Annotated[ExpectedTurn, _short_for("words")]] | None = None
    requests: Count | None = None
    replies: Count | None = None
    interruptions: Count | None = None
    pauses: Count | None = None
    side_effects: Count | None = None
    approvals: Count | None = None
    says: Phrases = []
    never_says: Phrases = []
    notes: list[str] | None = None
    talk_overs: Count | None = None
    longest_gap_s: Seconds | None = None
    longest_overlap_s: Seconds | None = None


class Scenario(_Table):
    about: str = ""
    min_length_s: Seconds = 0
    caller: list[Annotated[Said, _short_for("say")]] = []
    line: LineSetup = LineSetup()
    settings: CallSettings = CallSettings()
    agent: AgentSetup = AgentSetup()
    expect: Expect = Expect()


def load_scenario(file: Path) -> Scenario:
    try:
        table = tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise StartError(f"{file}: {error.strerror}.") from None
    except ValueError as error:
        raise StartError(f"{file} could not be read as TOML in UTF-8: {error}.") from None
    if not table:
        raise StartError(f"{file} is empty. Give it a caller, or a min_length_s.")
    try:
        return Scenario.model_validate(table, context=file.parent)
    except ValidationError as error:
        fault = error.errors()[0]
        key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
        why = "Input should be a table" if fault["type"] == "model_type" else fault["msg"]
        where = ": ".join(filter(None, [str(file), key[1:]]))
        raise StartError(f"{where}: {' '.join(why.removeprefix('Value error, ').split())}.") from None
